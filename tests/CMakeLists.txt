if(WIN32)
  enable_language(RC)
endif()
find_package(doctest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include("${doctest_DIR}/doctest.cmake")

set(skip SKIP_REGULAR_EXPRESSION "SKIPPED:")
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "SKIPPED: ${reason}")
  set_tests_properties(${name} PROPERTIES ${skip})
endfunction()

# Sets the variable named like the target to a file that a shell can run. scripts/check-arm has the
# kernel start ARM programs, and a Windows one gets a script that starts Wine.
function(find_runnable target)
  set(file "$<TARGET_FILE:${target}>")
  if(WIN32)
    set(file "${PROJECT_BINARY_DIR}/tests/launchers/${target}")
    file(GENERATE OUTPUT "${file}"
         CONTENT "#!/bin/sh\nexec '${CMAKE_CROSSCOMPILING_EMULATOR}' '$<TARGET_FILE:${target}>' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endif()
  set(${target} "${file}" PARENT_SCOPE)
endfunction()
find_runnable(vkpool)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "sanitizer_hooks|/tests/(programs|fuzz)/")
add_executable(vkpool_tests ${sources})
target_include_directories(vkpool_tests PRIVATE .)
target_compile_definitions(vkpool_tests PRIVATE
  VKPOOL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" VKPOOL_BUILD_DIR="${PROJECT_BINARY_DIR}"
  VKPOOL_PROGRAM="${vkpool}" VKPOOL_CROSS_BUILT=$<BOOL:${CMAKE_CROSSCOMPILING}>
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

if(WIN32)
  target_sources(vkpool_tests PRIVATE ../tools/cli/windows/manifest.rc)
  # The tests link both vkpool.dll and the code that it was made of.
  target_link_options(vkpool_tests PRIVATE LINKER:--allow-multiple-definition)
  set_source_files_properties(support/program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

doctest_discover_tests(vkpool_tests PROPERTIES ${skip})
# Tests named "driver: ..." run on lavapipe above, and again on each of these.
if(NOT CMAKE_CROSSCOMPILING)
  set(other_drivers lavapipe26 swiftshader gpu)
endif()
foreach(driver IN LISTS other_drivers)
  doctest_discover_tests(vkpool_tests TEST_SPEC "driver:*" TEST_PREFIX "${driver}-"
    EXTRA_ARGS --driver=${driver} PROPERTIES ${skip})
endforeach()

# The system's own Python, because that is the one that sees Debian's python3-* packages.
find_program(VKPOOL_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(file python/package python/torch pages/access pages/explorer pages/figures)
  string(REPLACE / - name ${file})
  if(CMAKE_CROSSCOMPILING AND file MATCHES "^pages")
    add_skipped_test(${name} "it tests the browser's side of a page, and pages are the same on every platform")
    continue()
  endif()
  add_test(NAME ${name} COMMAND "${VKPOOL_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py")
  set_tests_properties(${name} PROPERTIES ${skip} ENVIRONMENT "VKPOOL=${vkpool}")
endforeach()

# These need a current PyTorch, and are skipped until scripts/check-pytorch has installed it.
if(NOT VKPOOL_SANITIZERS)
  foreach(name fit guide models recorder suggestions)
    add_test(NAME pytorch-${name} COMMAND "${PROJECT_SOURCE_DIR}/scripts/check-pytorch" --only ${name} "${vkpool}")
    set_tests_properties(pytorch-${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
