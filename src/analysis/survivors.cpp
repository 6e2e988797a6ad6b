#include "analysis/survivors.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bitset>
#include <tuple>

namespace vkpool {
namespace {

/// How long a group's requests live when they are returned.
struct Habit {
  /// In phases.
  uint32_t longest_life = 0;
  /// Requests that outlive their phase and are returned later: live now, and the most at once.
  uint64_t carried = 0;
  uint64_t most_carried = 0;
};

/// Survivors in the order in which they were made.
using Group = std::vector<Survivor*>;

class Judge {
 public:
  Judge(const TraceIndex& index, uint64_t warmup)
      : index_(index),
        warmup_(warmup),
        // A first step is warm-up, but it leaks like any other.
        first_step_(std::max<uint64_t>(warmup, 1) - 1),
        last_phase_(index.phase_at(index.born(index.request_count() - 1))) {
    learn_habits();
  }

  void judge(std::vector<Survivor>& survivors) {
    absl::flat_hash_map<uint32_t, Group> by_tag;
    for (Survivor& survivor : survivors) {
      const uint32_t tag = index_.tag(survivor.request);
      survivor.fate = fate_alone(survivor, habits_[tag]);
      if (survivor.fate != Fate::undecided) by_tag[tag].push_back(&survivor);
    }
    for (const auto& [tag, group] : by_tag) {
      if (piles_up(group, habits_[tag])) convict(group);
    }

    // A program that labels each buffer anew leaks under a different tag every time.
    Group strays;
    Group suspects;
    for (Survivor& survivor : survivors) {
      const bool stray = survivor.fate == Fate::unreturned;
      const bool has_habit = habits_[index_.tag(survivor.request)].most_carried > 0;
      if (stray) strays.push_back(&survivor);
      if (stray || (survivor.fate != Fate::leak && survivor.phase >= first_step_ && !has_habit))
        suspects.push_back(&survivor);
    }
    if (piles_up(strays, overall_)) convict(suspects);
  }

 private:
  void learn_habits() {
    for (const Event& event : index_.trace().events) {
      if (event.op != Op::alloc && event.op != Op::give_back) continue;
      if (index_.survives(event.subject)) continue;
      const uint32_t born = index_.phase_at(index_.born(event.subject));
      const uint32_t life = index_.phase_at(index_.ended(event.subject)) - born;
      if (life == 0 || born < first_step_) continue;
      for (Habit* habit : {&habits_[index_.tag(event.subject)], &overall_}) {
        habit->longest_life = std::max(habit->longest_life, life);
        habit->carried = event.op == Op::alloc ? habit->carried + 1 : habit->carried - 1;
        habit->most_carried = std::max(habit->most_carried, habit->carried);
      }
    }
  }

  bool overdue(const Survivor& survivor, const Habit& habit) const {
    return last_phase_ - survivor.phase > habit.longest_life;
  }

  Fate fate_alone(const Survivor& survivor, const Habit& habit) const {
    if (index_.phase_count() < kLeastPhasesForTrend) {
      return survivor.phase == 0 && last_phase_ > 0 ? Fate::weights : Fate::undecided;
    }
    if (survivor.phase < warmup_) return Fate::weights;
    return overdue(survivor, habit) ? Fate::unreturned : Fate::in_flight;
  }

  bool piles_up(const Group& group, const Habit& habit) const {
    uint64_t count = 0;
    uint64_t phases = 0;
    uint64_t overdue_phases = 0;
    bool late = false;
    bool late_and_overdue = false;
    uint32_t previous = kNone;
    for (const Survivor* survivor : group) {
      if (survivor->phase < first_step_) continue;
      ++count;
      if (std::exchange(previous, survivor->phase) == survivor->phase) continue;
      ++phases;
      overdue_phases += overdue(*survivor, habit) ? 1 : 0;
      // A cache that fills early and then stays level is no leak.
      const bool in_second_half = 2 * survivor->phase >= last_phase_ + first_step_;
      late = late || (in_second_half && survivor->phase < last_phase_);
      late_and_overdue = late_and_overdue || (in_second_half && overdue(*survivor, habit));
    }
    // One long-lived request makes nothing overdue, so numbers count too.
    const bool outnumber = late && habit.most_carried > 0 && count > 2 * habit.most_carried + 2;
    return phases >= 3 && ((overdue_phases >= 2 && late_and_overdue) || outnumber);
  }

  /// The warm-up also makes weights and the last phase leaves its results, perhaps under the same
  /// tag. There, only what resembles the leaks of the phases between is one.
  void convict(const Group& group) const {
    const auto between = [&](const Survivor& survivor) {
      return survivor.phase >= warmup_ && survivor.phase < last_phase_;
    };
    absl::flat_hash_map<uint32_t, uint64_t> count_by_phase;
    absl::flat_hash_set<uint32_t> shapes;
    uint64_t most = 0;
    uint64_t largest = 0;
    for (const Survivor* survivor : group) {
      const uint64_t count = ++count_by_phase[survivor->phase];
      if (!between(*survivor)) continue;
      most = std::max(most, count);
      largest = std::max(largest, index_.bytes(survivor->request));
      shapes.insert(index_.shape(survivor->request));
    }
    for (Survivor* survivor : group) {
      if (shapes.contains(index_.shape(survivor->request)) ||
          (count_by_phase[survivor->phase] <= most &&
           index_.bytes(survivor->request) <= 2 * largest)) {
        survivor->fate = Fate::leak;
      }
    }
  }

  const TraceIndex& index_;
  uint64_t warmup_;
  uint64_t first_step_;
  uint32_t last_phase_;
  absl::flat_hash_map<uint32_t, Habit> habits_;
  Habit overall_;
};

bool spread_like_a_leak(const TraceIndex& index, const std::vector<Survivor>& survivors) {
  std::bitset<10> tenths;
  for (const Survivor& survivor : survivors) {
    if (survivor.fate != Fate::undecided) continue;
    tenths.set(uint64_t{survivor.request} * tenths.size() / index.request_count());
  }
  return tenths.count() >= 8 && 2 * survivors.size() <= index.request_count();
}

void summarise_fates(const TraceIndex& index, Survivors& survivors) {
  std::array<Tally<>, kFateCount> tags;
  std::array<uint32_t, kFateCount> previous_phase{};
  previous_phase.fill(kNone);
  for (const Survivor& survivor : survivors.requests) {
    const auto fate = static_cast<size_t>(survivor.fate);
    const uint64_t bytes = index.bytes(survivor.request);
    survivors.total.add(bytes);
    survivors.fates[fate].add(bytes);
    tags[fate].add(index.tag(survivor.request), bytes);
    if (std::exchange(previous_phase[fate], survivor.phase) != survivor.phase) {
      ++survivors.fates[fate].phases;
    }
  }
  for (size_t fate = 0; fate < kFateCount; ++fate)
    survivors.fates[fate].by_tag = tags[fate].ranked();
}

}  // namespace

std::string_view to_string(Fate fate) {
  constexpr std::array<std::string_view, kFateCount> kNames{"leak",    "unreturned", "undecided",
                                                            "growing", "in_flight",  "weights"};
  return kNames[static_cast<size_t>(fate)];
}

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup,
                          const std::vector<Growth>& growing) {
  Survivors survivors;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (!index.survives(request)) continue;
    survivors.requests.push_back({request, index.phase_at(index.born(request))});
  }
  if (survivors.requests.empty()) return survivors;

  Judge(index, warmup).judge(survivors.requests);
  absl::flat_hash_set<uint32_t> growing_tags;
  for (const Growth& growth : growing) growing_tags.insert(growth.tag);
  for (Survivor& survivor : survivors.requests) {
    if (survivor.fate == Fate::in_flight && growing_tags.contains(index.tag(survivor.request))) {
      survivor.fate = Fate::growing;
    }
  }
  survivors.spread_like_a_leak = spread_like_a_leak(index, survivors.requests);
  summarise_fates(index, survivors);
  std::ranges::stable_sort(survivors.requests, [&](const Survivor& a, const Survivor& b) {
    return std::tuple(a.fate, index.bytes(b.request)) < std::tuple(b.fate, index.bytes(a.request));
  });
  return survivors;
}

}  // namespace vkpool
