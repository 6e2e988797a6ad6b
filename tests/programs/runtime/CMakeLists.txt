# Programs that test libvkpool_runtime and libvkpool_vma as their users link them.

# check-runtime-package builds the two examples. This puts them under our warnings and clang-tidy.
add_library(c_example OBJECT "${PROJECT_SOURCE_DIR}/tools/examples/c/main.c")
set_target_properties(c_example PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
target_link_libraries(c_example PRIVATE vkpool::runtime)
target_compile_options(c_example PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Werror)

if(NOT VKPOOL_SANITIZERS)
  add_test(NAME runtime_package COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/../check-runtime-package" "${PROJECT_BINARY_DIR}"
           $<$<TARGET_EXISTS:vkpool_vma_shared>:${VKPOOL_VMA_INCLUDE_DIR}>)
  set_tests_properties(runtime_package PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:" COST 100)
endif()
if(NOT TARGET vkpool_vma_shared)
  return()
endif()

add_library(with_vma_header INTERFACE)
target_link_libraries(with_vma_header INTERFACE vkpool_settings)
target_include_directories(with_vma_header SYSTEM INTERFACE "${VKPOOL_VMA_INCLUDE_DIR}" "${VKPOOL_VULKAN_INCLUDE_DIR}")

add_library(vma_example OBJECT "${PROJECT_SOURCE_DIR}/tools/examples/vma/renderer.cpp")
add_library(mock_driver STATIC mock_driver.cpp)
add_library(vma_calls OBJECT vma_calls.cpp test_device.cpp)
foreach(target vma_example mock_driver vma_calls)
  target_link_libraries(${target} PUBLIC with_vma_header)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

add_executable(calls_with_vma)
add_executable(calls_with_ours)
target_link_libraries(calls_with_vma PRIVATE vma_calls mock_driver real_vma Vulkan::Vulkan)
target_link_libraries(calls_with_ours PRIVATE vma_calls mock_driver vkpool::vma Vulkan::Vulkan)
foreach(device real discrete amd phone)
  add_test(NAME vma_calls-${device} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/../check-vma-calls"
           $<TARGET_FILE:calls_with_vma> $<TARGET_FILE:calls_with_ours> $<TARGET_FILE:vkpool> ${device})
  set_tests_properties(vma_calls-${device} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")
endforeach()

add_executable(drop_in_test drop_in_test.cpp)
target_compile_options(drop_in_test PRIVATE -O0)
target_link_libraries(drop_in_test PRIVATE mock_driver vkpool::vma vkpool::runtime doctest::doctest)
doctest_discover_tests(drop_in_test)

# The other sanitizers replace `operator new` themselves, and cannot be combined with the one for threads.
if(VKPOOL_SANITIZERS)
  return()
endif()

add_executable(refusals refusals.cpp)
target_compile_options(refusals PRIVATE -O0)
target_link_libraries(refusals PRIVATE mock_driver vkpool::vma vkpool::runtime)
add_test(NAME refusals-c COMMAND refusals c)
add_test(NAME refusals-vma COMMAND refusals vma)
add_test(NAME refusals-planted-leak COMMAND refusals c leak)
set_tests_properties(refusals-c PROPERTIES ENVIRONMENT TRACE=refusals.json)
set_tests_properties(refusals-planted-leak PROPERTIES PASS_REGULAR_EXPRESSION "a leak after")

if(VKPOOL_THREAD_TESTS)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/vma/*.cpp")
  add_library(watched_vma OBJECT ${sources})
  target_link_libraries(watched_vma PRIVATE with_vma_header vkpool_runtime)
  add_executable(vma_threads vma_threads.cpp)
  target_link_libraries(vma_threads PRIVATE watched_vma watched_runtime watched_engine watched_vulkan
                        mock_driver vkpool_plan vkpool_policy vkpool_vulkan)
  target_compile_options(watched_vma PRIVATE -O0 -g1 -fsanitize=thread)
  target_compile_options(vma_threads PRIVATE -O0 -g1 -fsanitize=thread)
  target_link_options(vma_threads PRIVATE -fsanitize=thread)
  add_test(NAME vma_threads COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/../check-vma-threads" $<TARGET_FILE:vma_threads> $<TARGET_FILE:vkpool>)
endif()
