#pragma once

#include <optional>
#include <vector>

#include "engine/null_backing.h"
#include "policy/ranges/by_class.h"
#include "policy/ranges/holes.h"

namespace vkpool::vma {

/// Hands out ranges of a fixed span, exact to the unit. It serves virtual blocks, and the blocks of
/// custom pools. A request that fails for lack of host memory changes nothing.
class RangeBlock {
 public:
  /// Sizes are kept in 64ths, because the index works in multiples of 64.
  static constexpr uint64_t kLargest = uint64_t{1} << 54;

  enum class Search : uint8_t { good_fit, lowest_offset, from_the_top };

  struct Piece {
    uint64_t offset = 0;
    uint64_t size = 0;
    void* owner = nullptr;
  };

  /// A linear block places each range after the last one, as a stack, two stacks or a ring. Only
  /// with `wraps` is it ever a ring.
  RangeBlock(uint64_t size, bool linear, bool wraps);
  RangeBlock(const RangeBlock&) = delete;
  RangeBlock& operator=(const RangeBlock&) = delete;

  /// `alignment` is a power of two. Only a linear block can be searched from the top.
  std::optional<RangeId> allocate(uint64_t size, uint64_t alignment, Search search, void* owner);
  void free(RangeId id);
  void free_all();

  Piece piece(RangeId id) const {
    return {holes_[id].offset / kScale, holes_[id].size / kScale, notes_[id].owner};
  }
  void set_owner(RangeId id, void* owner) { notes_[id].owner = owner; }
  /// Returns those in use, by rising offset.
  std::vector<Piece> pieces() const;

  uint64_t size() const { return size_; }
  uint64_t used() const { return used_; }
  uint32_t count() const { return count_; }
  bool is_linear() const { return linear_; }

 private:
  static constexpr uint64_t kScale = ByClass::kGrain;

  /// The links lead through one of a linear block's two stacks, in the order of allocation.
  struct Note {
    void* owner = nullptr;
    RangeId earlier = kNone;
    RangeId later = kNone;
    bool upper = false;
  };

  RangeId first() const { return holes_.block(0).first; }
  RangeId good_fit(uint64_t size, uint64_t alignment) const;
  RangeId lowest_fit(uint64_t size, uint64_t alignment) const;
  RangeId next_in_line(uint64_t size, uint64_t alignment) const;
  RangeId hole_between_stacks() const;
  bool has_wrapped() const;

  NullBacking backing_;
  Holes<ByClass> holes_{backing_};
  std::vector<Note> notes_;
  uint64_t size_;
  uint64_t used_ = 0;
  uint32_t count_ = 0;
  bool linear_;
  bool wraps_;
  RangeId oldest_lower_ = kNone;
  RangeId newest_lower_ = kNone;
  RangeId newest_upper_ = kNone;
};

}  // namespace vkpool::vma
