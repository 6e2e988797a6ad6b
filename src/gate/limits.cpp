#include "gate/limits.h"

#include <fmt/format.h>

#include <array>

#include "core/options.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr auto kLimits = std::to_array<LimitSpec>({
    {"min-reuse-rate", Metric::reuse, false, "RATE", "Such as 0.9 or 90%"},
    {"min-steady-reuse-rate", Metric::steady_reuse, false, "RATE", "The same after warm-up"},
    {"max-bind-rate", Metric::bind, false, "RATE", "Requests that need a sparse bind, such as 1%"},
    {"max-steady-bind-rate", Metric::steady_bind, false, "RATE", "The same after warm-up"},
    {"max-footprint", Metric::footprint, false, "SIZE", "Such as 512MB"},
    {"max-overhead", Metric::overhead, false, "FACTOR",
     "Footprint over the live peak, such as 1.5"},
    {"max-device-allocations", Metric::device_allocations, false, "N", "Held at once"},
    {"max-heap-peak", Metric::heap, false, "[HEAP=]SIZE,...", "For every heap, or by its index"},
    {"max-live-at-end", Metric::live_at_end, false, "SIZE", "Bytes never returned"},
    {"max-live-peak", Metric::live_peak, false, "SIZE",
     "The most that the program asks for at once"},
    {"max-leak", Metric::leak, false, "SIZE",
     "Bytes that `vkpool profile` calls a leak, such as 0"},
    {"max-reuse-drop", Metric::reuse, true, "RATE", "Default 0.01: from 95% down to 94%"},
    {"max-steady-reuse-drop", Metric::steady_reuse, true, "RATE", "The same after warm-up"},
    {"max-bind-rate-rise", Metric::bind, true, "RATE", "Default 0.01: from 1% up to 2%"},
    {"max-steady-bind-rate-rise", Metric::steady_bind, true, "RATE", "The same after warm-up"},
    {"max-footprint-growth", Metric::footprint, true, "SHARE", "Default 5%"},
    {"max-overhead-growth", Metric::overhead, true, "SHARE", "Of footprint over the live peak"},
    {"max-device-allocations-growth", Metric::device_allocations, true, "SHARE",
     "Of those held at once"},
    {"max-heap-peak-growth", Metric::heap, true, "[HEAP=]SHARE,...", "Default: as the footprint"},
    {"max-live-at-end-growth", Metric::live_at_end, true, "SHARE", "Default: as the footprint"},
    {"max-live-peak-growth", Metric::live_peak, true, "SHARE", "Of the most that is live at once"},
});

std::string percent_text(Ratio ratio) { return fmt::format("{:.9g}%", ratio.value() * 100); }

Limit parse_limit(const LimitSpec& spec, std::string_view heap, std::string_view text) {
  const auto limit = [&](uint64_t value, const std::string& shown) {
    return Limit{value, fmt::format("--{} {}{}", spec.name, heap, shown)};
  };
  if (is_rate(spec.metric) || spec.relative) {
    const Ratio ratio = is_rate(spec.metric) ? parse_rate(text) : parse_ratio(text);
    return limit(ratio.billionths, percent_text(ratio));
  }
  const std::string shown(trim(text));
  if (spec.metric == Metric::overhead) return limit(parse_factor(text).billionths, shown);
  return limit(spec.metric == Metric::device_allocations ? parse_count(text) : parse_size(text),
               shown);
}

}  // namespace

std::span<const LimitSpec> all_limits() { return kLimits; }

void Limits::set(const LimitSpec& spec, std::string_view text) {
  const bool by_heap = spec.metric == Metric::heap && text.find('=') != std::string_view::npos;
  for (const std::string_view part : by_heap ? split(text, ",") : std::vector{text}) {
    const size_t value_start = by_heap ? part.find('=') + 1 : 0;
    const std::string_view value = part.substr(value_start);
    std::optional<size_t> heap;
    if (value_start > 0) heap = parse_count(part.substr(0, value_start - 1));
    auto& limit = limits_[{spec.metric, spec.relative, heap}];
    limit.reset();
    if (spec.relative && trim(value) == "1")
      warnings_.push_back(
          fmt::format("{} 1 allows 100%; write 1% for a hundredth, or 100%", spec.name));
    if (to_lower(trim(value)) != kOptionOff)
      limit = parse_limit(spec, part.substr(0, value_start), value);
  }
}

void Limits::override_with(const Limits& stronger) {
  // A limit for every heap also replaces the weaker ones for single heaps.
  std::erase_if(limits_, [&](const auto& entry) {
    return stronger.limits_.contains(
        {std::get<Metric>(entry.first), std::get<bool>(entry.first), {}});
  });
  for (const auto& [key, limit] : stronger.limits_) limits_[key] = limit;
}

std::optional<Limit> Limits::find(Metric metric, bool relative, std::optional<size_t> heap) const {
  for (const Key& key : {Key{metric, relative, heap}, Key{metric, relative, {}}}) {
    if (const auto found = limits_.find(key); found != limits_.end()) return found->second;
  }
  if (!relative) return std::nullopt;
  switch (metric) {
    case Metric::reuse:
      return Limit{kDefaultReuseDrop.billionths,
                   "--max-reuse-drop " + percent_text(kDefaultReuseDrop)};
    case Metric::bind:
      return Limit{kDefaultBindRateRise.billionths,
                   "--max-bind-rate-rise " + percent_text(kDefaultBindRateRise)};
    case Metric::footprint:
      return Limit{kDefaultFootprintGrowth.billionths,
                   "--max-footprint-growth " + percent_text(kDefaultFootprintGrowth)};
    case Metric::heap:
    case Metric::live_at_end: return find(Metric::footprint, true);
    default: return std::nullopt;
  }
}

std::optional<size_t> Limits::highest_heap() const {
  std::optional<size_t> highest;
  for (const auto& [key, limit] : limits_) highest = std::max(highest, std::get<2>(key));
  return highest;
}

}  // namespace vkpool
