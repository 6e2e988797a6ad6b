#include "core/units.h"

#include <absl/numeric/int128.h>

#include <algorithm>
#include <optional>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

struct Decimal {
  uint64_t digits = 0;
  uint64_t scale = 1;
  std::string unit;

  /// It rounds down. `factor` is at most 2^60, so one digit at a time cannot overflow.
  absl::uint128 times(uint64_t factor) const {
    uint64_t whole = digits;
    uint64_t carry = 0;
    for (uint64_t place = 1; place < scale; place *= 10, whole /= 10)
      carry = (whole % 10 * factor + carry) / 10;
    return absl::uint128(whole) * factor + carry;
  }
};

std::optional<Decimal> split_decimal(std::string_view text) {
  text = trim(text);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view number = text.substr(0, end);
  const auto points = static_cast<size_t>(std::ranges::count(number, '.'));
  if (points > 1 || number.size() == points || number.size() - points > 19) return std::nullopt;

  Decimal decimal{.unit = to_lower(trim(text.substr(end)))};
  bool after_point = false;
  for (const char c : number) {
    if (c == '.') {
      after_point = true;
    } else {
      decimal.digits = decimal.digits * 10 + static_cast<uint64_t>(c - '0');
      if (after_point) decimal.scale *= 10;
    }
  }
  return decimal;
}

std::optional<uint64_t> bytes_per_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t power = std::string_view("kmgtp").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
    return std::nullopt;
  }
  return kKB << (10 * power);
}

std::string group_thousands(std::string number) {
  for (size_t end = std::min(number.find('.'), number.size()); end > 3; end -= 3) {
    number.insert(end - 3, 1, ',');
  }
  return number;
}

}  // namespace

int Ratio::compare(uint64_t part, uint64_t whole) const {
  const absl::uint128 left = absl::uint128(part) * kOne;
  const absl::uint128 right = absl::uint128(billionths) * whole;
  return static_cast<int>(left > right) - static_cast<int>(left < right);
}

uint64_t parse_size(std::string_view text) {
  const auto decimal = split_decimal(text);
  const auto unit = decimal ? bytes_per_unit(decimal->unit) : std::nullopt;
  if (!unit)
    fail("{} is not a size: write bytes or use a unit, as in 4096, 64MB or 1.5GB", quote(text));
  if (*unit == 1 && decimal->scale > 1) {
    fail("{} is not a whole number of bytes: drop the point or add a unit, as in 1.5GB",
         quote(text));
  }
  const absl::uint128 bytes = decimal->times(*unit);
  if (bytes > kMaxSize) fail("{} is above the largest size, 2^60 bytes", quote(text));
  return static_cast<uint64_t>(bytes);
}

Ratio parse_ratio(std::string_view text) {
  const auto decimal = split_decimal(text);
  if (!decimal || !(decimal->unit.empty() || decimal->unit == "%")) {
    fail("{} is not a fraction or a percentage: write 0.1 or 10%", quote(text));
  }
  if (decimal->unit.empty() && decimal->digits > decimal->scale) {
    fail("{} is ambiguous: write {}% for a percentage, or a fraction from 0 to 1", quote(text),
         trim(text));
  }
  const absl::uint128 billionths = decimal->times(Ratio::kOne / (decimal->unit.empty() ? 1 : 100));
  if (billionths > Ratio::kOne * 1'000'000) fail("{} is too large", quote(text));
  return {static_cast<uint64_t>(billionths)};
}

Ratio parse_rate(std::string_view text) {
  const Ratio rate = parse_ratio(text);
  if (rate.billionths > Ratio::kOne) {
    fail("{} is above 100%: write a rate such as 0.9 or 90%", quote(text));
  }
  return rate;
}

Ratio parse_factor(std::string_view text) {
  const auto decimal = split_decimal(text);
  if (!decimal || !(decimal->unit.empty() || decimal->unit == "x" || decimal->unit == "×") ||
      decimal->digits < decimal->scale || decimal->times(1) > Ratio::kOne) {
    fail("{} is not a factor of 1 or more: write 1.5 for 50% above the live peak", quote(text));
  }
  return {static_cast<uint64_t>(decimal->times(Ratio::kOne))};
}

uint64_t parse_count(std::string_view text) {
  const auto decimal = split_decimal(text);
  if (!decimal || !decimal->unit.empty() || decimal->scale > 1) {
    fail("{} is not a whole number of 0 or more", quote(text));
  }
  return decimal->digits;
}

bool parse_bool(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail("{} is neither true nor false", quote(text));
}

std::string format_count(uint64_t count) { return group_thousands(std::to_string(count)); }

std::string format_counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_mb(uint64_t bytes) {
  if (bytes > 0 && bytes < kKB) return "<0.001";
  return group_thousands(fmt::format("{:.{}f}", to_mb(bytes), bytes > 0 && bytes < kMB ? 3 : 1));
}

std::string format_size(uint64_t bytes) {
  if (bytes < kKB) return format_count(bytes) + " B";
  if (bytes < kMB) return group_thousands(fmt::format("{:.1f}", fraction(bytes, kKB))) + " KB";
  return format_mb(bytes) + " MB";
}

std::string format_exact_size(uint64_t bytes) {
  const std::string exact = format_counted(bytes, "byte");
  return bytes < kMB ? exact : fmt::format("{} ({})", exact, format_size(bytes));
}

std::string format_overhead(std::optional<double> overhead) {
  return overhead ? fmt::format("{:.2f}×", *overhead) : kNoValue;
}

std::string format_percent(double share) {
  if (share > 0 && share < 1) share = std::clamp(share, 0.0001, 0.9999);
  return group_thousands(fmt::format("{:.2f}", share * 100)) + "%";
}

}  // namespace vkpool
