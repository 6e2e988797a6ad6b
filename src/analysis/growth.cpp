#include "analysis/growth.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

namespace vkpool {
namespace {

/// Follows the largest new size that one tag asks for in each step.
class Trend {
 public:
  void add(const TraceIndex& index, uint32_t step, uint32_t request) {
    if (step != step_) close_step(index);
    step_ = step;
    growth_.distinct_bytes += index.bytes(request);
    if (largest_ == kNone || index.bytes(request) > index.bytes(largest_)) largest_ = request;
  }

  void close_step(const TraceIndex& index) {
    if (largest_ == kNone) return;
    if (previous_ == kNone || index.bytes(largest_) <= index.bytes(previous_)) {
      setbacks_ += previous_ == kNone ? 0 : 1;
      run_start_ = largest_;
      run_ = 0;
    } else {
      ++growth_.rises;
      if (++run_ > longest_run_) {
        longest_run_ = run_;
        growth_.first_request = run_start_;
        growth_.last_request = largest_;
      }
    }
    previous_ = std::exchange(largest_, kNone);
  }

  /// A cache that starts anew for each prompt falls back now and then. Random sizes fall back as
  /// often as they rise.
  bool grows(uint64_t least_run) const {
    return longest_run_ >= least_run && growth_.rises >= 4 * setbacks_;
  }
  const Growth& growth() const { return growth_; }

 private:
  Growth growth_;
  uint32_t step_ = 0;
  uint32_t largest_ = kNone;
  uint32_t previous_ = kNone;
  uint32_t run_start_ = 0;
  uint64_t run_ = 0;
  uint64_t longest_run_ = 0;
  uint64_t setbacks_ = 0;
};

}  // namespace

std::vector<Growth> find_growth(const TraceIndex& index) {
  // Without phases each request is a step, and a few layers of rising width must not count.
  const bool by_phase = index.phase_count() >= kLeastPhasesForTrend;
  const uint64_t least_run = by_phase ? 3 : 8;

  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> seen;
  absl::btree_map<uint32_t, Trend> trends;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    const uint32_t tag = index.tag(request);
    if (index.survives(request) || !seen.emplace(tag, index.shape(request)).second) continue;
    trends[tag].add(index, by_phase ? index.phase_at(index.born(request)) : request, request);
  }

  std::vector<Growth> growing;
  for (auto& [tag, trend] : trends) {
    trend.close_step(index);
    if (trend.grows(least_run)) growing.emplace_back(trend.growth()).tag = tag;
  }
  std::ranges::stable_sort(growing, std::greater(), &Growth::distinct_bytes);
  return growing;
}

}  // namespace vkpool
