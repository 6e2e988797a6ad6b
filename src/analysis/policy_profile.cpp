#include "analysis/policy_profile.h"

#include <algorithm>
#include <tuple>

#include "core/slots.h"
#include "core/units.h"

namespace vkpool {
namespace {

PinnedBlock describe_pinned(const BlockMap& map, BlockId id) {
  constexpr size_t kMostPins = 3;
  const BlockMap::BlockState& block = map.blocks()[id];
  std::vector<uint32_t> requests;
  requests.reserve(block.live.size());
  for (const auto& [start, end] : block.live) requests.push_back(start.second);
  std::vector<uint32_t> oldest(std::min(kMostPins, requests.size()));
  std::ranges::partial_sort_copy(requests, oldest);
  return {block.size,           block.free_bytes(), map.largest_hole(id),
          block.acquired_event, block.live.size(),  std::move(oldest)};
}

class PolicyProfiler {
 public:
  PolicyProfiler(const TraceIndex& index, const ReplayLog& log, PolicyProfile& profile,
                 PolicyProbe& probe, std::optional<uint32_t> at)
      : index_(index), log_(log), profile_(profile), probe_(probe), at_(at), judge_(profile.keyed) {
    profile_.shapes.resize(index.shape_count());
  }

  void run() {
    log_.walk(index_.trace(), [this](const Event& event, const ReplayLog::Changes& changes) {
      step(event, changes);
    });
    const Result& result = profile_.result;
    const uint32_t last_event =
        result.failure ? result.failed_event : std::max(index_.trace().event_count, 1U) - 1;
    if (at_ && *at_ <= last_event && !profile_.chosen) profile_.chosen = snapshot(*at_);
    if (!result.failure) note_unload(last_event);
    profile_.end = snapshot(last_event);
    profile_.misses_by_tag = misses_by_tag_.ranked();
    profile_.misses_by_shape = misses_by_shape_.ranked();
    std::ranges::stable_sort(profile_.allocations, std::greater(), &DeviceAllocation::size);
  }

 private:
  const ResolvedSpec& resolved_spec_of(uint32_t request) const {
    return log_.resolved_specs[index_.trace().requests[request].spec];
  }

  void step(const Event& event, const ReplayLog::Changes& changes) {
    if (at_ && event.index > *at_ && !profile_.chosen) profile_.chosen = snapshot(*at_);
    if (event.op == Op::mark) {
      if (event.index > 0) note_unload(event.index - 1);
      phase_ = event.subject;
    }
    if (event.op == Op::alloc) {
      serve(event, changes);
    } else {
      if (event.op == Op::give_back) take_back(event.subject);
      apply(changes, {.event = event.index});
    }
    settle_peak(event.index);
    if (index_.phase_count() > 0) note_reserved().end_reserved_bytes = map_.reserved_bytes();
  }

  void serve(const Event& event, const ReplayLog::Changes& changes) {
    const uint32_t request = event.subject;
    const ResolvedSpec& resolved = resolved_spec_of(request);
    if (!log_.served(request)) {
      profile_.failed_request = request;
      profile_.failed_request_size = std::max(resolved.request.size, index_.bytes(request));
      apply(changes, {.event = event.index});
      profile_.failed_request_had_hole = had_hole(resolved);
      return;
    }

    const ReplayLog::Placed& placed = log_.placements[request];
    if (placed.is_lazy()) return;
    uint64_t taken = 0;
    for (const ReplayLog::Change& change : changes) taken += change.acquired ? change.size : 0;
    DeviceAllocation allocation{
        .event = event.index, .request = request, .required = resolved.request.size};
    if (taken > 0) {
      allocation.cause = cause_of_miss(resolved, placed.pool);
      count_miss(request, allocation.cause, taken);
    }
    count_use(request, taken == 0);
    apply(changes, allocation);
    log_.for_each_piece(
        request, resolved.request.size,
        [&](const ReplayLog::Placed& piece, uint64_t size) { map_.place(request, piece, size); });
    judge_.placed(resolved, placed);
    live_bytes_ += resolved.live_bytes;
    required_bytes_ += resolved.request.size;
  }

  /// Returns true if the pool of the last similar request has a hole for this request.
  bool had_hole(const ResolvedSpec& resolved) {
    const Request& wanted = resolved.request;
    if (resolved.description == kNone || resolved.dedicated || wanted.separate) return false;
    for (size_t request = log_.placements.size(); request-- > 0;) {
      const Request& other = resolved_spec_of(static_cast<uint32_t>(request)).request;
      const uint32_t pool = log_.placements[request].pool;
      if (pool != kNone && other.memory_type == wanted.memory_type &&
          other.optimal_image == wanted.optimal_image)
        return map_.room(pool).fits(wanted);
    }
    return false;
  }

  /// The judge sees the holes, but only the probe knows what keeps this policy from using them.
  Cause cause_of_miss(const ResolvedSpec& resolved, uint32_t pool) {
    const BlockMap::Room& room = map_.room(pool);
    const Cause cause = judge_.judge(resolved, pool, room);
    if ((cause != Cause::passed_over && cause != Cause::no_hole) || room.holes.empty())
      return cause;
    if (cause == Cause::passed_over && probe_.separates_streams() &&
        !room.fits(resolved.request, [&](BlockId id) {
          const uint32_t user = map_.blocks()[id].last_request;
          return user == kNone || resolved_spec_of(user).request.stream == resolved.request.stream;
        }))
      return Cause::other_stream;
    const auto [size, block, offset] = *room.holes.rbegin();
    const uint32_t before = map_.request_before(block, offset);
    const bool rounded =
        before != kNone && probe_.rounding_of(resolved_spec_of(before).request) >= size;
    return rounded ? Cause::rounding : cause;
  }

  /// Call at the end of each phase.
  void note_unload(uint32_t event) {
    constexpr uint64_t kLeastStranded = 4 * kMB;
    // Without marks there is no level between phases, and the peak stands in for it.
    const uint64_t loaded =
        index_.phase_count() > 1 ? most_live_between_phases_ : index_.peak_bytes();
    most_live_between_phases_ = std::max(most_live_between_phases_, live_bytes_);
    const uint64_t stranded = map_.stranded_bytes();
    // A margin keeps a slow climb from taking a snapshot at every phase.
    const uint64_t most = profile_.unloaded ? profile_.unloaded->split.stranded_bytes : 0;
    if (live_bytes_ <= loaded / 2 && stranded >= std::max(kLeastStranded, most + most / 8) &&
        stranded >= map_.reserved_bytes() / 2 && stranded >= loaded / 2)
      profile_.unloaded = snapshot(event);
  }

  /// A phase after which a key has no fair chance to be asked for again.
  bool is_final_or_main(uint32_t phase) const {
    const auto& phases = index_.trace().phases;
    const uint32_t count = index_.request_count();
    const uint32_t end = phase + 1 < phases.size() ? phases[phase + 1].first_request : count;
    return end == count || end - phases[phase].first_request > count / 2;
  }

  void take_back(uint32_t request) {
    const ResolvedSpec& resolved = resolved_spec_of(request);
    if (log_.placements[request].is_lazy()) return;
    log_.for_each_piece(
        request, resolved.request.size,
        [&](const ReplayLog::Placed& piece, uint64_t /*size*/) { map_.remove(request, piece); });
    judge_.returned(resolved, log_.placements[request]);
    live_bytes_ -= resolved.live_bytes;
    required_bytes_ -= resolved.request.size;
  }

  /// `allocation` describes the blocks that these changes acquire, except for their size.
  void apply(const ReplayLog::Changes& changes, DeviceAllocation allocation) {
    for (const ReplayLog::Change& change : changes) {
      if (change.acquired) {
        allocation.size = change.size;
        grow_to(allocation_by_block_, change.block) = profile_.allocations.size();
        profile_.allocations.push_back(allocation);
        map_.acquire(change, allocation.event, allocation.request);
        note_reserved();
      } else {
        settle_peak(allocation.event);
        profile_.allocations[allocation_by_block_[change.block]].released_event = allocation.event;
        judge_.released(change.block);
        map_.release(change.block);
      }
    }
  }

  void count_miss(uint32_t request, Cause cause, uint64_t bytes) {
    const auto slot = static_cast<size_t>(cause);
    profile_.misses[slot].add(bytes);
    misses_by_tag_.add(index_.tag(request), bytes).bytes_by_cause[slot] += bytes;
    misses_by_shape_.add(index_.shape(request), bytes).bytes_by_cause[slot] += bytes;
    ++grow_to(profile_.phases, phase_).misses;
  }

  void count_use(uint32_t request, bool hit) {
    ShapeUse& use = profile_.shapes[index_.shape(request)];
    if (use.requests++ == 0) use.first_phase = phase_;
    if (!hit) {
      profile_.new_shape_misses += use.first_phase == phase_ ? 1 : 0;
      return;
    }
    ++use.hits;
    use.hit_again = use.hit_again || phase_ > use.first_phase || is_final_or_main(phase_);
  }

  PhaseCost& note_reserved() {
    PhaseCost& cost = grow_to(profile_.phases, phase_);
    cost.peak_reserved_bytes = std::max(cost.peak_reserved_bytes, map_.reserved_bytes());
    return cost;
  }

  /// Takes the peak's snapshot at the same moment as the ledger does: once the request is placed,
  /// or else before the memory in use falls.
  void settle_peak(uint32_t event) {
    const uint64_t peak = profile_.result.figures.peak_reserved_bytes;
    if (!profile_.peak && peak > 0 && map_.reserved_bytes() == peak)
      profile_.peak = snapshot(event);
  }

  uint64_t alignment_gaps(const BlockMap::BlockState& block) const {
    uint64_t gaps = 0;
    uint64_t covered = 0;
    for (const auto& [start, end] : block.live) {
      const auto [offset, request] = start;
      if (offset == align_up(covered, resolved_spec_of(request).request.alignment))
        gaps += offset - covered;
      covered = end;
    }
    return gaps;
  }

  void add_rounding(const BlockMap::BlockState& block, Rounding& rounding) const {
    for (auto live = block.live.begin(); live != block.live.end(); ++live) {
      const auto next = std::next(live);
      const uint64_t limit = next == block.live.end() ? block.size : next->first.first;
      if (limit <= live->second) continue;
      const uint32_t request = live->first.second;
      const uint64_t bytes =
          std::min(limit - live->second, probe_.rounding_of(resolved_spec_of(request).request));
      rounding.bytes += bytes;
      if (bytes > rounding.example_bytes) rounding = {rounding.bytes, request, bytes};
    }
  }

  Snapshot snapshot(uint32_t event) const {
    Snapshot shot{.event = event,
                  .reserved_bytes = map_.reserved_bytes(),
                  .split = {live_bytes_, required_bytes_ - live_bytes_}};
    Tally idle_by_shape;
    Tally idle_by_tag;
    Tally stranded_by_tag;
    for (BlockId id = 0; id < map_.blocks().size(); ++id) {
      const BlockMap::BlockState& block = map_.blocks()[id];
      shot.blocks += block.size > 0 ? 1 : 0;
      if (block.free_bytes() == 0) continue;
      if (block.live.empty()) {
        shot.split.idle_bytes += block.size;
        shot.largest_hole = std::max(shot.largest_hole, block.size);
        if (block.last_request == kNone) continue;
        idle_by_shape.add(index_.shape(block.last_request), block.size);
        idle_by_tag.add(index_.tag(block.last_request), block.size);
      } else {
        const PinnedBlock& pinned = shot.pinned.emplace_back(describe_pinned(map_, id));
        shot.split.stranded_bytes += pinned.free_bytes;
        shot.alignment_bytes += alignment_gaps(block);
        add_rounding(block, shot.rounding);
        shot.largest_hole = std::max(shot.largest_hole, pinned.largest_hole);
        stranded_by_tag.add(index_.tag(pinned.pins.front()), pinned.free_bytes);
      }
    }
    shot.idle_by_shape = idle_by_shape.ranked();
    shot.idle_by_tag = idle_by_tag.ranked();
    shot.stranded_by_tag = stranded_by_tag.ranked();
    std::ranges::stable_sort(shot.pinned, std::greater(), &PinnedBlock::free_bytes);
    return shot;
  }

  const TraceIndex& index_;
  const ReplayLog& log_;
  PolicyProfile& profile_;
  PolicyProbe& probe_;
  std::optional<uint32_t> at_;
  BlockMap map_;
  MissJudge judge_;
  Tally<MissShare> misses_by_tag_;
  Tally<MissShare> misses_by_shape_;
  std::vector<size_t> allocation_by_block_;
  uint32_t phase_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t most_live_between_phases_ = 0;
  uint64_t required_bytes_ = 0;
};

}  // namespace

Cause MissShare::main_cause() const {
  return static_cast<Cause>(std::ranges::max_element(bytes_by_cause) - bytes_by_cause.begin());
}

Amount PolicyProfile::never_hit_again() const {
  Amount never;
  for (const ShapeUse& use : shapes) never.count += use.requests > 0 && !use.hit_again ? 1 : 0;
  if (!peak) return never;
  for (const Share& idle : peak->idle_by_shape) {
    never.bytes += shapes[idle.key].hit_again ? 0 : idle.bytes;
  }
  return never;
}

PolicyProfile profile_policy(const TraceIndex& index, const ReplayLog& log, Result result,
                             PolicyProbe probe, std::optional<uint32_t> at) {
  PolicyProfile profile{.result = std::move(result), .keyed = probe.is_keyed()};
  PolicyProfiler(index, log, profile, probe, at).run();
  return profile;
}

}  // namespace vkpool
