#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace vkpool {

enum class Metric : uint8_t {
  reuse,
  steady_reuse,
  footprint,
  overhead,
  device_allocations,
  heap,
  live_at_end,
  leak,
  live_peak,
  bind,
  steady_bind
};

/// Reuse is the only figure of which more is better.
constexpr bool is_reuse(Metric metric) {
  return metric == Metric::reuse || metric == Metric::steady_reuse;
}
constexpr bool is_bind_rate(Metric metric) {
  return metric == Metric::bind || metric == Metric::steady_bind;
}
/// A rate is a share of the requests.
constexpr bool is_rate(Metric metric) { return is_reuse(metric) || is_bind_rate(metric); }

inline constexpr Ratio kDefaultReuseDrop{10'000'000};
inline constexpr Ratio kDefaultBindRateRise{10'000'000};
inline constexpr Ratio kDefaultFootprintGrowth{50'000'000};

struct LimitSpec {
  /// The flag without its dashes, and the key in a file of limits.
  const char* name;
  Metric metric;
  /// True if the limit is measured against the baseline.
  bool relative;
  const char* placeholder;
  const char* help;
};

std::span<const LimitSpec> all_limits();

struct Limit {
  /// The value is in billionths for a ratio, and is otherwise a count or a size in bytes.
  uint64_t value = 0;
  /// Holds text such as "--max-footprint-growth 5%".
  std::string flag;
};

/// What a result must meet. A value equal to its limit passes.
class Limits {
 public:
  /// "off" lifts a limit. Throws an InputError that shows the right spelling.
  void set(const LimitSpec& spec, std::string_view text);
  /// Each limit that `stronger` sets replaces the same limit here.
  void override_with(const Limits& stronger);

  /// Relative limits that were not set have their defaults.
  std::optional<Limit> find(Metric metric, bool relative, std::optional<size_t> heap = {}) const;
  /// The highest heap that a limit names.
  std::optional<size_t> highest_heap() const;
  /// Returns warnings about values that are valid, but may not be what the user meant.
  const std::vector<std::string>& warnings() const { return warnings_; }
  bool empty() const { return limits_.empty(); }

 private:
  using Key = std::tuple<Metric, bool, std::optional<size_t>>;

  /// A limit that is switched off maps to std::nullopt.
  std::map<Key, std::optional<Limit>> limits_;
  std::vector<std::string> warnings_;
};

}  // namespace vkpool
