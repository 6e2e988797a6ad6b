#include <algorithm>
#include <map>

#include "sweep/shard_file.h"
#include "trace/load.h"

namespace vkpool {
namespace {

std::string brief(const Json& value) {
  return shorten(printable(value.dump(-1, ' ', false, Json::error_handler_t::replace)), 60);
}

/// Returns "X against Y" for the first place where two values differ.
std::string first_difference(const Json& one, const Json& other) {
  if (one.is_array() && other.is_array()) {
    const auto [left, right] = std::ranges::mismatch(one, other);
    if (left == one.end() || right == other.end())
      return fmt::format("{} of them against {}", one.size(), other.size());
    return first_difference(*left, *right);
  }
  if (one.is_object() && other.is_object()) {
    for (const auto& [key, value] : one.items()) {
      if (const Json theirs = other.value(key, Json()); theirs != value)
        return printable(key) + ": " + first_difference(value, theirs);
    }
  }
  return brief(one) + " against " + brief(other);
}

class Merger {
 public:
  void add(const std::string& path, ShardFile read) {
    if (paths_.empty()) {
      first_ = {read.shard, read.job, read.sweep, read.order};
      first_path_ = path;
      readers_.resize(read.sweep.files.size());
    }
    if (read.shard.count != first_.shard.count) {
      refuse(
          path, first_path_,
          fmt::format("one of {} shards against one of {}", read.shard.count, first_.shard.count));
    }
    if (read.job != first_.job) refuse(path, first_path_, first_difference(read.job, first_.job));
    if (const auto [other, is_new] = paths_.try_emplace(read.shard.index, path); !is_new) {
      fail("{} and {} are both shard {}/{}; give each shard once", printable(other->second),
           printable(path), read.shard.index, read.shard.count);
    }
    if (read.shard.index == 1) first_.order = read.order;
    for (size_t rank = 0; rank < readers_.size(); ++rank) {
      if (read.shard.reads(first_.sweep, rank))
        add_file(path, rank, std::move(read.sweep.files[rank]));
    }
  }

  Sweep finish() && {
    std::vector<std::string> missing;
    for (uint64_t index = 1; index <= first_.shard.count; ++index) {
      if (!paths_.contains(index))
        missing.push_back(fmt::format("{}/{}", index, first_.shard.count));
    }
    if (!missing.empty()) {
      fail("{} missing: {}; run and add {}", missing.size() == 1 ? "a shard is" : "shards are",
           list_names(missing, missing.size()), missing.size() == 1 ? "it" : "them");
    }
    Sweep sweep = std::move(first_.sweep);
    std::vector<Sweep::File> by_rank = std::exchange(sweep.files, {});
    std::map<std::string, std::string> path_by_name;
    for (const size_t rank : first_.order) {
      Sweep::File& file = sweep.files.emplace_back(std::move(by_rank[rank]));
      if (!file.error.empty()) continue;
      const auto [other, is_new] = path_by_name.try_emplace(file.runs.front().name, file.path);
      if (!is_new) file.error = name_clash(other->first, other->second, file.path);
    }
    return sweep;
  }

 private:
  [[noreturn]] static void refuse(const std::string& path, const std::string& other,
                                  const std::string& difference) {
    fail("{} and {} are not of one sweep: {}. Run every shard with the same traces and options",
         printable(path), printable(other), difference);
  }

  static Json identity_of(const Sweep::File& file) {
    const TraceRun& run = file.runs.front();
    return {run.name, file.fingerprint, run.requests, run.results.size()};
  }

  void add_file(const std::string& path, size_t rank, Sweep::File file) {
    Sweep::File& whole = first_.sweep.files[rank];
    check_versions(path, file);
    if (readers_[rank].empty() || !file.error.empty()) {
      readers_[rank] = path;
      whole = std::move(file);
      return;
    }
    if (!whole.error.empty()) return;
    if (identity_of(file) != identity_of(whole))
      refuse(path, readers_[rank],
             fmt::format("they read different contents in {}", quote(file.path)));
    for (size_t device = 0; device < file.runs.size(); ++device) {
      std::vector<Result>& results = file.runs[device].results;
      for (size_t policy = 0; policy < results.size(); ++policy) {
        if (!results[policy].policy.empty())
          whole.runs[device].results[policy] = std::move(results[policy]);
      }
    }
  }

  /// A plugin or VMA may have been built anew between shards.
  void check_versions(const std::string& path, const Sweep::File& file) {
    for (const TraceRun& run : file.runs) {
      for (const Result& result : run.results) {
        const auto& [version, other] =
            versions_.try_emplace(result.policy, result.policy_version, path).first->second;
        if (version != result.policy_version)
          refuse(path, other,
                 fmt::format("{} is {} against {}", quote(result.policy),
                             quote(result.policy_version), quote(version)));
      }
    }
  }

  ShardFile first_;
  std::string first_path_;
  /// Keyed by shard.
  std::map<uint64_t, std::string> paths_;
  /// For each rank, the report that the file was first taken from.
  std::vector<std::string> readers_;
  /// For each policy, its version and the report that gave that version.
  std::map<std::string, std::pair<std::string, std::string>> versions_;
};

}  // namespace

Sweep merge_shards(const std::vector<std::string>& paths) {
  Merger merger;
  for (const std::string& path : paths) merger.add(path, read_json_file(path, read_shard));
  return std::move(merger).finish();
}

}  // namespace vkpool
