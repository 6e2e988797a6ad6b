file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(vkpool ${sources})
target_include_directories(vkpool PRIVATE .)
target_link_libraries(vkpool PRIVATE
    vkpool_trials vkpool_sweep vkpool_target CLI11::CLI11 Threads::Threads)
set_target_properties(vkpool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(vkpool vkpool_layer)

# Its peer is VMA, whose code is in the policy of that name.
if(VKPOOL_VMA_INCLUDE_DIR)
  add_executable(vkpool_speed EXCLUDE_FROM_ALL bench/speed.cpp)
  target_include_directories(vkpool_speed SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}")
  target_link_libraries(vkpool_speed PRIVATE vkpool_target CLI11::CLI11)
endif()
