#include "trace/specs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "core/image_format.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "trace/raw_event.h"

namespace vkpool {
namespace {

constexpr uint32_t kCubeFaces = 6;

uint64_t tensor_bytes(std::span<const uint64_t> shape, DType dtype) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  uint64_t bytes = width_of(dtype);
  for (const uint64_t side : shape) bytes = require_size(checked_multiply(bytes, side));
  return bytes;
}

void check_transient(uint64_t usage) {
  constexpr uint32_t kAttachments = 0xB0;
  constexpr uint32_t kTransferOrShader = 0x0F;
  if ((usage & kTransientUsage) != 0 &&
      ((usage & kAttachments) == 0 || (usage & kTransferOrShader) != 0)) {
    fail(
        "'transient_attachment' needs a color, depth or input attachment usage, and allows no "
        "other");
  }
}

void check_description(const ImageDesc& image) {
  for (uint32_t axis = image.dimensions; axis < 3; ++axis) {
    if (image.extent[axis] > 1) {
      fail("a {}d image's extent must end in 1; use 'layers' for an array", image.dimensions);
    }
  }
  const auto most_mips = std::bit_width(std::max(std::ranges::max(image.extent), 1U));
  if (image.mips == 0 || image.mips > static_cast<uint32_t>(most_mips)) {
    fail("'image.mips' must be from 1 to {} for this extent, not {}", most_mips, image.mips);
  }
  if (image.layers == 0 || (image.dimensions == 3 && image.layers > 1)) {
    fail("'image.layers' must be 1 or more, and 1 for a 3d image, not {}", image.layers);
  }
  if (!std::has_single_bit(image.samples) || image.samples > 64) {
    fail("'image.samples' must be a power of two up to 64, not {}", image.samples);
  }
  if (image.samples > 1 && (image.dimensions != 2 || image.mips > 1 || image.linear_tiling)) {
    fail("a multisampled image must be 2d, with one mip and optimal tiling");
  }
  if ((image.flags & image_flag::kCubeCompatible) != 0 &&
      (image.dimensions != 2 || image.extent[0] != image.extent[1] || image.layers < kCubeFaces))
    fail("a cube must be a square 2d image of {} layers or more", kCubeFaces);
  if ((image.flags & image_flag::k2dArrayCompatible) != 0 && image.dimensions != 3)
    fail("only a 3d image can be viewed as a 2d array");
}

uint64_t image_bytes(const RawEvent& event) {
  const ImageDesc& image = *event.image;
  if (std::ranges::count(image.extent, 0) > 0) return 0;
  const ImageFormat* format = find_format(image.format);
  if (format == nullptr) {
    if (event.size) return require_size(event.size);
    const auto guess = closest(image.format, format_names());
    fail("unknown image format {}: {}", quote(image.format),
         guess ? fmt::format("did you mean '{}'?", *guess)
               : "use a VkFormat name such as R8G8B8A8_UNORM, or give the image's 'size'");
  }
  if (event.fill == Fill::ones && !format->clearable()) {
    fail("a {} image cannot be filled with ones; use zeros", format->name);
  }
  return require_size(texel_bytes(image, *format));
}

}  // namespace

void check_image(const RawEvent& event) {
  check_description(*event.image);
  check_transient(event.usage);
}

uint64_t require_size(std::optional<uint64_t> bytes) {
  if (!bytes || *bytes > kMaxSize) fail("the request is larger than the limit of 2^60 bytes");
  return *bytes;
}

MemoryWishes RequestSpec::wishes(bool unified_memory) const {
  using namespace memory_flag;
  const bool guessed = intent == Intent::guessed_device || intent == Intent::guessed_host;
  if (intent == Intent::stated || (guessed && unified_memory)) return {memory, prefer};
  if (intent == Intent::guessed_host || intent == Intent::assumed_host)
    return {(memory & kHostCoherent) | kHostVisible, prefer & kHostCached};
  return {kDeviceLocal, prefer & kLazilyAllocated};
}

RequestSpec Specs::make(const RawEvent& event) {
  if (!std::has_single_bit(event.alignment) || event.alignment > kMaxAlignment) {
    fail("alignment {} is not a power of two up to 2^32", event.alignment);
  }
  RequestSpec spec{
      .usage = event.usage,
      // Preferring device-local memory lifts the default, which is to require it.
      .memory =
          static_cast<uint16_t>(event.memory.value_or(memory_flag::kDeviceLocal & ~event.prefer)),
      .prefer = static_cast<uint16_t>(event.prefer),
      .alignment_log2 = static_cast<uint8_t>(std::countr_zero(event.alignment)),
      .fill = event.fill,
      .separate = event.separate,
  };
  if (event.image != nullptr) {
    check_image(event);
    spec.image = images.intern(*event.image);
    spec.bytes = image_bytes(event);
    spec.recorded_size = event.size.value_or(0) > 0;
    spec.size = spec.recorded_size ? require_size(event.size) : spec.bytes;
    if (spec.size < spec.bytes) {
      spec.bytes = spec.size;
      ++undersized_images;
    }
    return spec;
  }

  if (event.shape) {
    spec.dtype = event.dtype.value_or(DType::f32);
    spec.bytes = event.size ? require_size(event.size) : tensor_bytes(*event.shape, spec.dtype);
  } else if (event.size) {
    spec.dtype = event.dtype.value_or(DType::u8);
    spec.bytes = require_size(event.size);
  } else {
    fail("an alloc needs a 'size', a 'shape' or an 'image'");
  }
  spec.size = spec.bytes;
  if (spec.usage == 0) spec.usage = kStorageBufferUsage;
  return spec;
}

std::string Specs::describe(const RequestSpec& spec) const {
  if (spec.image != kNone) return vkpool::describe(images[spec.image]);
  if (spec.shape == kNone) return format_counted(spec.bytes, "byte");
  return fmt::format("[{}] {}", fmt::join(shapes[spec.shape], ", "), to_string(spec.dtype));
}

}  // namespace vkpool
