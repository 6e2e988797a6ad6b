#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/run.h"
#include "core/json_file.h"
#include "tune/tuning.h"

namespace vkpool {

/// Many policies on many traces and devices: the work of `compare` and `tune`.
struct Sweep {
  struct File {
    std::string path;
    /// Says why the file could not be used. It is empty for a usable file.
    std::string error;
    std::string fingerprint;
    /// Indexed by device, and empty if the file was not read. A result without a policy was not
    /// run.
    std::vector<TraceRun> runs;
  };

  Goal goal;
  /// This is set only for `tune`.
  std::optional<Space> space;
  /// This list leaves out `recorded`.
  std::vector<std::string> policies;
  /// The other options that decide the figures, by their names on the command line.
  Json options = Json::object();
  std::vector<DeviceInfo> devices;
  std::vector<File> files;
  /// Errors about arguments that led to no file.
  std::vector<std::string> errors;

  /// Returns `errors` together with each file's error.
  std::vector<std::string> all_errors() const;
  bool has_usable_file() const;
  bool has_untrustworthy_result() const;
  /// Each file's place when sorted by name, so that shards agree however a shell lists them.
  std::vector<size_t> file_ranks() const;
};

/// The conclusions drawn from a whole sweep.
struct SweepConclusion {
  /// There is a report for each device, which covers the usable files.
  std::vector<RunReport> reports;
  /// `compare` fills this with a comparison for each report.
  std::vector<Comparison> comparisons;
  /// `tune` sets this instead of `comparisons`.
  std::optional<Tuning> tuning;

  bool misses_goal() const {
    return tuning && (!tuning->winner || (tuning->goal.is_given() && !tuning->goal_is_met()));
  }
};

/// The sweep must be whole, and have a usable file.
SweepConclusion conclude(Sweep sweep);

/// One of several runs that share a sweep.
struct Shard {
  /// Shards are numbered from 1.
  uint64_t index = 1;
  uint64_t count = 1;

  /// Replays are dealt out in turn. `recorded` goes with the policy before it.
  bool owns(const Sweep& sweep, size_t file_rank, size_t device, size_t policy) const;
  bool reads(const Sweep& sweep, size_t file_rank) const;
};

inline constexpr uint64_t kMostShards = 100'000;

/// Parses text such as "2/4". Throws an InputError.
Shard parse_shard(std::string_view text);

}  // namespace vkpool
