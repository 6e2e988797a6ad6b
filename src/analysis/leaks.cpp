#include "analysis/leaks.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <span>

namespace vkpool {
namespace {

/// So many repetitions that add to a pile need no even spacing to be a pattern.
constexpr size_t kSomeRepetitions = 4;
constexpr size_t kManyRepetitions = 8;

/// How requests are grouped, in turn. What one grouping explains, the next does not see.
enum class Grouping : uint8_t {
  /// By origin, where each repetition adds alike. So a leak of several sizes is seen as one.
  regular_origin,
  origin_and_shape,
  origin,
  name,
};

enum class Rise : uint8_t { none, levelled, leak };

struct Group {
  /// Still live when the last work starts, or made in it and left to the exit. In order.
  std::vector<uint32_t> kept;
  /// The others that outlive their repetition.
  std::vector<uint32_t> returned;
};

class LeakFinder {
 public:
  LeakFinder(const TraceIndex& index, Leaks& leaks)
      : index_(index), leaks_(leaks), all_(leaks.repetitions.all), rises_(index.request_count()) {
    while (first_work_ + 1 < all_.size() && all_[first_work_].prepares) ++first_work_;
    number_lives();
    name_origins();
  }

  void find() {
    for (const Grouping grouping :
         {Grouping::regular_origin, Grouping::origin_and_shape, Grouping::origin, Grouping::name}) {
      for (const auto& [key, group] : group_by(grouping)) judge(group, grouping);
    }
    leaks_.leaked = pile_of(Rise::leak);
    leaks_.levelled = pile_of(Rise::levelled);
  }

  /// Then nothing can be piling up, however short the trace.
  bool keeps_nothing() const {
    const uint32_t last = index_.request_count() - 1;
    for (uint32_t request = 0; request < last; ++request) {
      if (index_.ended(request) > index_.born(last)) return false;
    }
    return !index_.survives(last);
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
      if (event.op == Op::alloc) leaks_.lives[event.subject].first = last_work_ = current;
      if (event.op == Op::give_back) leaks_.lives[event.subject].second = current;
    }
  }

  /// A program may number its names, or give each resource a new one. Those make one origin each.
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
    if (born(request) < last_work_) return ended(request) >= last_work_;
    return index_.ended(request) > index_.born(index_.request_count() - 1);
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
      if (ended(request) == born(request) || is_kept(request)) continue;
      if (const auto group = groups.find(key_of(request, grouping)); group != groups.end())
        group->second.returned.push_back(request);
    }
    return groups;
  }

  /// Each once, in order.
  std::vector<uint32_t> births_of(const std::vector<uint32_t>& requests, uint32_t before) const {
    std::vector<uint32_t> births;
    for (const uint32_t request : requests) {
      if (born(request) < before && (births.empty() || births.back() != born(request)))
        births.push_back(born(request));
    }
    return births;
  }

  /// Where the work that makes these ends: training may leak, though the evaluation after it does
  /// not. Work that keeps most of what it asks for is loading.
  uint32_t end_of_work(const std::vector<uint32_t>& births, const Group& group) const {
    const Repetitions::One& last = all_[births.back()];
    auto end = static_cast<uint32_t>(all_.size());
    while (all_[end - 1].kind != last.kind) --end;
    const auto asked = std::ranges::partition_point(
                           leaks_.lives, [&](const auto& life) { return life.first < end; }) -
                       leaks_.lives.begin();
    const bool loads = last.prepares || 2 * group.kept.size() > static_cast<size_t>(asked);
    return loads ? static_cast<uint32_t>(all_.size()) : end;
  }

  /// `unseen` repetitions at the end are too recent to show whether they add to it. It takes
  /// `least` births, or three that are evenly spaced if they `may_be_few`.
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
    if ((births.size() < least && !(even && may_be_few)) || 4 * span < work) return Rise::none;
    const uint32_t middle = births.front() + (end - births.front()) / 2;
    const auto late = static_cast<size_t>(births.end() - std::ranges::lower_bound(births, middle));
    const bool goes_on = quiet <= std::max(3 * longest_gap, work / 16) &&
                         late >= std::max<size_t>(births.size() / 6, 1);
    if (goes_on) return Rise::leak;
    return 4 * (births.back() - births.front()) >= work ? Rise::levelled : Rise::none;
  }

  /// Whether its count is higher all through each third of the run than in the one before.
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

  /// As a cache does that was filled at the start: one goes for each that comes.
  bool replaces_what_was_loaded(const Group& group) const {
    absl::flat_hash_set<uint32_t> evicting;
    for (const uint32_t request : group.returned) {
      if (born(request) <= first_work_) evicting.insert(ended(request));
    }
    return 3 * evicting.size() >= 2 * births_of(group.kept, kNone).size();
  }

  void judge(const Group& group, Grouping grouping) {
    const bool tagged = origin(group.kept.front()) != 0;
    if (grouping == Grouping::regular_origin && !(tagged && is_regular(group))) return;
    if (replaces_what_was_loaded(group)) return;
    // A ring, or a cache that evicts, returns its requests at some age. Younger ones prove nothing.
    uint32_t longest_life = 0;
    for (const uint32_t request : group.returned) {
      if (born(request) > first_work_ || all_.size() <= kManyRepetitions)
        longest_life = std::max(longest_life, ended(request) - born(request));
    }
    const uint32_t overdue_before =
        longest_life == 0 ? kNone : last_work_ - std::min(last_work_, longest_life);
    const bool same_shape = grouping == Grouping::origin_and_shape;
    Rise rise = rise_of(births_of(group.kept, overdue_before), group,
                        longest_life == 0 ? 0 : longest_life + 1,
                        same_shape && tagged ? kSomeRepetitions : kSomeRepetitions + 2,
                        same_shape || (tagged && grouping != Grouping::name));
    if (rise != Rise::leak && longest_life > 0 && climbs(group) &&
        rise_of(births_of(group.kept, kNone), group, 0, kManyRepetitions, false) == Rise::leak)
      rise = Rise::leak;
    if (rise != Rise::none) convict(group, rise);
  }

  /// The first repetition also loads, and the last leaves its results, perhaps under the same tag.
  /// There, only as many are counted as any other adds, and none much larger.
  void convict(const Group& group, Rise rise) {
    absl::flat_hash_map<uint32_t, uint64_t> added;
    uint64_t most = 0;
    uint64_t largest = 0;
    for (const uint32_t request : group.kept) {
      if (at_an_end(request)) continue;
      rises_[request] = rise;
      most = std::max(most, ++added[born(request)]);
      largest = std::max(largest, index_.bytes(request));
    }
    // From the last, because a load comes before the work.
    std::for_each(group.kept.rbegin(), group.kept.rend(), [&](uint32_t request) {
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
    const std::vector<uint32_t> births = births_of(pile.requests, kNone);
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
  uint32_t first_work_ = 0;
  /// The last repetition with a request. A teardown may start in it.
  uint32_t last_work_ = 0;
  /// By label.
  std::vector<uint32_t> names_;
  /// By request.
  std::vector<Rise> rises_;
};

}  // namespace

Leaks find_leaks(const TraceIndex& index) {
  Leaks leaks{find_repetitions(index)};
  if (index.request_count() == 0) {
    leaks.decided = true;
    return leaks;
  }
  LeakFinder finder(index, leaks);
  const bool enough = leaks.repetitions.count() >= kLeastRepetitions;
  if (enough) finder.find();
  leaks.decided = enough || finder.keeps_nothing();
  return leaks;
}

}  // namespace vkpool
