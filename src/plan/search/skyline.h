#pragma once

#include <vector>

#include "plan/search/part.h"
#include "plan/search/seeded_random.h"
#include "plan/search/unplaced.h"

namespace vkpool {

/// Builds a plain part from the bottom: each flat valley of the outline takes the item of
/// highest priority that lies inside it. An item's priority is the weight of the sections it spans,
/// and each pass adds weight to those that rose too high, so congested moments get packed first.
class Skyline {
 public:
  explicit Skyline(const Part& part);

  /// Builds one plan. Returns std::nullopt once `effort` no longer allows work for that purpose.
  std::optional<Offsets> pass(Effort& effort, Purpose purpose);
  /// Gives nearly all the weight to the sections whose load is near the peak. Learning finds those
  /// too, but only a few in each pass.
  void favour_full_sections();
  /// `goal` is the height that the last pass should have kept to.
  void learn(const Offsets& offsets, uint64_t goal, SeededRandom& random);

 private:
  void rank_items();

  const Part& part_;
  Unplaced unplaced_;
  std::vector<double> weights_;
  uint64_t best_height_ = UINT64_MAX;
  uint64_t passes_without_gain_ = 0;
  uint64_t patience_ = 12;
};

}  // namespace vkpool
