#pragma once

#include <bit>
#include <cassert>
#include <cstdint>
#include <optional>

namespace vkpool {

/// Sizes and alignments are capped on input, so that sums of a few of them cannot overflow.
inline constexpr uint64_t kMaxSize = uint64_t{1} << 60;
inline constexpr uint64_t kMaxAlignment = uint64_t{1} << 32;

/// Policies work in multiples of 64 bytes, so a sparse page must be well above that.
inline constexpr uint64_t kLeastPageSize = 4096;

/// Marks an absent index.
inline constexpr uint32_t kNone = ~0U;

/// 2^64 over the golden ratio. Multiplying by it spreads close numbers over the high bits.
inline constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;

constexpr std::optional<uint64_t> checked_add(uint64_t a, uint64_t b) {
  if (a + b < a) return std::nullopt;
  return a + b;
}

constexpr std::optional<uint64_t> checked_multiply(uint64_t a, uint64_t b) {
  if (a != 0 && a * b / a != b) return std::nullopt;
  return a * b;
}

/// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  assert(std::has_single_bit(alignment));
  return (value + alignment - 1) & ~(alignment - 1);
}

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor == 0 ? 0 : 1);
}

/// Returns 0 if `whole` is 0.
constexpr double fraction(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Returns 2^`bits` for one number in that many, and 0 for the rest. A hash picks the numbers, so
/// that no periodic pattern lines up with the sample.
constexpr uint32_t sample_weight(uint64_t number, int bits) {
  return (number * kGoldenRatio) >> (64 - bits) == 0 ? 1U << bits : 0;
}

}  // namespace vkpool
