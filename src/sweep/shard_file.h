#pragma once

#include <string>
#include <vector>

#include "sweep/sweep.h"

// A shard's report is an ordinary report with a section "shard" that describes the whole sweep.

namespace vkpool {

struct ShardFile {
  Shard shard;
  /// All that the shards of one sweep have in common.
  Json job;
  /// The sweep's files are in the order of their ranks.
  Sweep sweep;
  /// The ranks of the files as they were given.
  std::vector<size_t> order;
};

std::string shard_json(const Sweep& sweep, const Shard& shard);
/// Throws an InputError, also if the shard lacks one of its results or has another shard's.
ShardFile read_shard(const Json& json);

/// The whole sweep. Throws an InputError if a shard is missing, doubled or of another sweep.
Sweep merge_shards(const std::vector<std::string>& paths);

}  // namespace vkpool
