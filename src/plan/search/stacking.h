#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <vector>

#include "plan/search/part.h"
#include "plan/search/seeded_random.h"

namespace vkpool {

/// The complete search for a plain part. In any plan, each item can be lowered until it rests on
/// another or on zero, so it is enough to take the lowest place left, and either put an item there
/// or rule that out. Failures are remembered from one attempt to the next.
class StackingSearch {
 public:
  /// With more items than this, a single descent costs more work than a search can spend.
  static constexpr size_t kMostItems = 3000;

  StackingSearch(const Part& part, Effort& effort, SeededRandom& random);

  /// Makes one attempt of at most `units`, each time with a different order of choices. `capacity`
  /// must not be below the part's bound.
  Answer attempt(uint64_t capacity, uint64_t units);
  /// Works like `attempt`, but releases the slack above the bound only as the plan rises. Otherwise
  /// the search wastes all the slack at the bottom, and then fails at the top.
  bool attempt_paced(uint64_t capacity, uint64_t units);
  /// An attempt that keeps the bottom or the top of `plan`.
  bool rebuild(const Offsets& plan, uint64_t capacity, uint64_t units);
  /// Call this only after a successful attempt.
  Offsets offsets() const;

 private:
  /// The item with the highest rank is tried first.
  using Rank = std::array<double, 3>;

  struct State {
    /// The offset at which the item would rest now, or its actual offset once it is placed.
    uint64_t floor = 0;
    /// True if the item must lie higher, on an item that is not yet placed.
    bool ruled_out = false;
  };

  /// Unplaced items, in order of their start: a stretch of `pending_`.
  struct Group {
    size_t begin = 0;
    size_t end = 0;
  };

  void choose_order();
  void begin(uint64_t capacity, uint64_t units, uint64_t pace);
  /// Splits the group at times that no item spans, and solves each side.
  Answer solve_apart(Group group);
  Answer solve(Group group);
  Answer branch(Group group);
  /// The lowest offset that any item can still take, if the group may yet fit.
  std::optional<uint64_t> lowest_place(Group group);
  uint64_t lowest_support(Group group, uint32_t index, uint64_t place) const;
  bool fits_above_floors();
  bool can_lie_at(uint32_t index, uint64_t place) const {
    return states_[index].floor == place && !states_[index].ruled_out;
  }
  uint32_t tightest_section(Group group, uint64_t place) const;
  uint32_t choose_item(Group group, uint64_t place) const;
  Answer place_item(Group group, uint32_t index);
  uint64_t fingerprint(Group group) const;
  void change(uint32_t index, State state);
  void undo_to(size_t length);

  const Part& part_;
  Effort& effort_;
  SeededRandom& random_;
  std::vector<State> states_;
  std::vector<std::pair<uint32_t, State>> trail_;
  std::vector<uint32_t> pending_;

  /// For each item, the highest load that it spans, as a share of the bound.
  std::vector<double> crowding_;
  std::vector<Rank> ranks_;
  bool steered_ = false;
  /// How often each section was where a branch failed.
  std::vector<double> failures_;
  /// From a group's fingerprint to the largest capacity that it is known not to fit.
  absl::flat_hash_map<uint64_t, uint64_t> hopeless_;

  uint64_t capacity_ = 0;
  /// The share of the room above any height that may not be used.
  double held_back_ = 0;
  /// Salts fingerprints, so that failures of a paced attempt are not mistaken for proofs.
  uint64_t salt_ = 0;
  uint64_t last_unit_ = 0;
  // Scratch, valid from `lowest_place` to `choose_item`.
  std::vector<Piece> by_floor_;
  std::vector<uint64_t> stacked_;
};

}  // namespace vkpool
