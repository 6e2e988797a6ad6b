# Everything comes from system packages or the Vulkan SDK; scripts/lib/packages.sh lists them.
find_package(absl CONFIG REQUIRED)
find_package(fmt 8 CONFIG REQUIRED)
find_package(nlohmann_json 3.10 CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# What a C program must link beside a static library of ours.
set(VKPOOL_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER VKPOOL_CXX_RUNTIME INCLUDE REGEX "^(m|.*c\\+\\+.*)$")

# For C libraries that ship no CMake package on every distribution.
function(vkpool_find_c_library name header)
  find_path(VKPOOL_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(VKPOOL_${name}_LIBRARY ${name} REQUIRED)
  add_library(external::${name} UNKNOWN IMPORTED)
  set_target_properties(external::${name} PROPERTIES
    IMPORTED_LOCATION "${VKPOOL_${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${VKPOOL_${name}_INCLUDE_DIR}")
endfunction()
vkpool_find_c_library(csv csv.h)
vkpool_find_c_library(utf8proc utf8proc.h)
vkpool_find_c_library(zstd zstd.h)

if(VKPOOL_PROGRAM)
  find_package(CLI11 CONFIG REQUIRED)
  find_file(VKPOOL_D3 d3.min.js PATHS /usr/share /usr/local/lib /usr/lib
            PATH_SUFFIXES nodejs/d3/dist node_modules/d3/dist NO_CMAKE_FIND_ROOT_PATH)
  if(NOT VKPOOL_D3)
    message(NOTICE "vkpool: without D3 (node-d3, or -DVKPOOL_D3=d3.min.js), "
                   "HTML pages will have tables but no charts")
  endif()
endif()

# Optional: without it, reading a model says how to get it. ONNX's own CMake package would mix its
# Abseil with ours. The header is one that ONNX has had since 1.15, and a sanitizer changes the ABI
# of Protocol Buffers. Its headers need std::source_location, which Clang has from 15 on.
find_path(VKPOOL_ONNX_INCLUDE_DIR onnx/inliner/inliner.h
          HINTS "${PROJECT_SOURCE_DIR}/.cache/onnx" ENV CONDA_PREFIX PATH_SUFFIXES include)
if(VKPOOL_ONNX_INCLUDE_DIR AND VKPOOL_PROGRAM AND NOT VKPOOL_SANITIZERS
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15))
  find_library(VKPOOL_ONNX_LIBRARY onnx HINTS "${VKPOOL_ONNX_INCLUDE_DIR}/../lib")
  cmake_path(GET VKPOOL_ONNX_LIBRARY PARENT_PATH folder)
  file(GLOB companions "${folder}/libonnx_proto.so" "${folder}/libprotobuf.so" "${folder}/libabsl_*.so"
       "${folder}/libstdc++.so.6" "${folder}/libgcc_s.so.1")
  if(EXISTS "${folder}/libprotobuf.so")
    add_library(external::onnx INTERFACE IMPORTED)
    target_include_directories(external::onnx INTERFACE "${VKPOOL_ONNX_INCLUDE_DIR}")
    target_compile_definitions(external::onnx INTERFACE ONNX_NAMESPACE=onnx ONNX_ML=1 NDEBUG)
    target_link_libraries(external::onnx INTERFACE "${VKPOOL_ONNX_LIBRARY}" ${companions})
    target_link_options(external::onnx INTERFACE LINKER:--as-needed,--allow-shlib-undefined)
  endif()
endif()

if(NOT VKPOOL_VULKAN)
  set(VKPOOL_VMA_INCLUDE_DIR "")
  return()
endif()

if(VKPOOL_PROGRAM)
  # What names the frames of a stack. libdw is opened at run time.
  add_library(external::symbols INTERFACE IMPORTED)
  if(WIN32)
    target_link_libraries(external::symbols INTERFACE dbghelp)
  else()
    find_path(VKPOOL_dw_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
    target_include_directories(external::symbols INTERFACE "${VKPOOL_dw_INCLUDE_DIR}")
  endif()
endif()

# Headers only: volk opens the loader at run time, so the program starts without one.
find_path(VKPOOL_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ENV VULKAN_SDK
          PATH_SUFFIXES include REQUIRED)
find_path(VKPOOL_VOLK_INCLUDE_DIR volk.c HINTS ENV VULKAN_SDK
          PATH_SUFFIXES include include/volk include/Volk REQUIRED)
find_program(VKPOOL_GLSLANG NAMES glslang glslangValidator HINTS ENV VULKAN_SDK
             PATH_SUFFIXES bin REQUIRED)
add_library(external::volk INTERFACE IMPORTED)
target_include_directories(external::volk INTERFACE
  "${VKPOOL_VULKAN_INCLUDE_DIR}" "${VKPOOL_VOLK_INCLUDE_DIR}")
target_compile_definitions(external::volk INTERFACE VK_NO_PROTOTYPES)
target_link_libraries(external::volk INTERFACE ${CMAKE_DL_LIBS})

# Optional: without it, `-p vma` says how to get it.
find_path(VKPOOL_VMA_INCLUDE_DIR vk_mem_alloc.h
          HINTS "${PROJECT_SOURCE_DIR}/.cache/conda" ENV VULKAN_SDK ENV CONDA_PREFIX
          PATH_SUFFIXES include include/vma vma)
if(VKPOOL_VMA_INCLUDE_DIR)
  file(STRINGS "${VKPOOL_VMA_INCLUDE_DIR}/vk_mem_alloc.h" vma_title REGEX "<b>Version " LIMIT_COUNT 1)
  string(REGEX MATCH "[0-9][^< ]*" VKPOOL_VMA_VERSION "${vma_title}")
endif()
