file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(vkpool ${sources})
target_include_directories(vkpool PRIVATE .)
target_link_libraries(vkpool PRIVATE
  vkpool_engine vkpool_policy vkpool_report vkpool_sim vkpool_vulkan CLI11::CLI11
  Threads::Threads)
set_target_properties(vkpool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
