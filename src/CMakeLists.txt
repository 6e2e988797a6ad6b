vkpool_folder(core LINKS fmt::fmt absl::strings absl::int128 absl::flat_hash_map absl::btree external::utf8proc)
vkpool_folder(trace USES core LINKS simdjson::simdjson ZLIB::ZLIB external::zstd external::csv)
vkpool_folder(policy USES core)
vkpool_folder(sim USES core)
vkpool_folder(vulkan USES core LINKS external::volk Threads::Threads)
vkpool_folder(engine USES core trace)
vkpool_folder(report USES core LINKS nlohmann_json::nlohmann_json)

include(../cmake/ImageFormats.cmake)
vkpool_write_image_formats("${VKPOOL_GENERATED_DIR}/image_formats.inc")

add_custom_command(
  OUTPUT "${VKPOOL_GENERATED_DIR}/pattern_shader.h"
  COMMAND "${VKPOOL_GLSLANG}" --quiet -V --target-env vulkan1.1 --vn kPatternShader
          -o "${VKPOOL_GENERATED_DIR}/pattern_shader.h" "${CMAKE_CURRENT_SOURCE_DIR}/vulkan/pattern.comp"
  DEPENDS vulkan/pattern.comp
  VERBATIM)
add_custom_target(vkpool_generated DEPENDS "${VKPOOL_GENERATED_DIR}/pattern_shader.h")
add_dependencies(vkpool_vulkan vkpool_generated)
