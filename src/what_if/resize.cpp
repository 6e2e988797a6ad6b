#include <absl/numeric/int128.h>

#include "core/error.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

/// Rounds up, so that no request vanishes.
uint64_t scaled_size(uint64_t bytes, const Change& change) {
  const absl::uint128 scaled =
      (absl::uint128(bytes) * change.numerator + (change.denominator - 1)) / change.denominator;
  if (scaled > kMaxSize) fail("a request would be larger than the limit of 2^60 bytes");
  return absl::Uint128Low64(scaled);
}

RequestSpec scaled_spec(RequestSpec spec, const Change& change) {
  spec.bytes = scaled_size(spec.bytes, change);
  spec.size = spec.bytes;
  // The factor does not say which of extent and format would differ, so there is no such image.
  if (spec.image != kNone) {
    spec.image = kNone;
    spec.recorded_size = false;
    spec.usage = kStorageBufferUsage;
    spec.memory &= static_cast<uint16_t>(~memory_flag::kLazilyAllocated);
    spec.prefer &= static_cast<uint16_t>(~memory_flag::kLazilyAllocated);
  }
  return spec;
}

}  // namespace

void drop_requests(Draft& draft, const Selection& selection, Effect& effect) {
  for (const uint32_t request : selection.requests) {
    effect.changed += draft[request].exists() ? 1 : 0;
    draft[request].born = kNever;
  }
  if (selection.has_refused) draft.refused_bytes.reset();
}

void scale_requests(Draft& draft, const Selection& selection, Effect& effect) {
  const Change& change = effect.change;
  if (change.numerator == change.denominator) return;
  std::vector<uint32_t> scaled_specs(draft.spec_count(), kNone);
  uint64_t images = 0;
  for (const uint32_t request : selection.requests) {
    Life& life = draft[request];
    if (!life.exists()) continue;
    ++effect.changed;
    images += draft.spec(life.spec).image == kNone ? 0 : 1;
    uint32_t& scaled = scaled_specs[life.spec];
    if (scaled == kNone) scaled = draft.add_spec(scaled_spec(draft.spec(life.spec), change));
    life.spec = scaled;
  }
  if (selection.has_refused && draft.refused_bytes)
    draft.refused_bytes = scaled_size(*draft.refused_bytes, change);
  if (images > 0) {
    effect.notes.push_back(
        {"images_as_buffers",
         fmt::format("It replays each scaled image as a buffer, so the padding and the memory type "
                     "that a device would give {} are not in the footprint.",
                     format_counted(images, "image"))});
  }
}

}  // namespace vkpool
