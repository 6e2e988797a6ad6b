# The simulator: all that a replay needs.
vkpool_folder(core LINKS fmt::fmt absl::strings absl::time absl::int128 absl::flat_hash_map absl::btree
              external::utf8proc nlohmann_json::nlohmann_json)
# Declared this way, its functions link from a DLL and from a static library alike.
target_compile_definitions(vkpool_core PRIVATE $<$<PLATFORM_ID:Windows>:UTF8PROC_STATIC>)
vkpool_folder(system USES core LINKS ${CMAKE_DL_LIBS} Threads::Threads)
# Only the layer needs this file, and with it libdw's headers or DbgHelp.
get_target_property(sources vkpool_system SOURCES)
list(FILTER sources EXCLUDE REGEX "/symbols\\.cpp$")
set_target_properties(vkpool_system PROPERTIES SOURCES "${sources}")
vkpool_folder(trace USES core system LINKS simdjson::simdjson ZLIB::ZLIB external::zstd external::csv
              Threads::Threads)
vkpool_folder(policy USES core system)
vkpool_folder(device USES core)
vkpool_folder(sim USES core trace device)
vkpool_folder(engine USES core trace device)
vkpool_folder(plan USES core trace engine)
vkpool_folder(backend USES core trace policy device sim engine plan)

vkpool_embed(vkpool_sim device_profiles kBuiltInProfiles "${CMAKE_CURRENT_SOURCE_DIR}/sim/profiles.json")

if(VKPOOL_VMA_INCLUDE_DIR)
  target_include_directories(vkpool_policy SYSTEM PRIVATE "${VKPOOL_VMA_INCLUDE_DIR}" "${VKPOOL_VULKAN_INCLUDE_DIR}")
  set_source_files_properties(policy/vma.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_DEFINITIONS VKPOOL_VMA_VERSION="${VKPOOL_VMA_VERSION}")
endif()

# One of these two implements device/driver.h.
if(VKPOOL_VULKAN)
  vkpool_folder(vulkan USES core device LINKS external::volk Threads::Threads)
  set(driver vulkan)
  add_custom_command(
    OUTPUT "${VKPOOL_GENERATED_DIR}/pattern_shader.h"
    COMMAND "${VKPOOL_GLSLANG}" --quiet -V --target-env vulkan1.1 --vn kPatternShader
            -o "${VKPOOL_GENERATED_DIR}/pattern_shader.h" "${CMAKE_CURRENT_SOURCE_DIR}/vulkan/pattern.comp"
    DEPENDS vulkan/pattern.comp
    VERBATIM)
  vkpool_needs_generated(vkpool_vulkan pattern_shader.h)
else()
  vkpool_folder(no_vulkan USES core device)
  set(driver no_vulkan)
endif()
target_link_libraries(vkpool_backend PUBLIC vkpool_${driver})

foreach(part core system trace policy device sim engine plan backend ${driver})
  vkpool_position_independent(vkpool_${part})
endforeach()

# The library exports only its public classes: volk's globals have the names of Vulkan's functions,
# and the application may have its own copy of any dependency.
if(VKPOOL_VULKAN)
  vkpool_folder(runtime USES core system trace policy device vulkan engine)
  vkpool_position_independent(vkpool_runtime)
  # cmake/Runtime.cmake builds these two, and scripts/check-layers reads what they may include here:
  #   vkpool_folder(c_api USES core policy vulkan runtime)
  #   vkpool_folder(vma USES core system trace policy engine vulkan runtime)
  include(../cmake/Runtime.cmake)
  vkpool_folder(library USES core trace policy engine backend runtime TYPE SHARED)
  target_include_directories(vkpool_library INTERFACE "$<BUILD_INTERFACE:${VKPOOL_VULKAN_INCLUDE_DIR}>")
else()
  # `Pool` needs Vulkan, and `LoadedTrace` does not.
  add_library(vkpool_library SHARED library/loaded_trace.cpp)
  target_link_libraries(vkpool_library PRIVATE vkpool_backend)
endif()
add_library(vkpool::vkpool ALIAS vkpool_library)
set_target_properties(vkpool_library PROPERTIES OUTPUT_NAME vkpool EXPORT_NAME vkpool
                      VERSION "${PROJECT_VERSION}" SOVERSION "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
set_target_properties(vkpool_library PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_features(vkpool_library PUBLIC cxx_std_20)
target_include_directories(vkpool_library INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
foreach(target vkpool_core vkpool_library)
  target_compile_definitions(${target} PRIVATE VKPOOL_BUILDING)
endforeach()
vkpool_limit_exports(vkpool_library "${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map")

if(NOT VKPOOL_PROGRAM)
  return()
endif()

# The commands: from replays to conclusions, and then to reports.
vkpool_folder(analysis USES core trace engine LINKS ZLIB::ZLIB)
vkpool_folder(advice USES core trace policy sim engine analysis)
vkpool_folder(what_if USES core system trace analysis)
vkpool_folder(results USES core device analysis advice)
vkpool_folder(conformance USES core trace sim engine)
vkpool_folder(gate USES core system trace engine analysis results)
vkpool_folder(tune USES core policy analysis advice)
vkpool_folder(sweep USES core trace analysis advice results tune)
vkpool_folder(verdict USES core trace policy plan analysis advice what_if gate tune)
vkpool_folder(run USES core system trace policy sim engine plan backend analysis advice what_if results conformance gate sweep verdict)
vkpool_folder(render USES core)
vkpool_folder(report USES core trace device policy plan analysis advice what_if results gate tune verdict render)
target_link_libraries(vkpool_run PUBLIC Threads::Threads)
vkpool_optimise_lightly(vkpool_conformance vkpool_sweep vkpool_verdict vkpool_run vkpool_render vkpool_report)

set(page "${CMAKE_CURRENT_SOURCE_DIR}/render/page")
# The modules are joined into one script, in which main.js must come last.
file(GLOB_RECURSE page_modules CONFIGURE_DEPENDS "${page}/*.js")
list(REMOVE_ITEM page_modules "${page}/main.js")
vkpool_embed(vkpool_render page_script kScript ${page_modules} "${page}/main.js")
vkpool_embed(vkpool_render page_style kStyle "${page}/page.css" "${page}/explorer.css")
set(chart_library "")
if(VKPOOL_D3)
  set(chart_library "${VKPOOL_D3}")
endif()
vkpool_embed(vkpool_render page_library kLibrary ${chart_library})

if(NOT VKPOOL_VULKAN)
  return()
endif()

# The layer is loaded into other people's programs, so it exports one symbol.
vkpool_folder(layer USES core system trace vulkan TYPE MODULE LINKS external::volk external::symbols)
target_sources(vkpool_layer PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/system/${VKPOOL_SYSTEM}/symbols.cpp")
set_source_files_properties(system/windows/symbols.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(vkpool_layer PROPERTIES OUTPUT_NAME VkLayer_vkpool_record
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/layer$<0:>")
vkpool_limit_exports(vkpool_layer "${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map")
# One manifest is for VK_ADD_LAYER_PATH, and the other for XDG_DATA_DIRS.
set(layer_location "./")
if(WIN32)
  set(layer_location [[.\\]])
endif()
configure_file(layer/manifest.json "${PROJECT_BINARY_DIR}/layer/VkLayer_vkpool_record.json" @ONLY)
if(NOT WIN32)
  set(layer_location "../../")
  configure_file(layer/manifest.json
                 "${PROJECT_BINARY_DIR}/layer/vulkan/explicit_layer.d/VkLayer_vkpool_record.json" @ONLY)
endif()

# The layer's thread test replaces this one object file by its own.
set_source_files_properties(trace/resource_tracker.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
