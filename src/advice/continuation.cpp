#include "advice/continuation.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "advice/derived_trace.h"
#include "core/slots.h"
#include "core/units.h"
#include "engine/replay.h"
#include "sim/sim_device.h"

namespace vkpool {
namespace {

/// The run of growth is made this many times as long, if the events allow it.
constexpr uint64_t kMostTimes = 12;
/// A long trace may also add as many events as it has.
constexpr size_t kMostAddedEvents = 400'000;
/// Past this overhead a policy has lost, and following it further only costs time.
constexpr uint64_t kHopelessOverhead = 4;

/// The events from the second step of a run of growth to its last. The first step is left out,
/// because it often does other work too, such as reading a prompt.
class Window {
 public:
  Window(const TraceIndex& index, const std::vector<Growth>& growing)
      : index_(index),
        trace_(index.trace()),
        run_(growing.front().longest_run.begin() + 1, growing.front().longest_run.end()),
        begin_(step_of(run_.front())),
        end_(step_of(run_.back())) {
    find_growing_sizes(growing);
    link_carried_requests();
  }

  size_t end() const { return end_; }
  size_t length() const { return end_ - begin_; }

  /// Appends the window once more. `latest` maps each of the window's requests to its newest copy.
  void repeat(uint64_t repetition, std::vector<uint32_t>& latest, DerivedTrace& derived) const {
    const std::vector<uint32_t> previous = latest;
    absl::flat_hash_map<Kind, uint32_t> grown_specs;
    for (size_t step = begin_; step < end_; ++step) {
      const Event& event = trace_.events[step];
      derived.copy_signal(event);
      if (event.op == Op::alloc) {
        latest[place_of(event.subject)] =
            derived.request(spec_for(event.subject, repetition, grown_specs, derived));
      }
      if (event.op != Op::give_back) continue;
      if (event.subject >= run_.front()) {
        derived.give_back(latest[place_of(event.subject)]);
      } else if (const auto heir = heirs_.find(event.subject); heir != heirs_.end()) {
        derived.give_back(previous[place_of(heir->second)]);
      }
    }
  }

  std::vector<uint32_t> requests() const {
    std::vector<uint32_t> all;
    for (uint32_t request = run_.front(); request < run_.back(); ++request) all.push_back(request);
    return all;
  }

 private:
  /// A kind is a tag and a spec.
  using Kind = std::pair<uint32_t, uint32_t>;

  Kind kind_of(uint32_t request) const {
    return {index_.tag(request), trace_.requests[request].spec};
  }
  size_t place_of(uint32_t request) const { return request - run_.front(); }

  size_t step_of(uint32_t request) const {
    size_t step = 0;
    while (trace_.events[step].op != Op::alloc || trace_.events[step].subject != request) ++step;
    return step;
  }

  /// The size that leads the growth, in the step of this request.
  uint64_t leading_size_at(uint32_t request) const {
    const bool by_phase = index_.phase_count() >= kLeastPhasesForTrend;
    const auto step = [&](uint32_t each) {
      return by_phase ? index_.phase_at(index_.born(each)) : each;
    };
    return index_.bytes(*std::prev(std::ranges::upper_bound(run_, step(request), {}, step)));
  }

  /// A size grows if its tag does, unless it is asked for all through the window.
  void find_growing_sizes(const std::vector<Growth>& growing) {
    absl::flat_hash_set<uint32_t> tags;
    for (const Growth& growth : growing) tags.insert(growth.tag);
    absl::flat_hash_map<Kind, std::pair<uint32_t, uint32_t>> first_and_last;
    for (uint32_t request = run_.front(); request < run_.back(); ++request) {
      if (tags.contains(index_.tag(request)))
        first_and_last.try_emplace(kind_of(request), request, 0).first->second.second = request;
    }
    const size_t steps = run_.size() - 1;
    const size_t per_step = (run_.back() - run_.front()) / steps;
    for (const auto& [kind, span] : first_and_last) {
      if (span.second - span.first < std::max<size_t>(steps / 2, 1) * per_step)
        leading_sizes_[kind] = leading_size_at(span.first);
    }
  }

  /// The window returns requests that are older than it, and leaves others live. In a repetition,
  /// those that were left take the place of the older ones: in order, and tag by tag.
  void link_carried_requests() {
    absl::flat_hash_map<uint32_t, std::deque<uint32_t>> left_by_tag;
    for (uint32_t request = run_.front(); request < run_.back(); ++request) {
      if (index_.ended(request) > index_.born(run_.back()))
        left_by_tag[index_.tag(request)].push_back(request);
    }
    std::vector<uint32_t> older;
    for (size_t step = begin_; step < end_; ++step) {
      const Event& event = trace_.events[step];
      if (event.op == Op::give_back && event.subject < run_.front()) older.push_back(event.subject);
    }
    // Matching starts from the end, because what piles up is older than what each step replaces.
    std::ranges::sort(older, std::greater());
    for (const uint32_t request : older) {
      std::deque<uint32_t>& left = left_by_tag[index_.tag(request)];
      if (left.empty()) continue;
      heirs_[request] = left.back();
      left.pop_back();
    }
  }

  uint32_t spec_for(uint32_t request, uint64_t repetition,
                    absl::flat_hash_map<Kind, uint32_t>& grown_specs, DerivedTrace& derived) const {
    const Kind kind = kind_of(request);
    const auto leading = leading_sizes_.find(kind);
    if (leading == leading_sizes_.end()) return kind.second;
    const auto [grown, is_new] = grown_specs.try_emplace(kind);
    if (!is_new) return grown->second;
    const uint64_t rise = index_.bytes(run_.back()) - index_.bytes(run_.front());
    const double factor = 1 + static_cast<double>(repetition) * fraction(rise, leading->second);
    RequestSpec spec = trace_.specs[kind.second];
    spec.shape = spec.image = kNone;
    spec.usage = 0;
    // No device has this much, and the sum of all the live sizes must not overflow.
    constexpr double kLargestSize = 0x1p40;
    spec.bytes = spec.size = static_cast<uint64_t>(
        std::round(std::min(static_cast<double>(spec.size) * factor, kLargestSize)));
    return grown->second = derived.add_spec(spec);
  }

  const TraceIndex& index_;
  const Trace& trace_;
  std::vector<uint32_t> run_;
  size_t begin_;
  size_t end_;
  /// For each growing size, the leading size at the time when it is first requested.
  absl::flat_hash_map<Kind, uint64_t> leading_sizes_;
  absl::flat_hash_map<uint32_t, uint32_t> heirs_;
};

/// Ends a replay that passes a ceiling. A refusal would not do: a policy answers that by giving
/// back its cache, and would seem to hold up.
class WatchedDevice final : public SimDevice {
 public:
  WatchedDevice(DeviceInfo info, uint64_t ceiling) : SimDevice(std::move(info)), room_(ceiling) {}

  Outcome<MemoryId> allocate(uint32_t /*type*/, uint64_t size,
                             std::optional<ResourceId> /*dedicated_to*/) override {
    if (size > room_) return Failure{Status::device_lost, "it passed the ceiling"};
    room_ -= size;
    return static_cast<MemoryId>(sizes_.add(size));
  }
  void free(MemoryId memory) override {
    room_ += sizes_[memory];
    sizes_.remove(memory);
  }

 private:
  uint64_t room_;
  Slots<uint64_t> sizes_;
};

}  // namespace

Caveat growth_caveat(const TraceIndex& index, const std::vector<Growth>& growing) {
  const std::vector<uint32_t>& run = growing.front().longest_run;
  return {caveat_kind::kGrowing,
          fmt::format("Sizes keep growing, such as one from {} to {}. A longer run will need more "
                      "memory, and may rank the policies otherwise.",
                      format_size(index.bytes(run.front())), format_size(index.bytes(run.back())))};
}

Continuation::Continuation(const TraceIndex& index, const std::vector<Growth>& growing) {
  const Window window(index, growing);
  const size_t most_added = std::max(kMostAddedEvents, index.trace().events.size());
  times_ = std::min<uint64_t>(kMostTimes, 1 + most_added / window.length());
  DerivedTrace derived(index.trace(), window.end());
  std::vector<uint32_t> latest = window.requests();
  for (uint64_t repetition = 1; repetition < times_; ++repetition)
    window.repeat(repetition, latest, derived);
  trace_ = std::move(derived).finish();
  peak_live_bytes_ = trace_.peak_live_bytes();
}

LongerRun Continuation::run(const PolicyFactory& policy, const Result& original) const {
  const uint64_t hopeless = kHopelessOverhead * std::min(peak_live_bytes_, kMaxSize);
  DeviceInfo info = ideal_device_info();
  if (!original.uses_sparse()) info.sparse.reset();
  WatchedDevice device(std::move(info),
                       hopeless + 2 * std::min(original.figures.peak_reserved_bytes, kMaxSize));
  const Result result = replay(trace_, policy, device, {.check = false});
  const Figures& figures = result.figures;
  return {!result.failure,
          figures.requests,
          figures.allocations,
          figures.allocated_bytes,
          peak_live_bytes_,
          figures.peak_reserved_bytes,
          times_,
          result.binds.binds};
}

}  // namespace vkpool
