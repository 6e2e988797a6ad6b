# Programs that the tests record.
enable_language(C)
option(VKPOOL_THREAD_TESTS "Run the thread tests under ThreadSanitizer" ON)

add_executable(workload workload.cpp ../../src/vulkan/volk.cpp)
target_compile_options(workload PRIVATE -g -O1)
target_link_libraries(workload PRIVATE vkpool_settings external::volk)
set_target_properties(workload PROPERTIES UNITY_BUILD OFF)

add_executable(header_threads header_threads.c)
set_target_properties(header_threads PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_include_directories(header_threads PRIVATE ../../include)
target_compile_options(header_threads PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Werror)
target_link_libraries(header_threads PRIVATE Threads::Threads)

add_executable(layer_threads layer_threads.cpp)
target_link_libraries(layer_threads PRIVATE vkpool_trace external::volk external::dw Threads::Threads)
if(VKPOOL_THREAD_TESTS)
  # The layer's own code is built again, because the sanitizer must see it.
  get_target_property(layer_sources vkpool_layer SOURCES)
  target_sources(layer_threads PRIVATE ${layer_sources} ../../src/trace/resource_tracker.cpp)
  target_compile_options(layer_threads PRIVATE -O1)
else()
  set_target_properties(layer_threads PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(VKPOOL_SANITIZERS)
  target_sources(workload PRIVATE ../support/sanitizer_hooks.cpp)
endif()
if(VKPOOL_THREAD_TESTS)
  foreach(program header_threads layer_threads)
    if(NOT VKPOOL_SANITIZERS)
      target_compile_options(${program} PRIVATE -fsanitize=thread -g1)
      target_link_options(${program} PRIVATE -fsanitize=thread)
    endif()
    add_test(NAME ${program} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-threads"
             $<TARGET_FILE:${program}> $<TARGET_FILE:vkpool> "${VKPOOL_SANITIZERS}")
  endforeach()
endif()
