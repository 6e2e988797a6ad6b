#pragma once

#include <optional>
#include <string>

#include "core/result.h"
#include "gate/fraction.h"
#include "gate/limits.h"
#include "gate/summary.h"

namespace vkpool {

/// One run, as far as a gate cares: fresh, or read from a baseline.
struct Measurement {
  Result result;
  /// These two are std::nullopt when a plain report is used as a baseline.
  std::optional<uint64_t> warmup;
  std::optional<Summary> summary;
  /// Only `--widen` sets this, because its footprint and live peak may come from different runs.
  std::optional<Fraction> widened_overhead;
};

/// One figure that can be limited.
struct Gauge {
  Metric metric = Metric::reuse;
  size_t heap = 0;

  /// Returns the name used in the JSON report, such as "peak_reserved_bytes".
  std::string name() const;
  /// Returns the name used in sentences, such as "the footprint".
  std::string title() const;
  /// Returns std::nullopt if the run has no such figure.
  std::optional<Fraction> read(const Measurement& run) const;
  /// `exact` prints more digits, so that close values look different.
  std::string format(Fraction value, bool exact = false) const;
  /// "+5.2%", or "-1.50 points" for a rate.
  std::string format_change(Fraction before, Fraction after) const;
};

/// Every figure, with one for each of `heaps`.
std::vector<Gauge> all_gauges(size_t heaps);

}  // namespace vkpool
