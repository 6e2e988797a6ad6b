#include "core/limits.h"

#include <fmt/core.h>

namespace vkpool {

std::vector<std::string> broken_limits(const Result& result, const Limits& limits) {
  const Figures& figures = result.figures;
  if (!limits.min_reuse_rate && !limits.max_footprint && !limits.max_overhead) return {};
  if (result.failure) return {"it did not finish, so it meets no limit"};
  if (result.cut_short) return {"the recording was cut short, so it meets no limit"};
  if (figures.requests == 0) return {"the trace has no requests, so it meets no limit"};

  std::vector<std::string> broken;
  if (limits.min_reuse_rate &&
      limits.min_reuse_rate->compare(figures.reuses(), figures.requests) < 0) {
    broken.push_back(fmt::format(
        "reuse of {} ({} of {}) is below --min-reuse-rate {:g}%",
        format_percent(figures.reuse_rate()), format_count(figures.reuses()),
        format_counted(figures.requests, "request"), limits.min_reuse_rate->value() * 100));
  }
  if (limits.max_footprint && figures.peak_reserved_bytes > *limits.max_footprint) {
    broken.push_back(fmt::format("the footprint of {} is above --max-footprint {}",
                                 format_exact_size(figures.peak_reserved_bytes),
                                 format_exact_size(*limits.max_footprint)));
  }
  if (limits.max_overhead &&
      limits.max_overhead->compare(figures.peak_reserved_bytes, figures.peak_live_bytes) > 0) {
    broken.push_back(fmt::format("the overhead of {:.3f}× is above --max-overhead {:g}",
                                 *figures.overhead(), limits.max_overhead->value()));
  }
  return broken;
}

}  // namespace vkpool
