#include "engine/demands.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/memory_type.h"
#include "core/slots.h"
#include "core/units.h"

namespace vkpool {

ResourceDesc Demands::resource_of(uint32_t spec) const {
  const RequestSpec& wanted = specs_.specs[spec];
  ResourceDesc desc{wanted.size, wanted.usage};
  if (wanted.image != kNone) desc.image = specs_.images[wanted.image];
  return desc;
}

std::vector<uint32_t> Demands::other_types(uint32_t spec, uint32_t required) const {
  const Demand& demand = by_spec_[spec];
  const RequestSpec& wanted = specs_.specs[spec];
  return fallback_types(device_, requirements_[demand.description].type_bits, required,
                        wanted.memory | wanted.prefer, demand.request.memory_type);
}

uint32_t Demands::key_of(const RequestSpec& spec, uint64_t required) {
  if (spec.image != kNone) return keys_.intern({required, 0, kNone, spec.image, DType::u8});
  // A request with only a size has the key ([size], u8).
  const bool plain_bytes = spec.shape == kNone || (spec.dtype == DType::u8 &&
                                                   specs_.shapes[spec.shape] == Shape{spec.bytes});
  if (plain_bytes) return keys_.intern({required, spec.bytes, kNone, kNone, DType::u8});
  return keys_.intern({required, 0, spec.shape, kNone, spec.dtype});
}

std::optional<Failure> Demands::resolve_new(uint32_t spec_index) {
  const RequestSpec& spec = specs_.specs[spec_index];
  const DeviceLimits& limits = device_.limits;
  if (spec.image == kNone && spec.size > limits.max_buffer_size) {
    return Failure{
        Status::allocation_too_large,
        fmt::format("a buffer of {} exceeds the maxBufferSize of {}", format_exact_size(spec.size),
                    format_exact_size(limits.max_buffer_size)),
        "maxBufferSize"};
  }

  const uint32_t description = descriptions_.intern({spec.size, spec.usage, spec.image});
  Requirements& needs = grow_to(requirements_, description);
  if (needs.size == 0) {
    const Outcome<Requirements> queried = handles_.query(description, resource_of(spec_index));
    if (!queried) return queried.failure();
    needs = *queried;
  }
  const Outcome<uint32_t> type =
      choose_memory_type(device_, needs.type_bits, spec.memory, spec.prefer);
  if (!type) return type.failure();

  constexpr uint64_t kLeastAlignment = 64;
  uint64_t size = needs.size;
  uint64_t alignment =
      std::max({needs.alignment, uint64_t{1} << spec.alignment_log2, kLeastAlignment});
  // Dedicated memory has no neighbours, and must have exactly the required size.
  if (is_non_coherent(device_.types[*type]) && !needs.dedicated) {
    size = align_up(size, limits.atom_size);
    alignment = std::max(alignment, limits.atom_size);
  }
  grow_to(by_spec_, spec_index) = {
      .request = {size, alignment, key_of(spec, size), spec.stream, *type,
                  spec.image != kNone && !specs_.images[spec.image].linear_tiling, spec.separate},
      .live_bytes = std::min(spec.bytes, size),
      .description = description,
      .dedicated = needs.dedicated,
  };
  return std::nullopt;
}

}  // namespace vkpool
