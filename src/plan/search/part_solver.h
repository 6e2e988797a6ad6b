#pragma once

#include <array>
#include <memory>
#include <optional>

#include "plan/search/core.h"
#include "plan/search/skyline.h"
#include "plan/search/stacking.h"

namespace vkpool {

/// Keeps the best plan of one part, and shares out the work among the ways to improve it.
class PartSolver {
 public:
  /// The constructor makes a first plan, even if `effort` is stopped.
  PartSolver(std::span<const Buffer> buffers, const Part& part, Effort& effort,
             SeededRandom& random);

  const Offsets& offsets() const { return offsets_; }
  uint64_t height() const { return height_; }
  uint64_t bound() const { return bound_; }

  /// Takes one turn towards `goal`, which must be at least `bound()` and less than `height()`.
  void improve(uint64_t goal);

 private:
  enum Method : uint8_t { kConstruct, kSolid, kCore, kAtGoal, kBelowBest, kMethods };

  /// Returns 0 if the method does not apply now.
  uint64_t share_of(Method method) const;
  void improve_solid(uint64_t goal);
  void keep_solid();
  void construct(uint64_t goal);
  std::vector<uint32_t> shaken_order(uint64_t goal);
  void search_at_goal(uint64_t goal, uint64_t units);
  void search_below_best(uint64_t goal, uint64_t units);
  void search_completely(uint64_t capacity, uint64_t units);
  StackingSearch& stacking();
  void keep(std::optional<Offsets> offsets);

  const Part& part_;
  Effort& effort_;
  SeededRandom& random_;
  /// Once every item is lowered as far as it can go, a plan's height is a multiple of this.
  uint64_t grain_ = 0;
  uint64_t bound_;
  uint64_t height_ = UINT64_MAX;
  Offsets offsets_;
  /// For a part with pins or gaps, the stand-in that the stronger searches can work on.
  Part solid_part_;
  std::unique_ptr<PartSolver> solid_;
  std::optional<Skyline> skyline_;
  CoreSearch core_;
  std::optional<StackingSearch> stacking_;
  std::array<uint64_t, kMethods> turns_{};
  std::array<uint64_t, kMethods> units_{};
};

}  // namespace vkpool
