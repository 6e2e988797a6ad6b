#include "analysis/leaks.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace vkpool {
namespace {

/// This many additions are a pattern at any spacing. Fewer will do if they share a tag and a shape.
constexpr size_t kLeastAdditions = 6;
constexpr size_t kLeastAlikeAdditions = 4;
/// This many additions show whether a pile slows down, and twice as many count however brief.
constexpr size_t kManyAdditions = 8;
/// A group that has returned this many requests shows how it usually returns them.
constexpr size_t kManyReturns = 8;
/// A loaded request that lives for more repetitions than this is not part of a ring.
constexpr uint32_t kLongestRing = 8;
/// A pile has stopped once it has been quiet for this many of its longest gaps, and for this part
/// of the work.
constexpr uint32_t kQuietGaps = 3;
constexpr uint32_t kQuietPart = 16;
/// If the second half has less than this part of the additions, the pile has stopped, or slows.
constexpr size_t kStoppedPart = 6;
constexpr size_t kSlowingPart = 4;
/// A rise over less than this part of the work is a load or a burst.
constexpr uint32_t kBriefPart = 4;

/// The groupings are tried in turn. Requests that one finds to leak are hidden from the next.
enum class Grouping : uint8_t {
  /// Groups by origin where each repetition adds alike, so a leak of several sizes is seen as one.
  regular_origin,
  origin_and_shape,
  origin,
  name,
};

enum class Rise : uint8_t { none, levelled, slowing, leak };

struct Group {
  /// The requests that are still live when the teardown starts, in order.
  std::vector<uint32_t> kept;
  /// The requests that outlive their repetition, but are returned before the teardown.
  std::vector<uint32_t> returned;
};

/// Returns the first event of the teardown. It follows the last request, unless live memory
/// collapses just before the end and a few requests come after that.
uint32_t find_teardown(const TraceIndex& index) {
  const uint32_t count = index.request_count();
  const uint32_t tail = std::max(count / 20, std::min(count / 4, 4U));
  uint64_t live = 0;
  uint64_t floor = UINT64_MAX;
  uint32_t last_request = 0;
  std::optional<uint32_t> collapse;
  for (const Event& event : index.trace().events) {
    if (event.op == Op::alloc) {
      live += index.bytes(last_request = event.subject);
      if (live >= floor) collapse.reset();
    }
    if (event.op != Op::give_back) continue;
    live -= index.bytes(event.subject);
    if (last_request + tail >= count) {
      if (!collapse && floor != UINT64_MAX && live < floor / 2) collapse = last_request;
    } else if (last_request + 2 * tail >= count) {
      floor = std::min(floor, live);
    }
  }
  return index.born(collapse.value_or(count - 1)) + 1;
}

class LeakFinder {
 public:
  LeakFinder(const TraceIndex& index, Leaks& leaks)
      : index_(index),
        leaks_(leaks),
        all_(leaks.repetitions.all),
        teardown_(find_teardown(index)),
        rises_(index.request_count()) {
    while (first_work_ + 1 < all_.size() && all_[first_work_].prepares) ++first_work_;
    number_lives();
    name_origins();
  }

  void find() {
    for (const Grouping grouping :
         {Grouping::regular_origin, Grouping::origin_and_shape, Grouping::origin, Grouping::name}) {
      for (auto& [key, group] : group_by(grouping))
        judge(without_last_returns(std::move(group)), grouping);
    }
    leaks_.leaked = pile_of(Rise::leak);
    leaks_.levelled = pile_of(Rise::levelled);
    leaks_.slowing = pile_of(Rise::slowing);
  }

  /// If the program keeps nothing, nothing can be piling up, however short the trace.
  bool keeps_nothing() const {
    for (uint32_t request = 0; request < index_.request_count(); ++request) {
      // If the previous step left nothing, the requests that the last step returns are its scratch.
      const bool is_scratch =
          born(request) == last_work_ && last_work_ > first_work_ && !index_.survives(request);
      const bool is_alone = request + 1 == index_.request_count() && !index_.survives(request);
      if (born(request) >= first_work_ && is_kept(request) && !is_scratch && !is_alone)
        return false;
    }
    return true;
  }

 private:
  using Key = std::pair<uint32_t, uint32_t>;

  uint32_t born(uint32_t request) const { return leaks_.lives[request].first; }
  uint32_t ended(uint32_t request) const { return leaks_.lives[request].second; }

  void number_lives() {
    leaks_.lives.assign(index_.request_count(), {0, kNone});
    uint32_t current = 0;
    for (const Event& event : index_.trace().events) {
      while (current + 1 < all_.size() && all_[current + 1].first_event <= event.index) ++current;
      if (event.op == Op::alloc) leaks_.lives[event.subject].first = current;
      if (event.op == Op::alloc && event.index < teardown_) last_work_ = current;
      if (event.op == Op::give_back) leaks_.lives[event.subject].second = current;
    }
  }

  /// A program may number its names, or give each resource a new name. Each such family is one
  /// origin.
  void name_origins() {
    const TextTable& labels = index_.trace().labels;
    Interner<std::string> stems;
    names_.resize(labels.size());
    for (uint32_t label = 0; label < labels.size(); ++label)
      names_[label] = stems.intern(without_digits(labels[label]));
    std::vector<uint32_t> uses(stems.size());
    for (uint32_t request = 0; request < index_.request_count(); ++request)
      ++uses[names_[origin(request)]];
    for (uint32_t& name : names_) name = uses[name] == 1 ? kNone : name;
  }

  uint32_t origin(uint32_t request) const {
    const TraceRequest& record = index_.trace().requests[request];
    return record.tag != 0 ? record.tag : record.stack;
  }

  Key key_of(uint32_t request, Grouping grouping) const {
    if (grouping == Grouping::name) return {names_[origin(request)], 0};
    return {origin(request), grouping == Grouping::origin_and_shape ? index_.shape(request) : 0};
  }

  bool is_kept(uint32_t request) const {
    return index_.born(request) < teardown_ && index_.ended(request) >= teardown_;
  }

  absl::btree_map<Key, Group> group_by(Grouping grouping) const {
    absl::btree_map<Key, Group> groups;
    for (uint32_t request = 0; request < index_.request_count(); ++request) {
      if (is_kept(request) && rises_[request] != Rise::leak)
        groups[key_of(request, grouping)].kept.push_back(request);
    }
    absl::erase_if(groups,
                   [](const auto& each) { return each.second.kept.size() < kLeastRepetitions; });
    for (uint32_t request = 0; request < index_.request_count() && !groups.empty(); ++request) {
      if (ended(request) == born(request) || index_.ended(request) >= teardown_) continue;
      if (const auto group = groups.find(key_of(request, grouping)); group != groups.end())
        group->second.returned.push_back(request);
    }
    return groups;
  }

  /// Returns the repetitions that make these requests, in order and without duplicates.
  std::vector<uint32_t> births_of(const std::vector<uint32_t>& requests, uint32_t before) const {
    std::vector<uint32_t> births;
    for (const uint32_t request : requests) {
      if (born(request) >= first_work_ && born(request) < before &&
          (births.empty() || births.back() != born(request)))
        births.push_back(born(request));
    }
    return births;
  }

  /// Returns where the work that makes these requests ends: training may leak, though the
  /// evaluation after it does not. Work that is brief, or keeps much of what it asks for, is
  /// loading or warm-up.
  uint32_t end_of_work(const std::vector<uint32_t>& births, const Group& group) const {
    const Repetitions::One& last = all_[births.back()];
    auto end = static_cast<uint32_t>(all_.size());
    while (all_[end - 1].kind != last.kind) --end;
    const auto asked = std::ranges::partition_point(
                           leaks_.lives, [&](const auto& life) { return life.first < end; }) -
                       leaks_.lives.begin();
    const bool loads = last.prepares || 3 * size_t{end} < all_.size() ||
                       4 * group.kept.size() > static_cast<size_t>(asked);
    return loads ? static_cast<uint32_t>(all_.size()) : end;
  }

  /// The last `unseen` repetitions are too recent to show whether they add to the pile. A rise
  /// needs `least` births, or three evenly spaced births if `may_be_few` is set.
  Rise rise_of(const std::vector<uint32_t>& births, const Group& group, uint32_t unseen,
               size_t least, bool may_be_few) const {
    if (births.size() < kLeastRepetitions) return Rise::none;
    const uint32_t work = end_of_work(births, group);
    const uint32_t end = std::max(
        births.back() + 1, std::min<uint32_t>(work, static_cast<uint32_t>(all_.size()) - unseen));
    uint32_t longest_gap = 0;
    uint32_t shortest_gap = kNone;
    for (size_t next = 1; next < births.size(); ++next) {
      longest_gap = std::max(longest_gap, births[next] - births[next - 1]);
      shortest_gap = std::min(shortest_gap, births[next] - births[next - 1]);
    }
    const uint32_t quiet = end - births.back();
    const bool even = longest_gap <= 2 * shortest_gap && quiet <= longest_gap + longest_gap / 2;
    // One early request and a late cluster are no steady rise.
    const uint32_t span = end - births[births.size() > kLeastRepetitions ? 1 : 0];
    const bool brief = kBriefPart * span < work - first_work_ && births.size() < 2 * kManyAdditions;
    if ((births.size() < least && !(even && may_be_few)) || brief) return Rise::none;
    const uint32_t middle = births.front() + (end - births.front()) / 2;
    const auto late = static_cast<size_t>(births.end() - std::ranges::lower_bound(births, middle));
    const bool goes_on = quiet <= std::max(kQuietGaps * longest_gap, work / kQuietPart) &&
                         late >= std::max<size_t>(births.size() / kStoppedPart, 1);
    const bool slows = births.size() >= kManyAdditions && kSlowingPart * late < births.size();
    if (goes_on) return slows ? Rise::slowing : Rise::leak;
    return kBriefPart * (births.back() - births.front()) >= work ? Rise::levelled : Rise::none;
  }

  /// Returns true if the floor of the group's live count rises with each third of the run, ends
  /// above all of the first third, and gains at least a quarter of what is kept.
  bool climbs(const Group& group) const {
    constexpr uint32_t kSamples = 12;
    std::array<size_t, kSamples> live{};
    for (uint32_t sample = 0; sample < kSamples; ++sample) {
      const auto at = static_cast<uint32_t>(uint64_t{last_work_} * (sample + 1) / kSamples);
      const auto is_live = [&](uint32_t each) { return born(each) < at && ended(each) >= at; };
      live.at(sample) = static_cast<size_t>(std::ranges::count_if(group.kept, is_live) +
                                            std::ranges::count_if(group.returned, is_live));
    }
    const auto third = [&](size_t part) {
      return std::ranges::minmax(std::span(live).subspan(part * kSamples / 3, kSamples / 3));
    };
    return third(1).min > third(0).min && third(2).min > third(1).min &&
           third(2).max > third(1).max && third(2).min > third(0).max &&
           4 * (third(2).min - third(0).min) >= group.kept.size();
  }

  bool at_an_end(uint32_t request) const {
    return born(request) <= first_work_ || born(request) >= last_work_;
  }

  bool is_regular(const Group& group) const {
    constexpr uint64_t kMostSizeFactor = 8;
    absl::flat_hash_map<uint32_t, uint64_t> added;
    uint64_t smallest = UINT64_MAX;
    uint64_t largest = 0;
    for (const uint32_t request : group.kept) {
      if (at_an_end(request)) continue;
      ++added[born(request)];
      smallest = std::min(smallest, index_.bytes(request));
      largest = std::max(largest, index_.bytes(request));
    }
    const auto as_the_first = [&](const auto& each) {
      return each.second == added.begin()->second;
    };
    return largest / kMostSizeFactor <= smallest && std::ranges::all_of(added, as_the_first);
  }

  /// Detects a cache that was filled at the start, and evicts one entry for each that it adds.
  bool replaces_what_was_loaded(const Group& group) const {
    absl::flat_hash_set<uint32_t> evicting;
    for (const uint32_t request : group.returned) {
      if (born(request) <= first_work_) evicting.insert(ended(request));
    }
    return 3 * evicting.size() >= 2 * births_of(group.kept, kNone).size();
  }

  /// Detects the latest round of a cycle, such as one more reply's cache: earlier rounds have gone.
  bool is_one_more_cycle(const Group& group) const {
    const auto first = std::ranges::find_if(
        group.kept, [&](uint32_t request) { return born(request) > first_work_; });
    return first != group.kept.end() && group.returned.size() >= kManyReturns &&
           std::ranges::all_of(group.returned, [&](uint32_t request) {
             return index_.ended(request) < index_.born(*first);
           });
  }

  /// If the group's requests from several repetitions outlive the exit, the exit did not tear the
  /// group down, so its last returns were due anyway.
  Group without_last_returns(Group group) const {
    std::vector<uint32_t> survivors;
    std::vector<uint32_t> others;
    for (const uint32_t request : group.kept)
      (index_.survives(request) ? survivors : others).push_back(request);
    if (births_of(survivors, kNone).size() < kLeastRepetitions) return group;
    std::ranges::copy_if(others, std::back_inserter(group.returned),
                         [&](uint32_t request) { return ended(request) > born(request); });
    return {survivors, std::move(group.returned)};
  }

  void judge(const Group& group, Grouping grouping) {
    const bool tagged = origin(group.kept.front()) != 0;
    if (grouping == Grouping::regular_origin && !(tagged && is_regular(group))) return;
    if (replaces_what_was_loaded(group) || is_one_more_cycle(group)) return;
    // A ring or an evicting cache returns requests at some age, so younger requests prove nothing.
    uint32_t longest_life = 0;
    for (const uint32_t request : group.returned) {
      const uint32_t life = ended(request) - born(request);
      // A loaded request may be returned at any time, so a long life says nothing about the rest.
      if (born(request) > first_work_ || life <= kLongestRing)
        longest_life = std::max(longest_life, life);
    }
    const uint32_t overdue_before =
        longest_life == 0 ? kNone : last_work_ - std::min(last_work_, longest_life);
    const bool same_shape = grouping == Grouping::origin_and_shape;
    Rise rise = rise_of(births_of(group.kept, overdue_before), group,
                        longest_life == 0 ? 0 : longest_life + 1,
                        same_shape && tagged ? kLeastAlikeAdditions : kLeastAdditions,
                        same_shape || (tagged && grouping != Grouping::name));
    // A ring also climbs as it fills, before it has returned much.
    const bool backs_up = group.returned.size() >= kManyReturns && climbs(group);
    if (rise != Rise::leak && backs_up &&
        rise_of(births_of(group.kept, kNone), group, 0, kManyAdditions, false) == Rise::leak) {
      convict(group.kept, Rise::leak);
    } else if (rise != Rise::none) {
      convict(overdue_and_their_like(group, overdue_before), rise);
    }
  }

  /// Most younger requests may still be returned, so only as many count as the rate so far
  /// predicts.
  std::vector<uint32_t> overdue_and_their_like(const Group& group, uint32_t before) const {
    if (before == kNone) return group.kept;
    const auto young = std::ranges::partition_point(
        group.kept, [&](uint32_t request) { return born(request) < before; });
    const uint32_t first = born(group.kept.front());
    const auto more = std::llround(static_cast<double>(young - group.kept.begin()) *
                                   fraction(last_work_ + 1 - before, before - first));
    return {group.kept.begin(), young + std::min<ptrdiff_t>(more, group.kept.end() - young)};
  }

  /// The first repetition also loads, and the last leaves its results, perhaps under the same tag.
  /// In those two, only as many requests count as any other repetition adds, and none much larger.
  void convict(const std::vector<uint32_t>& kept, Rise rise) {
    absl::flat_hash_map<uint32_t, uint64_t> added;
    uint64_t most = 0;
    uint64_t largest = 0;
    for (const uint32_t request : kept) {
      if (at_an_end(request)) continue;
      rises_[request] = rise;
      most = std::max(most, ++added[born(request)]);
      largest = std::max(largest, index_.bytes(request));
    }
    // The walk goes backwards, because a load comes before the work.
    std::for_each(kept.rbegin(), kept.rend(), [&](uint32_t request) {
      if (at_an_end(request) && index_.bytes(request) / 2 <= largest &&
          ++added[born(request)] <= most)
        rises_[request] = rise;
    });
  }

  Pile pile_of(Rise rise) const {
    Pile pile;
    Tally tags;
    Tally stacks;
    for (uint32_t request = 0; request < index_.request_count(); ++request) {
      if (rises_[request] != rise) continue;
      pile.requests.push_back(request);
      pile.add(index_.bytes(request));
      tags.add(index_.tag(request), index_.bytes(request));
      if (index_.tag(request) == 0 && origin(request) != 0)
        stacks.add(origin(request), index_.bytes(request));
    }
    pile.by_tag = tags.ranked();
    pile.by_stack = stacks.ranked();
    std::vector<uint32_t> births;
    for (const uint32_t request : pile.requests) {
      if (births.empty() || births.back() != born(request)) births.push_back(born(request));
    }
    pile.adding = static_cast<uint32_t>(births.size());
    // Each addition stands for the gap after it too.
    if (pile.adding > 1)
      pile.spanned = static_cast<uint32_t>(uint64_t{births.back() - births.front()} * pile.adding /
                                           (pile.adding - 1));
    return pile;
  }

  const TraceIndex& index_;
  Leaks& leaks_;
  const std::vector<Repetitions::One>& all_;
  uint32_t teardown_;
  uint32_t first_work_ = 0;
  /// The last repetition with a request before the teardown.
  uint32_t last_work_ = 0;
  /// Indexed by label.
  std::vector<uint32_t> names_;
  /// Indexed by request.
  std::vector<Rise> rises_;
};

}  // namespace

Leaks find_leaks(const TraceIndex& index, uint64_t warmup) {
  Leaks leaks{find_repetitions(index, warmup)};
  if (index.request_count() == 0) {
    leaks.decided = true;
    return leaks;
  }
  LeakFinder finder(index, leaks);
  const bool enough = leaks.repetitions.count() >= kLeastRepetitions;
  if (enough) finder.find();
  leaks.decided =
      enough ? leaks.leaked.count > 0 || leaks.slowing.count == 0 : finder.keeps_nothing();
  return leaks;
}

}  // namespace vkpool
