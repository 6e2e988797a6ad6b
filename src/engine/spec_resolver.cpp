#include "engine/spec_resolver.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/slots.h"
#include "core/units.h"
#include "core/vulkan_flags.h"

namespace vkpool {

void SpecResolver::forget() {
  first_key_ += keys_.size();
  keys_ = {};
  by_spec_.clear();
  descriptions_ = {};
  requirements_.clear();
}

void SpecResolver::resolve_all() {
  for (uint32_t spec = 0; spec < specs_.specs.size(); ++spec) resolve(spec);
}

ResourceDesc SpecResolver::resource_of(uint32_t spec) const {
  const RequestSpec& wanted = specs_.specs[spec];
  ResourceDesc desc{wanted.size, wanted.usage};
  if (wanted.image != kNone) desc.image = specs_.images[wanted.image];
  desc.recorded_size = wanted.recorded_size;
  return desc;
}

std::vector<uint32_t> SpecResolver::other_types(uint32_t spec, uint32_t required) const {
  const ResolvedSpec& resolved = by_spec_[spec];
  const MemoryWishes wishes = wishes_of(spec);
  return fallback_types(device_, resolved.type_bits, required, wishes.required | wishes.preferred,
                        resolved.request.memory_type);
}

uint32_t SpecResolver::key_of(const RequestSpec& spec, uint64_t required) {
  // No byte count is large enough to have either of these bits set.
  constexpr uint64_t kImage = uint64_t{1} << 63;
  constexpr uint64_t kShape = uint64_t{1} << 62;
  uint64_t what = spec.bytes;
  if (spec.image != kNone) {
    what = kImage | spec.image;
  } else if (spec.shape != kNone &&
             (spec.dtype != DType::u8 || specs_.shapes[spec.shape] != Shape{spec.bytes})) {
    // A request with only a size has the key ([size], u8).
    what = kShape | uint64_t{spec.shape} << 8 | static_cast<uint8_t>(spec.dtype);
  }
  return first_key_ + keys_.intern({required, what});
}

uint8_t SpecResolver::view_class_of(const RequestSpec& spec, const MemoryWishes& wishes,
                                    const ResolvedSpec& resolved) {
  // The host maps memory and not buffers, so it would see a view's pages apart.
  const bool mapped =
      spec.host_access || ((wishes.required | wishes.preferred) & memory_flag::kHostVisible) != 0;
  if (!can_bind_sparsely(device_, resolved.request.memory_type) || spec.image != kNone || mapped ||
      spec.separate || resolved.dedicated ||
      resolved.request.alignment > device_.sparse.value().page_size)
    return 0;
  const auto index =
      static_cast<size_t>(std::ranges::find(view_usages_, spec.usage) - view_usages_.begin());
  if (index == UINT8_MAX) return 0;
  if (index == view_usages_.size()) view_usages_.push_back(spec.usage);
  return static_cast<uint8_t>(index + 1);
}

std::optional<uint64_t> SpecResolver::usage_of_view_class(uint8_t view_class) const {
  if (view_class == 0 || view_class > view_usages_.size()) return std::nullopt;
  return view_usages_[view_class - 1];
}

Outcome<Requirements> SpecResolver::require(uint32_t spec, uint32_t& description) {
  // Without handles there is nothing to share, and asking again is cheaper than remembering.
  if (!handles_.device_has_handles()) return handles_.query(description = spec, resource_of(spec));
  const RequestSpec& wanted = specs_.specs[spec];
  description = descriptions_.intern({wanted.size, wanted.usage, wanted.image});
  Requirements& needs = grow_to(requirements_, description);
  if (needs.size != 0) return needs;
  Outcome<Requirements> queried = handles_.query(description, resource_of(spec));
  if (queried) needs = *queried;
  return queried;
}

std::optional<Failure> SpecResolver::resolve_new(uint32_t spec_index) {
  const RequestSpec& spec = specs_.specs[spec_index];
  const DeviceLimits& limits = device_.limits;
  if (spec.image == kNone && spec.size > limits.max_buffer_size) {
    return Failure::refusal(
        Status::allocation_too_large, RefusedBy::max_buffer_size,
        fmt::format("a buffer of {} exceeds the maxBufferSize of {}", format_exact_size(spec.size),
                    format_exact_size(limits.max_buffer_size)));
  }

  uint32_t description = kNone;
  const Outcome<Requirements> required = require(spec_index, description);
  if (!required) return required.failure();
  const Requirements& needs = *required;
  const MemoryWishes wishes = wishes_of(spec_index);
  const Outcome<uint32_t> type =
      choose_memory_type(device_, needs.type_bits, wishes.required, wishes.preferred);
  if (!type) return type.failure();
  if (needs.stand_in) stand_ins_.push_back(spec.image);
  const bool lazy = is_lazy(device_.types[*type]);
  const bool dedicated = needs.dedicated || lazy || follows_preference(needs, device_.types[*type]);

  Request sized{needs.size,
                std::max({needs.alignment, uint64_t{1} << spec.alignment_log2, kLeastAlignment})};
  // Dedicated memory has no neighbours, and must have exactly the required size.
  if (is_non_coherent(device_.types[*type]) && !needs.dedicated) round_to_atoms(sized, limits);
  const uint64_t size = lazy ? 0 : sized.size;
  ResolvedSpec& resolved = grow_to(by_spec_, spec_index) = {
      .request = {size, sized.alignment, key_of(spec, size), spec.stream, *type,
                  spec.image != kNone && !specs_.images[spec.image].linear_tiling, spec.separate,
                  spec.host_access},
      .live_bytes = std::min(spec.bytes, size),
      .description = description,
      .type_bits = needs.type_bits,
      .dedicated = dedicated,
      .may_share = dedicated && !needs.dedicated && !lazy,
      .plain =
          !dedicated && !(spec.separate && handles_.device_has_handles() && size == needs.size),
      .lazy_bytes = lazy ? needs.size : 0,
  };
  resolved.request.view_class = view_class_of(spec, wishes, resolved);
  return std::nullopt;
}

}  // namespace vkpool
