cmake_minimum_required(VERSION 3.22)
project(vma_example LANGUAGES CXX)

find_package(vkpool REQUIRED)
find_package(Vulkan REQUIRED)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include/vma vma REQUIRED)

# No file defines VMA_IMPLEMENTATION. That and vkpool::vma are the only changes to a VMA program.
add_executable(vma_example renderer.cpp)
target_compile_features(vma_example PRIVATE cxx_std_20)
target_include_directories(vma_example SYSTEM PRIVATE "${VMA_INCLUDE_DIR}")
target_link_libraries(vma_example PRIVATE vkpool::vma Vulkan::Vulkan)
