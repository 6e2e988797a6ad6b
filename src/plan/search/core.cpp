#include "plan/search/core.h"

#include <algorithm>

#include "plan/search/first_fit.h"
#include "plan/search/pack.h"

namespace vkpool {

void CoreSearch::heat(uint32_t index) {
  const Item& item = part_.items[index];
  const auto fullest =
      std::max_element(part_.loads.begin() + item.first, part_.loads.begin() + item.last);
  hot_sections_.push_back(static_cast<uint32_t>(fullest - part_.loads.begin()));
}

/// First fit wastes up to an eighth, so it would rise too high in these sections.
void CoreSearch::heat_full_sections(Span span, uint64_t goal) {
  for (uint32_t section = span.first; section < span.last; ++section) {
    if (part_.loads[section] > goal - goal / 8) hot_sections_.push_back(section);
  }
}

std::vector<uint32_t> CoreSearch::core() const {
  std::vector<uint32_t> found;
  auto hot = hot_sections_.begin();
  for (uint32_t index = 0; index < part_.items.size(); ++index) {
    while (hot != hot_sections_.end() && *hot < part_.items[index].first) ++hot;
    if (hot == hot_sections_.end()) break;
    if (*hot < part_.items[index].last) found.push_back(index);
  }
  return found;
}

CoreSearch::Span CoreSearch::span_of(const std::vector<uint32_t>& items) const {
  Span span;
  for (const uint32_t index : items)
    span = {std::min(span.first, part_.items[index].first),
            std::max(span.last, part_.items[index].last)};
  return span;
}

/// At the ends of a span, items that move must fit between items that stay, which wastes the most.
CoreSearch::Span CoreSearch::widen_to_lulls(Span span) const {
  const uint32_t reach = (span.last - span.first) / 4;
  const auto emptiest = [&](uint32_t first, uint32_t last) {
    const auto loads = part_.loads.begin();
    return static_cast<uint32_t>(std::min_element(loads + first, loads + last) - loads);
  };
  return {emptiest(span.first - std::min(span.first, reach), span.first + 1),
          emptiest(span.last - 1, std::min(span.last + reach, part_.sections())) + 1};
}

std::vector<uint32_t> CoreSearch::items_in(Span span, Span inner) const {
  std::vector<uint32_t> found;
  for (uint32_t index = 0; index < part_.items.size() && part_.items[index].first < span.last;
       ++index) {
    const Item& item = part_.items[index];
    if (item.last > span.first && (item.last <= inner.first || item.first >= inner.last))
      found.push_back(index);
  }
  return found;
}

void CoreSearch::repair(Offsets& plan, uint64_t goal, uint64_t& bound, Effort& effort) {
  const auto top = [&](const Offsets& offsets) {
    return [&](uint32_t index) { return offsets[index] + part_.items[index].size; };
  };
  effort.spend(plan.size() / 4);
  if (hot_sections_.empty()) {
    uint32_t highest = 0;
    for (uint32_t index = 0; index < plan.size(); ++index)
      highest = top(plan)(index) > top(plan)(highest) ? index : highest;
    if (top(plan)(highest) <= reachable_) {
      reachable_ = 0;
      patience_ *= 2;
    }
    heat(highest);
    if (plan.size() > kMostItemsToLearn) heat_full_sections(span_of(core()), goal);
  }
  std::ranges::sort(hot_sections_);
  const std::vector<uint32_t> members = core();
  if (2 * members.size() > plan.size()) {
    hot_sections_.clear();
    effort.spend(100 * plan.size());
    return;
  }

  std::vector<Buffer> copies;
  copies.reserve(members.size());
  for (const uint32_t index : members) copies.push_back(buffers_[part_.items[index].buffer]);
  for (const uint32_t buffer : part_.pinned_buffers) copies.push_back(buffers_[buffer]);
  // Fitting the rest around a core costs a step or more for each of its items, so less than that
  // for the core itself would save little.
  const uint64_t steps =
      std::max<uint64_t>(1000, plan.size() > kMostItemsToLearn ? 4 * members.size() : 0);
  const uint64_t last_unit = effort.units() + patience_ * steps * Effort::kUnitsPerStep;
  const Packing packed = pack(
      copies, std::max(goal, reachable_), effort,
      [&](uint64_t, uint64_t) { return effort.units() < last_unit; }, part_.paging);
  bound = std::max(bound, packed.bound);
  reachable_ = std::max(reachable_, packed.height);

  // Taken from the bottom up, each item of the core finds a place no higher than it had.
  const Span span =
      plan.size() > kMostItemsToLearn ? widen_to_lulls(span_of(members)) : span_of(members);
  std::vector<uint32_t> moved = items_in(span, {});
  Offsets next = plan;
  for (const uint32_t index : moved) next[index] = ~part_.items[index].size;
  for (size_t place = 0; place < members.size(); ++place)
    next[members[place]] = packed.offsets[place];
  std::ranges::stable_sort(moved, {}, [&](uint32_t index) { return next[index]; });
  if (!fit_around(part_, moved, items_in(span_of(moved), span), next, effort)) return;

  const size_t hot_before = hot_sections_.size();
  for (const uint32_t index : moved) {
    if (top(next)(index) > std::max(goal, reachable_)) heat(index);
  }
  if (hot_sections_.size() == hot_before) hot_sections_.clear();
  const auto height = [&](const Offsets& offsets) {
    return top(offsets)(std::ranges::max(moved, {}, top(offsets)));
  };
  if (height(next) < height(plan)) plan = std::move(next);
}

}  // namespace vkpool
