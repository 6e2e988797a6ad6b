#include "analysis/page/outline.h"

#include <algorithm>
#include <numeric>

namespace vkpool {
namespace {

/// The page keeps several numbers for each moment, and walks every live request at each pick.
constexpr uint32_t kMostWholeEvents = 3'000'000;
constexpr size_t kMostKeptBesideSums = 100'000;
constexpr size_t kMostStretches = 4'000;
/// With fewer moments than this a chart looks coarse, so small requests are summed instead.
constexpr size_t kFewestStretches = 500;
constexpr size_t kRoomForEachMoment = 4 * kCertainRequests;

/// The first event with the most live bytes in each stretch of `width` events.
std::vector<uint32_t> peaks_of_stretches(const TraceIndex& index, uint32_t width) {
  std::vector<uint32_t> peaks;
  uint64_t live = 0;
  uint64_t highest = 0;
  uint64_t stretch_end = 0;
  for (const Event& event : index.trace().events) {
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    const uint64_t bytes = index.bytes(event.subject);
    live = event.op == Op::alloc ? live + bytes : live - bytes;
    if (event.index >= stretch_end) {
      stretch_end = uint64_t{event.index} - event.index % width + width;
      peaks.emplace_back();
    } else if (live <= highest) {
      continue;
    }
    highest = live;
    peaks.back() = event.index;
  }
  return peaks;
}

}  // namespace

Outline::Outline(const TraceIndex& index, size_t room, std::vector<uint32_t> landmarks,
                 std::span<const int64_t> clock)
    : room_(room), clock_(clock) {
  const Trace& trace = index.trace();
  is_whole_ =
      trace.event_count <= kMostWholeEvents &&
      std::max({trace.requests.size(), trace.reservations.size(), trace.phases.size()}) <= room;
  if (is_whole_) {
    kept_.resize(index.request_count());
    std::iota(kept_.begin(), kept_.end(), 0);
    for (uint32_t event = 0; event < clock.size(); ++event)
      moments_.push_back(event = last_at_time_of(event));
    return;
  }

  landmarks.insert(landmarks.end(), {0, index.peak_event().value_or(0), trace.event_count - 1});
  size_t stretches = std::clamp<size_t>(room / kRoomForEachMoment, 1, kMostStretches);
  while (true) {
    choose_moments(index, static_cast<uint32_t>(stretches), landmarks);
    keep_what_is_live(index);
    if (kept_.size() <= room) return;
    if (stretches <= kFewestStretches) break;
    stretches = std::max(stretches * room / kept_.size() * 9 / 10, kFewestStretches);
  }
  keep_the_largest(index);
}

uint32_t Outline::moment_from(uint32_t event) const {
  return static_cast<uint32_t>(std::ranges::lower_bound(moments_, event) - moments_.begin());
}

int64_t Outline::time_of(uint32_t event) const {
  if (clock_.empty()) return event;
  return event < clock_.size() ? clock_[event] : clock_.back() + 1;
}

uint32_t Outline::last_at_time_of(uint32_t event) const {
  if (clock_.empty()) return event;
  return static_cast<uint32_t>(std::ranges::upper_bound(clock_, clock_[event]) - clock_.begin()) -
         1;
}

void Outline::choose_moments(const TraceIndex& index, uint32_t stretches,
                             const std::vector<uint32_t>& landmarks) {
  const Trace& trace = index.trace();
  moments_ =
      peaks_of_stretches(index, static_cast<uint32_t>(divide_up(trace.event_count, stretches)));
  moments_.insert(moments_.end(), landmarks.begin(), landmarks.end());
  // With its two ends as moments, what changed in a phase is exact.
  if (trace.phases.size() <= stretches / 2) {
    for (const Phase& phase : trace.phases) moments_.push_back(phase.first_event);
  }
  for (uint32_t& event : moments_) event = last_at_time_of(event);
  std::ranges::sort(moments_);
  moments_.erase(std::unique(moments_.begin(), moments_.end()), moments_.end());
}

void Outline::keep_what_is_live(const TraceIndex& index) {
  kept_.clear();
  auto next = moments_.begin();
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    while (*next < index.born(request)) ++next;
    if (*next < index.ended(request)) kept_.push_back(request);
  }
}

void Outline::keep_the_largest(const TraceIndex& index) {
  struct Sized {
    uint64_t bytes = 0;
    uint32_t request = 0;
  };
  std::vector<Sized> by_size;
  by_size.reserve(kept_.size());
  for (const uint32_t request : kept_) by_size.push_back({index.bytes(request), request});
  std::ranges::stable_sort(by_size, std::greater(), &Sized::bytes);

  // These are the moments that still lack some of their largest requests.
  std::vector<uint32_t> lacking = moments_;
  std::vector<uint32_t> found(moments_.size());
  std::vector<bool> is_kept(index.request_count());
  const size_t kept_for_size = std::min(room_ / 4, kMostKeptBesideSums);
  for (size_t rank = 0; rank < by_size.size() && (rank < kept_for_size || !lacking.empty());
       ++rank) {
    const uint32_t request = by_size[rank].request;
    const auto first = std::ranges::lower_bound(lacking, index.born(request));
    const auto last = std::lower_bound(first, lacking.end(), index.ended(request));
    is_kept[request] = rank < kept_for_size || first != last;
    for (auto event = first; event != last; ++event) ++found[moment_from(*event)];
    const auto has_enough = [&](uint32_t event) {
      return found[moment_from(event)] == kCertainRequests;
    };
    lacking.erase(std::remove_if(first, last, has_enough), last);
  }
  const auto is_summed = [&](uint32_t request) { return !is_kept[request]; };
  std::ranges::copy_if(kept_, std::back_inserter(summed_), is_summed);
  std::erase_if(kept_, is_summed);
}

}  // namespace vkpool
