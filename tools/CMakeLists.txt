file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(vkpool ${sources})
target_include_directories(vkpool PRIVATE .)
target_link_libraries(vkpool PRIVATE vkpool_run vkpool_report CLI11::CLI11)
set_target_properties(vkpool PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
vkpool_optimise_lightly(vkpool)
if(VKPOOL_VULKAN)
  add_dependencies(vkpool vkpool_layer)
endif()

# It shares no code with the rest, because its Protocol Buffers may need another Abseil.
if(TARGET external::onnx)
  file(GLOB sources CONFIGURE_DEPENDS onnx_reader/*.cpp)
  add_executable(vkpool_onnx ${sources})
  target_include_directories(vkpool_onnx PRIVATE .)
  target_link_libraries(vkpool_onnx PRIVATE external::onnx fmt::fmt nlohmann_json::nlohmann_json)
  set_target_properties(vkpool_onnx PROPERTIES OUTPUT_NAME vkpool-onnx
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" INSTALL_RPATH_USE_LINK_PATH ON)
  vkpool_optimise_lightly(vkpool_onnx)
  add_dependencies(vkpool vkpool_onnx)
endif()

# Its peer is VMA, whose code is in the policy of that name.
if(VKPOOL_VMA_INCLUDE_DIR)
  add_executable(vkpool_speed EXCLUDE_FROM_ALL bench/speed.cpp)
  target_include_directories(vkpool_speed SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}")
  target_link_libraries(vkpool_speed PRIVATE vkpool_backend CLI11::CLI11)
endif()

# VMA itself as a shared library, for the tests and the benchmark that set libvkpool_vma against it.
if(TARGET vkpool_vma_shared)
  add_library(real_vma SHARED EXCLUDE_FROM_ALL bench/real_vma.cpp)
  target_include_directories(real_vma SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}" "${VKPOOL_VULKAN_INCLUDE_DIR}")
  target_compile_definitions(real_vma PRIVATE NDEBUG)
  target_compile_options(real_vma PRIVATE -O2)
  set_target_properties(real_vma PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

  add_executable(vkpool_vma_speed EXCLUDE_FROM_ALL bench/vma_speed.cpp)
  target_include_directories(vkpool_vma_speed SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}")
  target_link_libraries(vkpool_vma_speed PRIVATE vkpool_system vkpool_vulkan)
  target_compile_definitions(vkpool_vma_speed PRIVATE
    VKPOOL_OURS="$<TARGET_FILE:vkpool_vma_shared>" VKPOOL_THEIRS="$<TARGET_FILE:real_vma>")
  add_dependencies(vkpool_vma_speed real_vma vkpool_vma_shared)
endif()
