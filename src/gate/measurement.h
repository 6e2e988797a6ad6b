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
  /// A plain report used as a baseline has neither.
  std::optional<uint64_t> warmup;
  std::optional<Summary> summary;
  /// Only for an entry that `--widen` made. Its footprint and live peak may be of different runs.
  std::optional<Fraction> widened_overhead;
};

/// One figure that can be limited.
struct Gauge {
  Metric metric = Metric::reuse;
  size_t heap = 0;

  /// As in the JSON report: "peak_reserved_bytes".
  std::string name() const;
  /// "the footprint".
  std::string title() const;
  /// Nothing if the run has no such figure.
  std::optional<Fraction> read(const Measurement& run) const;
  /// With `exact`, so that values that differ look different.
  std::string format(Fraction value, bool exact = false) const;
  /// "+5.2%", or "-1.50 points" for a rate.
  std::string format_change(Fraction before, Fraction after) const;
};

/// Every figure, with one for each of `heaps`.
std::vector<Gauge> all_gauges(size_t heaps);

}  // namespace vkpool
