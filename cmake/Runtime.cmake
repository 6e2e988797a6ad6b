# libvkpool_runtime and libvkpool_vma, which go into other people's programs. They link nothing but
# the C and C++ runtimes, so the parts of src that they need are compiled again, from headers alone.

set(runtime_patterns
  core/dtype core/image_format core/options core/status core/suggest core/text core/units core/vulkan_flags
  system/${VKPOOL_SYSTEM}/environment system/${VKPOOL_SYSTEM}/file_size_limit
  system/${VKPOOL_SYSTEM}/shared_library system/${VKPOOL_SYSTEM}/win32
  trace/event_text trace/specs
  policy/* policy/torch/*
  device/memory_type
  engine/binder engine/checker engine/handle_cache engine/ledger engine/placer engine/pools engine/refusal
  engine/spec_resolver engine/views
  vulkan/*
  runtime/*)
list(TRANSFORM runtime_patterns REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1.cpp")
file(GLOB VKPOOL_RUNTIME_SOURCES CONFIGURE_DEPENDS ${runtime_patterns})
list(FILTER VKPOOL_RUNTIME_SOURCES EXCLUDE REGEX "/(policy/vma|vulkan/(driver|instance|own_device|volk))\\.cpp$")
file(GLOB VKPOOL_C_SOURCES CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/c_api/*.cpp")
file(GLOB VKPOOL_VMA_SOURCES CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/vma/*.cpp")

# What runs for each request is compiled for speed, and the rest for size.
set(hot "/(engine/[a-z_]+|vulkan/resource|policy/(adaptive|tlsf)|runtime/(allocator|allocate_memory|memory_order|own_resource)|vma/(allocation|memory_usage|range_block|virtual_block))\\.cpp$")

function(vkpool_standalone_objects target level)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD_BATCH_SIZE 0
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(${target} PRIVATE vkpool_settings external::volk fmt::fmt-header-only nlohmann_json::nlohmann_json)
  target_include_directories(${target} SYSTEM PRIVATE "$<TARGET_PROPERTY:absl::btree,INTERFACE_INCLUDE_DIRECTORIES>")
  # Abseil's assertions call into its libraries.
  target_compile_definitions(${target} PRIVATE VKPOOL_STANDALONE NDEBUG)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
  # GCC would clear each small structure with `rep stos`, which takes longer to start than to run.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND level STREQUAL -O2)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-mstringop-strategy=vector_loop>)
  endif()
  # These versions see copies past the end in fmt 9's big integers, which cannot happen.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12.4)
    target_compile_options(${target} PRIVATE -Wno-array-bounds -Wno-stringop-overflow)
  endif()
  add_dependencies(${target} vkpool_generate_pattern_shader.h)
endfunction()

# Compiles the sources, and sets NAME_objects.
function(vkpool_compile_standalone name)
  set(fast ${ARGN})
  set(small ${ARGN})
  list(FILTER fast INCLUDE REGEX "${hot}")
  list(FILTER small EXCLUDE REGEX "${hot}")
  vkpool_standalone_objects(vkpool_${name}_fast -O2 ${fast})
  vkpool_standalone_objects(vkpool_${name}_small -Os ${small})
  set(${name}_objects $<TARGET_OBJECTS:vkpool_${name}_fast> $<TARGET_OBJECTS:vkpool_${name}_small> PARENT_SCOPE)
endfunction()

# Makes vkpool::NAME and vkpool::NAME_static. The shared one exports only what `symbols` matches.
function(vkpool_standalone_libraries name symbols)
  add_library(vkpool_${name}_shared SHARED ${ARGN})
  add_library(vkpool_${name}_static STATIC ${ARGN})
  add_library(vkpool::${name} ALIAS vkpool_${name}_shared)
  add_library(vkpool::${name}_static ALIAS vkpool_${name}_static)
  set_target_properties(vkpool_${name}_shared PROPERTIES EXPORT_NAME ${name} VERSION "${PROJECT_VERSION}" SOVERSION 0)
  set_target_properties(vkpool_${name}_static PROPERTIES EXPORT_NAME ${name}_static)
  foreach(target vkpool_${name}_shared vkpool_${name}_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME vkpool_${name} LINKER_LANGUAGE CXX
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
    target_include_directories(${target} INTERFACE
      "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${VKPOOL_VULKAN_INCLUDE_DIR}>")
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} -pthread)
  endforeach()
  # A project that has only C would not link the C++ runtime.
  target_link_libraries(vkpool_${name}_static INTERFACE "$<$<NOT:$<LINK_LANGUAGE:CXX>>:${VKPOOL_CXX_RUNTIME}>")
  set(exports "${VKPOOL_GENERATED_DIR}/${name}.map")
  file(CONFIGURE OUTPUT "${exports}" CONTENT "{ global: ${symbols}; local: *; };\n")
  vkpool_limit_exports(vkpool_${name}_shared "${exports}")
  if(VKPOOL_SANITIZERS)
    target_link_options(vkpool_${name}_shared PRIVATE -fsanitize=${VKPOOL_SANITIZERS})
  else()
    target_link_options(vkpool_${name}_shared PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

vkpool_compile_standalone(runtime ${VKPOOL_RUNTIME_SOURCES})
# windows.h must not reach the other files of a unit.
file(GLOB windows_sources "${PROJECT_SOURCE_DIR}/src/system/windows/*.cpp")
if(WIN32)
  list(FILTER windows_sources INCLUDE REGEX "/(environment|shared_library|win32)\\.cpp$")
  set_source_files_properties(${windows_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
# clang-tidy has already seen these files in their own folders.
set_target_properties(vkpool_runtime_fast vkpool_runtime_small PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
vkpool_standalone_objects(vkpool_c_api -Os ${VKPOOL_C_SOURCES})
target_compile_definitions(vkpool_c_api PRIVATE VKPOOL_BUILDING)
list(APPEND runtime_objects $<TARGET_OBJECTS:vkpool_c_api>)
vkpool_standalone_libraries(runtime "vkpool_*" ${runtime_objects})

# It needs the declarations of VMA 3.1 or later, and serves programs built with those of any 3.x.
if(VKPOOL_VMA_VERSION VERSION_GREATER_EQUAL 3.1)
  vkpool_compile_standalone(vma ${VKPOOL_VMA_SOURCES})
  foreach(target vkpool_vma_fast vkpool_vma_small)
    target_include_directories(${target} SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}")
  endforeach()
  vkpool_standalone_libraries(vma "vma*" ${vma_objects} ${runtime_objects})
endif()
