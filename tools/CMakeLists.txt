file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(vkpool ${sources})
target_include_directories(vkpool PRIVATE .)
target_link_libraries(vkpool PRIVATE
    vkpool_check vkpool_sweep vkpool_target CLI11::CLI11 Threads::Threads)
set_target_properties(vkpool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(vkpool vkpool_layer)
