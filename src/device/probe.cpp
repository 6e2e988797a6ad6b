#include "device/probe.h"

#include <fmt/format.h>

#include "core/image_format.h"
#include "core/vulkan_flags.h"

namespace vkpool {

std::vector<Probe> probe_requirements(Device& device) {
  std::vector<Probe> probes;
  const auto probe = [&](std::string usage, const ResourceDesc& desc) {
    const Outcome<CreatedResource> created = device.create(desc);
    if (!created) return;
    probes.push_back({std::move(usage), desc.size, created->requirements});
    device.destroy(created->id);
  };
  const auto probe_image = [&](const char* usage, const char* format, bool linear) {
    const ImageDesc image{.extent = {33, 33, 1}, .format = format, .linear_tiling = linear};
    probe(fmt::format("{} image{}", usage, linear ? ", linear" : ""),
          {*texel_bytes(image, *find_format(format)), parse_flag(FlagSet::image_usage, usage),
           image});
  };

  for (const char* usage : {"transfer_dst", "storage", "uniform", "storage_texel", "uniform_texel",
                            "vertex", "index", "indirect"}) {
    probe(fmt::format("{} buffer", usage), {1001, parse_flag(FlagSet::buffer_usage, usage)});
  }
  for (const char* usage : {"sampled", "storage", "color_attachment"}) {
    probe_image(usage, "R8G8B8A8_UNORM", false);
  }
  probe_image("sampled", "R8G8B8A8_UNORM", true);
  probe_image("depth_stencil_attachment", "D16_UNORM", false);
  return probes;
}

}  // namespace vkpool
