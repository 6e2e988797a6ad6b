#include "core/vulkan_flags.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr auto kMemoryFlags = std::to_array<FlagName>({
    {"device_local", memory_flag::kDeviceLocal},
    {"host_visible", memory_flag::kHostVisible},
    {"host_coherent", memory_flag::kHostCoherent},
    {"host_cached", memory_flag::kHostCached},
    {"lazily_allocated", memory_flag::kLazilyAllocated},
    {"protected", memory_flag::kProtected},
    {"device_coherent", memory_flag::kDeviceCoherent},
    {"device_uncached", memory_flag::kDeviceUncached},
    {"rdma_capable", 0x100},
});

constexpr auto kBufferUsages = std::to_array<FlagName>({
    {"transfer_src", 0x1},
    {"transfer_dst", 0x2},
    {"uniform_texel", 0x4},
    {"storage_texel", 0x8},
    {"uniform", 0x10},
    {"storage", kStorageBufferUsage},
    {"index", 0x40},
    {"vertex", 0x80},
    {"indirect", 0x100},
    {"conditional_rendering", 0x200},
    {"shader_binding_table", 0x400},
    {"transform_feedback", 0x800},
    {"transform_feedback_counter", 0x1000},
    {"video_decode_src", 0x2000},
    {"video_decode_dst", 0x4000},
    {"video_encode_dst", 0x8000},
    {"video_encode_src", 0x10000},
    {"shader_device_address", kDeviceAddressUsage},
    {"acceleration_structure_build_input_read_only", 0x80000},
    {"acceleration_structure_storage", 0x100000},
    {"sampler_descriptor", 0x200000},
    {"resource_descriptor", 0x400000},
    {"micromap_build_input_read_only", 0x800000},
    {"micromap_storage", 0x1000000},
    {"push_descriptors_descriptor", 0x4000000},
});

constexpr auto kImageUsages = std::to_array<FlagName>({
    {"transfer_src", 0x1},
    {"transfer_dst", 0x2},
    {"sampled", 0x4},
    {"storage", 0x8},
    {"color_attachment", 0x10},
    {"depth_stencil_attachment", 0x20},
    {"transient_attachment", 0x40},
    {"input_attachment", 0x80},
    {"fragment_shading_rate_attachment", 0x100},
    {"fragment_density_map", 0x200},
    {"video_decode_dst", 0x400},
    {"video_decode_src", 0x800},
    {"video_decode_dpb", 0x1000},
    {"video_encode_dst", 0x2000},
    {"video_encode_src", 0x4000},
    {"video_encode_dpb", 0x8000},
    {"attachment_feedback_loop", 0x80000},
    {"host_transfer", 0x400000},
});

constexpr auto kBufferFlags = std::to_array<FlagName>({
    {"sparse_binding", kSparseBindingFlag},
    {"sparse_residency", 0x2},
    {"sparse_aliased", 0x4},
    {"protected", 0x8},
    {"device_address_capture_replay", 0x10},
    {"descriptor_buffer_capture_replay", 0x20},
    {"video_profile_independent", 0x40},
});

constexpr auto kImageFlags = std::to_array<FlagName>({
    {"sparse_binding", kSparseBindingFlag},
    {"sparse_residency", 0x2},
    {"sparse_aliased", 0x4},
    {"mutable_format", image_flag::kMutableFormat},
    {"cube_compatible", image_flag::kCubeCompatible},
    {"2d_array_compatible", image_flag::k2dArrayCompatible},
    {"split_instance_bind_regions", 0x40},
    {"block_texel_view_compatible", image_flag::kBlockTexelViewCompatible},
    {"extended_usage", image_flag::kExtendedUsage},
    {"disjoint", 0x200},
    {"alias", 0x400},
    {"protected", 0x800},
    {"sample_locations_compatible_depth", 0x1000},
    {"corner_sampled", 0x2000},
    {"subsampled", 0x4000},
    {"2d_view_compatible", 0x20000},
    {"multisampled_render_to_single_sampled", 0x40000},
    {"video_profile_independent", 0x100000},
});

}  // namespace

std::span<const FlagName> flags_in(FlagSet set) {
  constexpr std::array<std::span<const FlagName>, 5> kSets{kMemoryFlags, kBufferUsages,
                                                           kImageUsages, kBufferFlags, kImageFlags};
  return kSets[static_cast<size_t>(set)];
}

std::optional<uint32_t> find_flag(FlagSet set, std::string_view text) {
  std::string lower = to_lower(trim(text));
  std::ranges::replace(lower, '-', '_');
  std::string_view name = lower;
  for (const auto* prefix : {"vk_memory_property_", "vk_buffer_usage_2_", "vk_buffer_usage_",
                             "vk_image_usage_", "vk_buffer_create_", "vk_image_create_"}) {
    remove_prefix(name, prefix);
  }
  for (const auto* suffix : {"_khr", "_ext", "_amd", "_nv", "_bit", "_buffer"}) {
    remove_suffix(name, suffix);
  }

  const auto flags = flags_in(set);
  const auto found = std::ranges::find(flags, name, &FlagName::name);
  return found == flags.end() ? std::nullopt : std::optional(found->bit);
}

uint32_t parse_flag(FlagSet set, std::string_view text) {
  if (const auto bit = find_flag(set, text)) return *bit;
  constexpr std::array kTitles{"memory property", "buffer usage", "image usage", "buffer flag",
                               "image flag"};
  throw InputError(unknown_name(kTitles[static_cast<size_t>(set)], text, names_of(flags_in(set))));
}

std::string format_flags(FlagSet set, uint64_t flags) {
  std::vector<std::string> names;
  for (const FlagName& flag : flags_in(set)) {
    if ((flags & flag.bit) != 0) names.emplace_back(flag.name);
    flags &= ~uint64_t{flag.bit};
  }
  if (flags != 0) names.push_back(fmt::format("{:#x}", flags));
  return names.empty() ? "none" : join(names);
}

}  // namespace vkpool
