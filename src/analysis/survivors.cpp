#include "analysis/survivors.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bitset>
#include <tuple>

#include "analysis/levels.h"

namespace vkpool {
namespace {

/// Survivors from this many phases are no chance, however long the trace.
constexpr uint64_t kManyPhases = 8;

/// Survivors in the order in which they were made.
using Group = std::vector<Survivor*>;

class Judge {
 public:
  Judge(const TraceIndex& index, uint64_t warmup)
      : index_(index),
        warmup_(warmup),
        last_phase_(index.phase_at(index.born(index.request_count() - 1))),
        // A first step is warm-up, but it leaks like any other.
        first_step_(static_cast<uint32_t>(
            std::min<uint64_t>(std::max<uint64_t>(warmup, 1) - 1, last_phase_))),
        steps_(last_phase_ - first_step_ + 1) {
    learn_lives();
    // The last phase may clean up or leave results, so it counts only where phases are few.
    if (steps_ >= 3)
      levels_ = measure_levels(index, first_step_, last_phase_ - (steps_ > 6 ? 1 : 0));
  }

  void judge(Survivors& survivors) {
    absl::flat_hash_map<uint32_t, Group> by_tag;
    for (Survivor& survivor : survivors.requests) {
      survivor.fate = fate_alone(survivor);
      by_tag[index_.tag(survivor.request)].push_back(&survivor);
    }
    if (index_.phase_count() >= kLeastPhasesForTrend && steps_ >= 3) {
      for (const auto& [tag, group] : by_tag) judge_tag(group, levels_.at(tag));
      judge_strays(survivors.requests);
      survivors.hoarded = find_hoarders(by_tag);
    }
    for (const auto& [tag, group] : by_tag)
      survivors.spread_like_a_leak |= doubt_long_phases(group);
  }

 private:
  /// The phases that a group's survivors come from.
  struct Spread {
    uint64_t phases = 0;
    uint64_t overdue_phases = 0;
    /// One is in the last third, the last phase aside.
    bool late = false;
    bool late_and_overdue = false;
    bool one_size = true;
  };

  void learn_lives() {
    for (uint32_t request = 0; request < index_.request_count(); ++request) {
      if (index_.survives(request)) continue;
      const uint32_t born = index_.phase_at(index_.born(request));
      const uint32_t life = index_.phase_at(index_.ended(request)) - born;
      if (life == 0 || born < first_step_) continue;
      uint32_t& longest = longest_life_[index_.tag(request)];
      longest = std::max(longest, life);
    }
  }

  /// In phases, among the returned requests of its tag.
  uint32_t longest_life(const Survivor& survivor) const {
    const auto found = longest_life_.find(index_.tag(survivor.request));
    return found == longest_life_.end() ? 0 : found->second;
  }
  bool overdue(const Survivor& survivor) const {
    return last_phase_ - survivor.phase > longest_life(survivor);
  }

  Fate fate_alone(const Survivor& survivor) const {
    if (index_.phase_count() < kLeastPhasesForTrend) {
      return survivor.phase == 0 && last_phase_ > 0 ? Fate::weights : Fate::undecided;
    }
    if (survivor.phase < warmup_) return Fate::weights;
    return overdue(survivor) ? Fate::unreturned : Fate::in_flight;
  }

  Spread spread_of(const Group& group) const {
    Spread spread;
    uint32_t previous = kNone;
    for (const Survivor* survivor : group) {
      if (survivor->phase < first_step_) continue;
      spread.one_size =
          spread.one_size && index_.bytes(survivor->request) == index_.bytes(group.back()->request);
      if (std::exchange(previous, survivor->phase) == survivor->phase) continue;
      ++spread.phases;
      spread.overdue_phases += overdue(*survivor) ? 1 : 0;
      const bool late = survivor->phase < last_phase_ &&
                        last_phase_ - survivor->phase <= std::max(steps_ / 3, 1U);
      spread.late = spread.late || late;
      spread.late_and_overdue = spread.late_and_overdue || (late && overdue(*survivor));
    }
    return spread;
  }

  /// A few resources that are made when they are first needed are no pattern.
  bool is_pattern(const Spread& spread) const {
    return spread.phases >= 3 && (spread.phases >= kManyPhases || 2 * spread.phases >= steps_);
  }

  void judge_tag(const Group& group, const Level& level) const {
    const Spread spread = spread_of(group);
    if (!is_pattern(spread) && !(spread.phases >= 3 && spread.one_size)) return;
    // A bounded cache keeps old entries too, but its level settles. One long-lived request makes
    // nothing overdue, but cannot hide a level that climbs.
    if ((spread.overdue_phases >= 2 && spread.late_and_overdue && !level.settles()) ||
        (spread.late && level.climbs())) {
      convict(group, level.stopped ? Fate::piled_up : Fate::leak);
    } else if (!spread.late && 4 * spread.overdue_phases >= steps_ && spread.overdue_phases >= 3) {
      convict(group, Fate::piled_up);
    } else {
      for (Survivor* survivor : group) {
        if (survivor->fate == Fate::unreturned && spread.late && level.settles())
          survivor->fate = Fate::in_flight;
      }
    }
  }

  /// A program that labels each buffer anew leaks under a different tag every time.
  void judge_strays(std::vector<Survivor>& survivors) const {
    Group strays;
    Group suspects;
    for (Survivor& survivor : survivors) {
      const bool stray = survivor.fate == Fate::unreturned;
      if (stray) strays.push_back(&survivor);
      const bool at_an_end = survivor.fate == Fate::weights || survivor.fate == Fate::in_flight;
      if (stray || (at_an_end && survivor.phase >= first_step_ && longest_life(survivor) == 0))
        suspects.push_back(&survivor);
    }
    const Spread spread = spread_of(strays);
    if (is_pattern(spread) && spread.late && !replaces_what_it_keeps(strays))
      convict(suspects, Fate::leak);
  }

  /// Whether as many older requests were returned while these were made, as by a cache that evicts.
  bool replaces_what_it_keeps(const Group& strays) const {
    const uint32_t since = index_.born(strays[strays.size() / 2]->request);
    const uint32_t until = index_.born(strays.back()->request);
    const uint32_t since_phase = strays[strays.size() / 2]->phase;
    uint64_t evicted = 0;
    for (uint32_t request = 0; index_.born(request) < since; ++request) {
      const uint32_t ended = index_.ended(request);
      const bool old = index_.phase_at(index_.born(request)) + 2 < since_phase;
      evicted += old && ended >= since && ended <= until ? 1 : 0;
    }
    return evicted + 1 >= strays.size() / 2 && evicted > 0;
  }

  Ranking find_hoarders(const absl::flat_hash_map<uint32_t, Group>& survivors_by_tag) const {
    Ranking hoarders;
    // A program that goes on for long with no new request has only been setting itself up.
    if (2 * last_phase_ < index_.phase_count()) return hoarders;
    for (const auto& [tag, level] : levels_) {
      const auto kept = survivors_by_tag.find(tag);
      const auto survivors = static_cast<uint64_t>(
          kept == survivors_by_tag.end()
              ? 0
              : std::ranges::count_if(
                    kept->second, [&](const Survivor* each) { return each->phase >= warmup_; }));
      const uint64_t rise = level.highest[2] - std::min(level.highest[2], level.lowest[0]);
      if (level.climbs() && rise >= kManyPhases && 2 * survivors < rise && !level.stopped &&
          level.highest_bytes >= index_.peak_bytes() / 20) {
        hoarders.push_back({{level.highest[2], level.highest_bytes}, tag});
      }
    }
    std::ranges::sort(hoarders, has_more_bytes);
    return hoarders;
  }

  /// A loop without marks leaks within one phase, where nothing can be compared.
  bool doubt_long_phases(const Group& group) const {
    constexpr ptrdiff_t kLeastSurvivors = 16;
    bool doubted = false;
    for (auto first = group.begin(), last = first; first != group.end(); first = last) {
      const uint32_t phase = (*first)->phase;
      last = std::find_if(first, group.end(),
                          [&](const Survivor* other) { return other->phase != phase; });
      const auto& phases = index_.trace().phases;
      const uint64_t begin = phases[phase].first_request;
      const uint64_t length =
          (phase + 1 < phases.size() ? phases[phase + 1].first_request : index_.request_count()) -
          begin;
      if (last - first < kLeastSurvivors ||
          (phase == 0 ? 2 : 4) * length < index_.request_count() || (*first)->fate == Fate::leak ||
          longest_life(**first) > 0)
        continue;
      std::bitset<10> tenths;
      for (auto each = first; each != last; ++each)
        tenths.set(((*each)->request - begin) * tenths.size() / length);
      // A phase that keeps nearly all that it makes is loading.
      if (tenths.count() < 8 || 3 * static_cast<uint64_t>(last - first) > 2 * length) continue;
      for (auto each = first; each != last; ++each) (*each)->fate = Fate::undecided;
      doubted = true;
    }
    return doubted;
  }

  /// The warm-up also makes weights and the last phase leaves its results, perhaps under the same
  /// tag. There, only what resembles the leaks of the phases between is one.
  void convict(const Group& group, Fate fate) const {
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
        survivor->fate = fate;
      }
    }
  }

  const TraceIndex& index_;
  uint64_t warmup_;
  uint32_t last_phase_;
  uint32_t first_step_;
  uint32_t steps_;
  /// By tag.
  absl::flat_hash_map<uint32_t, uint32_t> longest_life_;
  absl::flat_hash_map<uint32_t, Level> levels_;
};

Ranking find_kept_until_exit(const TraceIndex& index, uint64_t warmup) {
  constexpr uint64_t kLeastPhases = 3;
  const uint32_t last_request = index.born(index.request_count() - 1);
  absl::flat_hash_map<uint32_t, absl::flat_hash_set<uint32_t>> phases_by_tag;
  Tally kept;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    const uint32_t phase = index.phase_at(index.born(request));
    if (index.survives(request) || index.ended(request) < last_request || phase < warmup) continue;
    phases_by_tag[index.tag(request)].insert(phase);
    kept.add(index.tag(request), index.bytes(request));
  }
  Ranking ranking = kept.ranked();
  std::erase_if(ranking,
                [&](const Share& tag) { return phases_by_tag[tag.key].size() < kLeastPhases; });
  return ranking;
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
      if (survivors.fates[fate].phases++ == 0) survivors.fates[fate].first_phase = survivor.phase;
      survivors.fates[fate].last_phase = survivor.phase;
    }
  }
  for (size_t fate = 0; fate < kFateCount; ++fate)
    survivors.fates[fate].by_tag = tags[fate].ranked();
}

}  // namespace

std::string_view to_string(Fate fate) {
  constexpr std::array<std::string_view, kFateCount> kNames{
      "leak", "piled_up", "unreturned", "undecided", "growing", "in_flight", "weights"};
  return kNames[static_cast<size_t>(fate)];
}

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup,
                          const std::vector<Growth>& growing) {
  Survivors survivors;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (!index.survives(request)) continue;
    survivors.requests.push_back({request, index.phase_at(index.born(request))});
  }
  if (index.request_count() == 0) return survivors;

  Judge(index, warmup).judge(survivors);
  absl::flat_hash_set<uint32_t> growing_tags;
  for (const Growth& growth : growing) growing_tags.insert(growth.tag);
  for (Survivor& survivor : survivors.requests) {
    if (survivor.fate == Fate::in_flight && growing_tags.contains(index.tag(survivor.request))) {
      survivor.fate = Fate::growing;
    }
  }
  summarise_fates(index, survivors);
  survivors.kept_until_exit = find_kept_until_exit(index, warmup);
  std::ranges::stable_sort(survivors.requests, [&](const Survivor& a, const Survivor& b) {
    return std::tuple(a.fate, index.bytes(b.request)) < std::tuple(b.fate, index.bytes(a.request));
  });
  return survivors;
}

}  // namespace vkpool
