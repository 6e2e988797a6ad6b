cmake_minimum_required(VERSION 3.22)
project(pool_example LANGUAGES CXX)

find_package(vkpool REQUIRED)
find_package(Vulkan REQUIRED)
find_package(Threads REQUIRED)
find_program(GLSLANG NAMES glslang glslangValidator REQUIRED)

add_custom_command(OUTPUT add_shader.h DEPENDS add.comp VERBATIM
  COMMAND "${GLSLANG}" --quiet -V --vn kAddShader -o add_shader.h "${CMAKE_CURRENT_SOURCE_DIR}/add.comp")
add_executable(pool_example main.cpp gpu.cpp add_shader.h)
target_include_directories(pool_example PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(pool_example PRIVATE vkpool::vkpool Vulkan::Vulkan Threads::Threads)
