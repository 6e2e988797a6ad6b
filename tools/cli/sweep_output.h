#pragma once

#include <optional>

#include "cli/commands.h"
#include "sweep/sweep.h"

namespace vkpool {

/// The report on a sweep, whether that was run here or merged from shards.
class SweepOutput {
 public:
  /// Throws an InputError. With a `shard`, only that part's results are written.
  SweepOutput(const OutputOptions& options, Sweep& sweep, std::optional<Shard> shard);
  SweepOutput(const SweepOutput&) = delete;
  SweepOutput& operator=(const SweepOutput&) = delete;

  Format format() const { return output_.format(); }
  /// Call when the sweep has its results.
  ExitCode write();
  /// After `write`: one for each device, unless it is a shard or no trace was usable.
  const std::vector<RunReport>& reports() const { return reports_; }

 private:
  Renderers renderers() const;

  Sweep& sweep_;
  std::optional<Shard> shard_;
  std::vector<RunReport> reports_;
  std::vector<Comparison> comparisons_;
  Tuning tuning_;
  Output output_;
};

}  // namespace vkpool
