#pragma once

#include <optional>

#include "cli/commands.h"
#include "sweep/sweep.h"

namespace vkpool {

/// The report on a sweep, whether that was run here or merged from shards.
class SweepOutput {
 public:
  /// Throws an InputError. With a `shard`, only that part's results are written.
  SweepOutput(const OutputOptions& options, const std::vector<std::string>& inputs, Sweep& sweep,
              std::optional<Shard> shard);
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

/// Runs the policies, or with `--shard` its part of that work, and writes the report. A `space`
/// makes it a search of that.
ExitCode run_sweep(const Arguments& arguments, const std::vector<NamedPolicy>& policies,
                   std::optional<Space> space);

}  // namespace vkpool
