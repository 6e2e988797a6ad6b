cmake_minimum_required(VERSION 3.22)
project(c_example LANGUAGES C)

find_package(vkpool REQUIRED)
find_package(Vulkan REQUIRED)

# vkpool::runtime is the same library, shared.
add_executable(c_example main.c)
set_target_properties(c_example PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(c_example PRIVATE vkpool::runtime_static Vulkan::Vulkan)
