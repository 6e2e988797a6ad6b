find_package(doctest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include("${doctest_DIR}/doctest.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "sanitizer_hooks|/tests/(programs|fuzz)/")
add_executable(vkpool_tests ${sources})
target_include_directories(vkpool_tests PRIVATE .)
target_compile_definitions(vkpool_tests PRIVATE
  VKPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" VKPOOL_PROGRAM="$<TARGET_FILE:vkpool>"
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
set_target_properties(vkpool_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 16)
# Optimising the tests themselves would take longer than it saves.
target_compile_options(vkpool_tests PRIVATE -O0)
target_link_libraries(vkpool_tests PRIVATE
    vkpool_run vkpool_report vkpool_library doctest::doctest rapidcheck)
add_subdirectory(programs)
add_subdirectory(fuzz)
target_compile_definitions(vkpool_tests PRIVATE VKPOOL_WORKLOAD="$<TARGET_FILE:workload>")
add_dependencies(vkpool_tests vkpool workload)

if(VKPOOL_SANITIZERS)
  target_sources(vkpool_tests PRIVATE support/sanitizer_hooks.cpp)
  target_sources(vkpool PRIVATE support/sanitizer_hooks.cpp)
endif()

set(skip SKIP_REGULAR_EXPRESSION "SKIPPED:")
doctest_discover_tests(vkpool_tests PROPERTIES ${skip})
# Tests named "driver: ..." run on lavapipe above, and again on each of these.
foreach(driver lavapipe26 swiftshader gpu)
  doctest_discover_tests(vkpool_tests TEST_SPEC "driver:*" TEST_PREFIX "${driver}-"
    EXTRA_ARGS --driver=${driver} PROPERTIES ${skip})
endforeach()

# The system's own Python, because that is the one that sees Debian's python3-* packages.
find_program(VKPOOL_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(file python/package python/torch pages/access pages/explorer pages/figures)
  string(REPLACE / - name ${file})
  add_test(NAME ${name} COMMAND "${VKPOOL_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py")
  set_tests_properties(${name} PROPERTIES ${skip} ENVIRONMENT "VKPOOL=$<TARGET_FILE:vkpool>")
endforeach()

# These need a current PyTorch, and are skipped until scripts/check-pytorch has installed it.
if(NOT VKPOOL_SANITIZERS)
  foreach(name fit guide models recorder suggestions)
    add_test(NAME pytorch-${name} COMMAND "${PROJECT_SOURCE_DIR}/scripts/check-pytorch" --only ${name} $<TARGET_FILE:vkpool>)
    set_tests_properties(pytorch-${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
