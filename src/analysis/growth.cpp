#include "analysis/growth.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace vkpool {
namespace {

/// Whether `next` can be `previous` with more in it: not far larger, and no dimension smaller.
bool extends(const TraceIndex& index, uint32_t previous, uint32_t next) {
  constexpr uint64_t kMostFactor = 8;
  if (index.bytes(next) / kMostFactor > index.bytes(previous)) return false;
  const Trace& trace = index.trace();
  const uint32_t before = trace.spec_of(previous).shape;
  const uint32_t after = trace.spec_of(next).shape;
  return before == kNone || after == kNone ||
         std::ranges::equal(trace.shapes[before], trace.shapes[after], std::less_equal());
}

/// Which of a tag's requests a trend follows.
enum class Track : uint8_t {
  all,
  /// Follows requests that outlive their phase, so that larger scratch cannot hide them.
  carried,
  /// Follows requests larger than all before, so that alternating sequences cannot hide each other.
  records,
};

/// Follows the largest new size that one tag asks for in each step.
class Trend {
 public:
  void add(const TraceIndex& index, uint32_t step, uint32_t request) {
    if (step != step_) close_step(index);
    step_ = step;
    current_.push_back(request);
  }

  void close_step(const TraceIndex& index) {
    if (current_.empty()) return;
    const uint32_t largest =
        std::ranges::max(current_, {}, [&](uint32_t request) { return index.bytes(request); });
    const bool larger = previous_ != kNone && index.bytes(largest) > index.bytes(previous_);
    if (larger && extends(index, previous_, largest)) {
      ++growth_.rises;
      last_rise_ = largest;
      if (run_.size() == 1) current_.push_back(previous_);
      for (const uint32_t request : current_) {
        growth_.shapes.push_back(index.shape(request));
        growth_.distinct_bytes += index.bytes(request);
      }
    } else {
      setbacks_ += previous_ == kNone || larger ? 0 : 1;
      close_run();
    }
    run_.push_back(largest);
    previous_ = largest;
    current_.clear();
  }

  void close_run() {
    if (run_.size() > growth_.longest_run.size()) growth_.longest_run = run_;
    run_.clear();
  }

  /// A cache that starts anew for each prompt falls back now and then. Random sizes fall back as
  /// often as they rise. A buffer that finds its size in the first few steps has stopped growing.
  bool grows(uint64_t least_run, uint32_t requests) const {
    constexpr uint64_t kManyRises = 16;
    return growth_.longest_run.size() > least_run && growth_.rises >= 4 * setbacks_ &&
           (growth_.rises >= kManyRises || last_rise_ >= requests / 2);
  }
  const Growth& growth() const { return growth_; }

 private:
  Growth growth_;
  uint32_t step_ = 0;
  /// This step's requests of a new shape.
  std::vector<uint32_t> current_;
  uint32_t previous_ = kNone;
  uint32_t last_rise_ = 0;
  std::vector<uint32_t> run_;
  uint64_t setbacks_ = 0;
};

/// Keyed by tag and track.
using Trends = absl::btree_map<std::pair<uint32_t, Track>, Trend>;

Trends follow_sizes(const TraceIndex& index, bool by_phase) {
  absl::flat_hash_set<std::tuple<uint32_t, Track, uint32_t>> seen;
  absl::flat_hash_map<uint32_t, uint64_t> largest_by_tag;
  Trends trends;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (index.survives(request)) continue;
    const uint32_t tag = index.tag(request);
    const uint32_t phase = index.phase_at(index.born(request));
    const auto follow = [&](Track track) {
      const bool is_new = seen.emplace(tag, track, index.shape(request)).second;
      if (is_new) trends[{tag, track}].add(index, by_phase ? phase : request, request);
      return is_new;
    };
    if (by_phase && index.phase_at(index.ended(request)) != phase) follow(Track::carried);
    if (!follow(Track::all)) continue;
    uint64_t& largest = largest_by_tag[tag];
    // Early requests are skipped, because even random sizes set records at first.
    if (index.bytes(request) > largest && request >= index.request_count() / 4)
      follow(Track::records);
    largest = std::max(largest, index.bytes(request));
  }
  return trends;
}

}  // namespace

std::vector<Growth> find_growth(const TraceIndex& index) {
  const bool by_phase = index.phase_count() >= kLeastPhasesForTrend;
  std::vector<Growth> growing;
  for (auto& [key, trend] : follow_sizes(index, by_phase)) {
    trend.close_step(index);
    trend.close_run();
    // Without phases each request is a step, and a few layers of rising width must not count.
    const uint64_t least_run = by_phase && key.second != Track::records ? 3 : 8;
    const bool known = !growing.empty() && growing.back().tag == key.first;
    if (!known && trend.grows(least_run, index.request_count()))
      growing.emplace_back(trend.growth()).tag = key.first;
  }
  std::ranges::stable_sort(growing, std::greater(), &Growth::distinct_bytes);
  return growing;
}

}  // namespace vkpool
