#pragma once

#include <vector>

#include "plan/search/part.h"
#include "plan/search/seeded_random.h"

namespace vkpool {

/// Builds a plain part from the bottom: the lowest flat stretch of the outline takes the item of
/// highest priority that lies inside it. An item's priority is the weight of the sections it spans,
/// and each pass adds weight to those that rose too high, so congested moments get packed first.
class Skyline {
 public:
  explicit Skyline(const Part& part);

  /// Builds one plan. Returns std::nullopt if stopped, unless `must_finish` is set.
  std::optional<Offsets> pass(Effort& effort, bool must_finish);
  /// `goal` is the height that the last pass should have kept to.
  void learn(const Offsets& offsets, uint64_t goal, SeededRandom& random);

 private:
  /// Summarises the unplaced items under one node of a tree over the items, which are sorted by
  /// start.
  struct Node {
    uint32_t best_rank = UINT32_MAX;
    /// The end of the item with that rank.
    uint32_t best_end = UINT32_MAX;
    uint32_t earliest_end = UINT32_MAX;
  };

  void rank_items();
  void update(size_t node);
  /// The best rank among the unplaced items that lie within these sections.
  uint32_t best_within(uint32_t first, uint32_t last) const;

  const Part& part_;
  size_t leaves_;
  std::vector<Node> tree_;
  /// For each section, the first item that starts there or later.
  std::vector<uint32_t> first_item_;
  std::vector<uint32_t> item_by_rank_;
  std::vector<double> weights_;
  uint64_t best_height_ = UINT64_MAX;
  uint64_t passes_without_gain_ = 0;
  uint64_t patience_ = 12;
};

}  // namespace vkpool
