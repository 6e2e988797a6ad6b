#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/problem.h"
#include "plan/search/effort.h"

namespace vkpool {

/// Works for any alignment, not just powers of two.
inline uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (multiple & (multiple - 1)) == 0 ? (value + multiple - 1) & ~(multiple - 1)
                                          : (value + multiple - 1) / multiple * multiple;
}

/// Several arenas as one: a buffer lies within the first `usable` bytes from a multiple of
/// `stride`, which is a multiple of every alignment. A stride of 0 is no paging.
struct Paging {
  uint64_t stride = 0;
  uint64_t usable = 0;
};

/// Bytes `low` to `high` of an item, held over the sections from `first` up to `last`.
struct Piece {
  uint32_t first = 0;
  uint32_t last = 0;
  uint64_t low = 0;
  uint64_t high = 0;
};

/// A buffer as the searches see it.
struct Item {
  uint32_t first = 0;
  uint32_t last = 0;
  uint64_t size = 0;
  uint64_t alignment = 1;
  /// The item's index among the problem's buffers.
  uint32_t buffer = 0;
  /// The item's lifetime in the problem's own time units.
  double duration = 0;
};

/// Buffers that share no moment with any other part's. Time is counted in sections: one for each
/// largest set of pieces that are held at once.
struct Part {
  std::vector<Item> items;
  /// The bytes held in each section.
  std::vector<uint64_t> loads;
  /// The part's offsets and heights count from here. Buffers that outlive the part lie below.
  uint64_t base = 0;
  /// A lower bound on the height of any plan for this part.
  uint64_t bound = 0;

  /// These two are indexed by item, and are empty if the part has neither pins nor gaps.
  std::vector<std::vector<Piece>> pieces;
  std::vector<std::optional<uint64_t>> pins;

  /// What pinned buffers hold, for a plain part that stands in for one with pins. Their `low` and
  /// `high` are offsets, and they are sorted by `low`.
  std::vector<Piece> obstacles;
  std::vector<uint32_t> pinned_buffers;
  Paging paging;

  /// Returns the lowest offset from `floor` on that alignment, obstacles and paging allow the item.
  uint64_t rest(const Item& item, uint64_t floor) const {
    return obstacles.empty() && paging.stride == 0 ? round_up(floor, item.alignment)
                                                   : rest_among_obstacles(item, floor);
  }
  uint64_t rest_among_obstacles(const Item& item, uint64_t floor) const;
  bool is_plain() const { return pieces.empty(); }
  uint32_t sections() const { return static_cast<uint32_t>(loads.size()); }
  uint64_t height_of(const Offsets& offsets) const;
};

/// Buffers that never hold a byte are in no part. A buffer that lives as long as all those around
/// it can lie under them. With `layered`, such buffers get their own part, so the rest may split
/// further.
std::vector<Part> split_into_parts(std::span<const Buffer> buffers, bool layered = true);

/// The unpinned items as if they had no gaps, with the pins as obstacles. If there are so many pins
/// that this would be slow, one obstacle covers them all.
Part make_solid(const Part& part);

/// What a complete search says of one capacity.
enum class Answer : uint8_t { fits, impossible, unknown };

}  // namespace vkpool
