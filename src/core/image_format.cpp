#include "core/image_format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/arithmetic.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr auto kImageFormats = std::to_array<ImageFormat>({
#include "core/image_formats.inc"
});

constexpr std::string_view kUnnamedFormat = "FORMAT_";

/// Formats lose their vendor suffix when they join the core, so either spelling is taken.
std::string lookup_key(std::string_view name) {
  const std::string lower = to_lower(trim(name));
  std::string_view key = lower;
  remove_prefix(key, "vk_format_");
  remove_suffix(key, "_khr");
  remove_suffix(key, "_ext");
  return std::string(key);
}

}  // namespace

const ImageFormat* find_format(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const ImageFormat*> formats;
    for (const ImageFormat& format : kImageFormats) formats[lookup_key(format.name)] = &format;
    return formats;
  }();
  const auto found = by_name.find(lookup_key(name));
  return found == by_name.end() ? nullptr : found->second;
}

const ImageFormat* find_format(uint32_t value) {
  const auto found = std::ranges::find(kImageFormats, value, &ImageFormat::value);
  return found == kImageFormats.end() ? nullptr : &*found;
}

std::string format_name(uint32_t value) {
  const ImageFormat* format = find_format(value);
  return format == nullptr ? std::string(kUnnamedFormat) + std::to_string(value)
                           : std::string(format->name);
}

std::optional<uint32_t> format_value(std::string_view name) {
  if (const ImageFormat* format = find_format(name)) return format->value;
  uint32_t value = 0;
  if (!remove_prefix(name, kUnnamedFormat)) return std::nullopt;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), value);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  return value;
}

std::vector<std::string> format_names() { return names_of(kImageFormats); }

std::array<uint32_t, 3> mip_extent(const ImageDesc& image, uint32_t mip) {
  std::array<uint32_t, 3> extent = image.extent;
  for (uint32_t& side : extent) side = std::max(side >> mip, 1U);
  return extent;
}

std::optional<uint64_t> texel_bytes(const ImageDesc& image, const ImageFormat& format) {
  std::optional<uint64_t> total = 0;
  for (uint32_t mip = 0; mip < image.mips; ++mip) {
    const auto extent = mip_extent(image, mip);
    for (const FormatPlane& plane : format.planes) {
      if (plane.block_bytes == 0) break;
      std::optional<uint64_t> bytes = uint64_t{plane.block_bytes} * image.layers * image.samples;
      for (size_t axis = 0; axis < 3 && bytes; ++axis) {
        bytes = checked_multiply(*bytes, divide_up(extent[axis], plane.block_extent[axis]));
      }
      total = bytes ? checked_add(*total, *bytes) : std::nullopt;
      if (!total) return std::nullopt;
    }
  }
  return total;
}

std::string describe(const ImageDesc& image) {
  std::string text = fmt::format(
      "{} {}", fmt::join(image.extent.begin(), image.extent.begin() + image.dimensions, "×"),
      image.format);
  if (image.mips > 1) text += fmt::format(", {} mips", image.mips);
  if (image.layers > 1) text += fmt::format(", {} layers", image.layers);
  if (image.samples > 1) text += fmt::format(", {} samples", image.samples);
  if (image.linear_tiling) text += ", linear";
  return text;
}

}  // namespace vkpool
