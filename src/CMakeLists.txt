vkpool_folder(core LINKS fmt::fmt absl::strings absl::time absl::int128 absl::flat_hash_map absl::btree
              external::utf8proc nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
vkpool_folder(trace USES core LINKS simdjson::simdjson ZLIB::ZLIB external::zstd external::csv)
vkpool_folder(policy USES core)
vkpool_folder(device USES core)
vkpool_folder(sim USES core device)
vkpool_folder(vulkan USES core device LINKS external::volk Threads::Threads)
vkpool_folder(engine USES core trace device)
vkpool_folder(plan USES core trace engine)
vkpool_folder(target USES core trace policy sim vulkan engine plan)
vkpool_folder(library USES core trace device vulkan engine target TYPE SHARED)
vkpool_folder(analysis USES core trace engine)
vkpool_folder(advice USES core trace policy sim engine analysis)
vkpool_folder(trials USES core trace sim engine)
vkpool_folder(gate USES core trace engine analysis)
vkpool_folder(tune USES core policy analysis advice)
vkpool_folder(report USES core trace device policy plan analysis advice gate tune)
vkpool_folder(sweep USES core trace analysis tune report)
vkpool_folder(layer USES core trace TYPE MODULE LINKS external::volk external::dw Threads::Threads)

# A search that is limited in steps must do the same on every processor.
target_compile_options(vkpool_plan PRIVATE -ffp-contract=off)

foreach(part core trace policy device sim vulkan engine plan target)
  set_target_properties(vkpool_${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(vkpool_${part} PRIVATE -ffunction-sections -fdata-sections -fno-semantic-interposition)
endforeach()

# The library exports only its public classes: volk's globals have the names of Vulkan's functions,
# and the application may have its own copy of any dependency.
add_library(vkpool::vkpool ALIAS vkpool_library)
set_target_properties(vkpool_library PROPERTIES OUTPUT_NAME vkpool EXPORT_NAME vkpool
                      VERSION "${PROJECT_VERSION}" SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
target_compile_features(vkpool_library PUBLIC cxx_std_20)
target_include_directories(vkpool_library INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${VKPOOL_VULKAN_INCLUDE_DIR}>")
target_link_options(vkpool_library PRIVATE LINKER:--gc-sections,--as-needed
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map")

# The layer is loaded into other people's programs: it exports one symbol, and stays loaded when an
# instance is destroyed.
set_target_properties(vkpool_layer PROPERTIES OUTPUT_NAME VkLayer_vkpool_record
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/layer$<0:>")
target_link_options(vkpool_layer PRIVATE LINKER:--gc-sections,--as-needed,-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map")
configure_file(layer/manifest.json "${PROJECT_BINARY_DIR}/layer/VkLayer_vkpool_record.json" COPYONLY)

# The layer's thread test replaces this one object file by its own.
set_source_files_properties(trace/resource_tracker.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(VKPOOL_VMA_INCLUDE_DIR)
  target_include_directories(vkpool_policy SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}" "${VKPOOL_VULKAN_INCLUDE_DIR}")
  set_source_files_properties(policy/vma.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_DEFINITIONS VKPOOL_VMA_VERSION="${VKPOOL_VMA_VERSION}")
endif()

include(../cmake/ImageFormats.cmake)
vkpool_write_image_formats("${VKPOOL_GENERATED_DIR}/image_formats.inc")

add_custom_command(
  OUTPUT "${VKPOOL_GENERATED_DIR}/pattern_shader.h"
  COMMAND "${VKPOOL_GLSLANG}" --quiet -V --target-env vulkan1.1 --vn kPatternShader
          -o "${VKPOOL_GENERATED_DIR}/pattern_shader.h" "${CMAKE_CURRENT_SOURCE_DIR}/vulkan/pattern.comp"
  DEPENDS vulkan/pattern.comp
  VERBATIM)

set(page "${CMAKE_CURRENT_SOURCE_DIR}/report/page")
vkpool_embed(page_style "${page}/page.css")
vkpool_embed(page_library "${VKPOOL_DYGRAPHS}")
vkpool_embed(page_script "${page}/common.js" "${page}/tables.js" "${page}/time_chart.js"
             "${page}/scatter_chart.js" "${page}/block_map.js" "${page}/main.js")

vkpool_embed(device_profiles "${CMAKE_CURRENT_SOURCE_DIR}/sim/profiles.json")

set(generated device_profiles.inc pattern_shader.h page_style.inc page_library.inc page_script.inc)
list(TRANSFORM generated PREPEND "${VKPOOL_GENERATED_DIR}/")
add_custom_target(vkpool_generated DEPENDS ${generated})
add_dependencies(vkpool_vulkan vkpool_generated)
add_dependencies(vkpool_sim vkpool_generated)
add_dependencies(vkpool_report vkpool_generated)
