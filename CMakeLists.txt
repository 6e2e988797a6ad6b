cmake_minimum_required(VERSION 3.22)
project(vkpool VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Allocator simulator and trace profiler for GPU memory")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(VKPOOL_VULKAN "Build for real devices; OFF builds the simulator alone" ON)
option(VKPOOL_PROGRAM "Build the program and its recording layer; OFF builds the library alone" ON)
option(VKPOOL_TESTS "Build the tests" OFF)
option(VKPOOL_WERROR "Treat warnings as errors" OFF)
option(VKPOOL_BUNDLE_ONNX "Install the reader of ONNX models with copies of its libraries" OFF)
set(VKPOOL_LICENSES "" CACHE PATH "A folder with the licences of statically linked libraries, to install")
set(VKPOOL_SANITIZERS "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(VKPOOL_TESTS AND NOT (VKPOOL_VULKAN AND VKPOOL_PROGRAM))
  message(FATAL_ERROR "The tests need VKPOOL_VULKAN and VKPOOL_PROGRAM; turn those on, or VKPOOL_TESTS off")
endif()

# Most of the build's time goes into library headers, so each folder is compiled as one file.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# Windows' own names for DLLs have no prefix.
if(WIN32)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  set(CMAKE_SHARED_MODULE_PREFIX "")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/VkpoolGate.cmake)

add_subdirectory(src)
if(VKPOOL_PROGRAM)
  add_subdirectory(tools)
endif()
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
if(VKPOOL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
