#include "analysis/survivors.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

namespace vkpool {
namespace {

class Judge {
 public:
  Judge(const TraceIndex& index, uint64_t warmup, const Leaks& leaks,
        const std::vector<Growth>& growing)
      : index_(index), warmup_(warmup), leaks_(leaks), last_work_(leaks.lives.back().first) {
    for (const Growth& growth : growing) growing_tags_.insert(growth.tag);
    for (uint32_t request = 0; request < index.request_count(); ++request) {
      const auto [born, ended] = leaks.lives[request];
      if (ended == kNone || ended == born || born == 0) continue;
      uint32_t& longest = longest_life_[index.tag(request)];
      longest = std::max(longest, ended - born);
    }
  }

  Fate fate_of(const Survivor& survivor) const {
    const uint32_t request = survivor.request;
    if (leaks_.leaked.holds(request)) return Fate::leak;
    if (leaks_.slowing.holds(request)) return Fate::undecided;
    if (leaks_.levelled.holds(request)) return Fate::piled_up;
    if (leaks_.repetitions.count() < kLeastRepetitions) {
      const bool others_follow = index_.phase_at(index_.born(index_.request_count() - 1)) > 0;
      return survivor.phase == 0 && others_follow ? Fate::weights : Fate::undecided;
    }
    const uint32_t born = leaks_.lives[request].first;
    if (leaks_.repetitions.from_events ? born == 0 : survivor.phase < warmup_) return Fate::weights;
    const auto life = longest_life_.find(index_.tag(request));
    if (last_work_ - born > (life == longest_life_.end() ? 0 : life->second))
      return Fate::unreturned;
    return growing_tags_.contains(index_.tag(request)) ? Fate::growing : Fate::in_flight;
  }

 private:
  const TraceIndex& index_;
  uint64_t warmup_;
  const Leaks& leaks_;
  uint32_t last_work_;
  absl::flat_hash_set<uint32_t> growing_tags_;
  /// For each tag, the longest life among its returned requests, in repetitions.
  absl::flat_hash_map<uint32_t, uint32_t> longest_life_;
};

void summarise_fates(const TraceIndex& index, Survivors& survivors) {
  std::array<Tally<>, kFateCount> tags;
  for (const Survivor& survivor : survivors.requests) {
    const auto fate = static_cast<size_t>(survivor.fate);
    const uint64_t bytes = index.bytes(survivor.request);
    survivors.total.add(bytes);
    survivors.fates[fate].add(bytes);
    tags[fate].add(index.tag(survivor.request), bytes);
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

Survivors judge_survivors(const TraceIndex& index, uint64_t warmup, const Leaks& leaks,
                          const std::vector<Growth>& growing) {
  Survivors survivors;
  if (index.request_count() == 0) return survivors;
  const Judge judge(index, warmup, leaks, growing);
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (!index.survives(request)) continue;
    Survivor& survivor =
        survivors.requests.emplace_back(Survivor{request, index.phase_at(index.born(request))});
    survivor.fate = judge.fate_of(survivor);
  }
  summarise_fates(index, survivors);
  std::ranges::stable_sort(survivors.requests, [&](const Survivor& a, const Survivor& b) {
    return std::tuple(a.fate, index.bytes(b.request)) < std::tuple(b.fate, index.bytes(a.request));
  });
  return survivors;
}

}  // namespace vkpool
