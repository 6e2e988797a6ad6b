#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vkpool {

inline constexpr uint64_t kKB = uint64_t{1} << 10;
inline constexpr uint64_t kMB = uint64_t{1} << 20;
inline constexpr uint64_t kGB = uint64_t{1} << 30;

constexpr double to_mb(uint64_t bytes) { return static_cast<double>(bytes) / kMB; }

/// A decimal fraction held exactly, so that a value equal to its limit compares equal.
struct Ratio {
  static constexpr uint64_t kOne = 1'000'000'000;
  uint64_t billionths = 0;

  double value() const { return static_cast<double>(billionths) / kOne; }
  /// This share of `whole`, rounded down. The share is at most 1.
  uint64_t of(uint64_t whole) const {
    return whole / kOne * billionths + whole % kOne * billionths / kOne;
  }
  /// Returns the sign of `part / whole` minus this ratio.
  int compare(uint64_t part, uint64_t whole) const;
};

// Parsers for what users type in options. Each throws an InputError that shows a right spelling.

/// Accepts "4096", "64MB", "64MiB", "64M" or "1.5g". Units are powers of 1,024.
uint64_t parse_size(std::string_view text);
/// Accepts "0.1" or "10%". A bare number above 1 is refused as ambiguous.
Ratio parse_ratio(std::string_view text);
/// Works like `parse_ratio`, but refuses more than 100%.
Ratio parse_rate(std::string_view text);
/// Accepts "1.5" or "1.5x". The factor must be at least 1.
Ratio parse_factor(std::string_view text);
/// Accepts "10", "0.5", "500ms" or "2m".
double parse_seconds(std::string_view text);
uint64_t parse_count(std::string_view text);
bool parse_bool(std::string_view text);

/// What stands in for a figure that does not exist.
inline constexpr const char* kNoValue = "n/a";

/// Rounds a mean to whole bytes.
inline uint64_t whole_bytes(double bytes) {
  return static_cast<uint64_t>(std::min(bytes + 0.5, 0x1p63));
}
/// Returns text such as "5.87×".
std::string format_overhead(std::optional<double> overhead);
/// Returns text such as "1,234,567".
std::string format_count(uint64_t count);
/// Returns text such as "1 request" or "2 requests".
std::string format_counted(uint64_t count, std::string_view noun);
/// MB without the unit: "1,073.1", with more decimals for small values.
std::string format_mb(uint64_t bytes);
/// Returns text such as "512 B", "4.0 KB" or "1,073.1 MB".
std::string format_size(uint64_t bytes);
/// Returns text such as "1,048,577 bytes (1.0 MB)", for places where a single byte may matter.
std::string format_exact_size(uint64_t bytes);
/// Returns text such as "91.38%". It never rounds to 0% or 100% from a value that is neither.
std::string format_percent(double share);

}  // namespace vkpool
