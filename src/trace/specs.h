#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/hash/hash.h>
#include <absl/types/span.h>

#include <string>
#include <vector>

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/spec_table.h"
#include "vkpool/resource.h"

namespace vkpool {

struct RawEvent;

/// What the program is taken to have wanted, where a trace shows only the memory type that it got.
enum class Intent : uint8_t {
  /// The spec's `memory` and `prefer` say it.
  stated,
  /// Device-local memory, because the program never mapped what it got.
  never_mapped,
  /// Device-local memory, because the device itself can fill the resource.
  guessed_device,
  /// Mappable memory in any heap, because only the host can fill the resource.
  guessed_host,
  /// The user said so.
  assumed_device,
  assumed_host,
};

/// The memory properties that a request requires, and those that it only prefers.
struct MemoryWishes {
  uint32_t required = 0;
  uint32_t preferred = 0;
};

/// What is asked for. Requests that ask for the same share one spec.
struct RequestSpec {
  uint64_t bytes = 0;
  /// What a simulated device requires. It differs from `bytes` only for a recorded image.
  uint64_t size = 0;
  uint64_t usage = 0;
  uint32_t shape = kNone;
  uint32_t image = kNone;
  uint32_t stream = 0;
  uint16_t memory = 0;
  uint16_t prefer = 0;
  uint8_t alignment_log2 = 0;
  DType dtype = DType::u8;
  Fill fill = Fill::none;
  bool separate = false;
  /// True for an image whose `size` was given.
  bool recorded_size = false;
  Intent intent = Intent::stated;
  /// True if the recording shows that the host maps this request, and others of its type not.
  bool host_access = false;

  /// A device with unified memory needs no guess, because what was recorded serves either way.
  MemoryWishes wishes(bool unified_memory) const;
  // NOLINTNEXTLINE(modernize-use-nullptr,readability-implicit-bool-conversion): in generated code.
  auto operator<=>(const RequestSpec&) const = default;

  template <typename State>
  // NOLINTNEXTLINE(readability-identifier-naming): Abseil's name.
  friend State AbslHashValue(State state, const RequestSpec& spec) {
    // Each value costs a multiplication, so the small ones share words.
    const auto pair = [](uint64_t high, uint64_t low) { return high << 32 | low; };
    const uint32_t kind = spec.alignment_log2 | static_cast<uint32_t>(spec.dtype) << 8 |
                          static_cast<uint32_t>(spec.fill) << 16 | (spec.separate ? 1U << 24 : 0);
    return State::combine(std::move(state), spec.size, pair(spec.shape, spec.image),
                          pair(spec.usage, spec.stream),
                          pair(kind, static_cast<uint32_t>(spec.memory) << 16 | spec.prefer));
  }
};

struct ImageHash {
  size_t operator()(const ImageDesc& image) const {
    return absl::HashOf(image.dimensions, image.extent, image.format, image.mips, image.layers,
                        image.samples, image.linear_tiling, image.flags, image.view_formats);
  }
};

using Shape = absl::InlinedVector<uint64_t, 4>;
using ShapeView = absl::Span<const uint64_t>;

inline Shape make_shape(ShapeView sides) { return {sides.begin(), sides.end()}; }

/// The distinct things that a trace, or an application, asks for.
struct Specs {
  std::vector<RequestSpec> specs;
  SpecTable<Shape, ShapeView> shapes;
  SpecTable<ImageDesc, ImageDesc, ImageHash> images;
  /// Requests whose `size` was below their texels' bytes.
  uint64_t undersized_images = 0;

  /// Makes an alloc event's spec, on the default stream. It interns an image, but neither the shape
  /// nor the spec. Throws an InputError.
  RequestSpec make(const RawEvent& event);
  /// "[2, 3] f32", "4,096 bytes" or an image's description.
  std::string describe(const RequestSpec& spec) const;
};

/// Throws an InputError if Vulkan allows no such image as the event asks for.
void check_image(const RawEvent& event);
/// Throws an InputError if the size is missing or exceeds the limit.
uint64_t require_size(std::optional<uint64_t> bytes);

}  // namespace vkpool
