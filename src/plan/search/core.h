#pragma once

#include <span>
#include <vector>

#include "plan/search/part.h"

namespace vkpool {

/// With more items than this there is time for only a few turns, so the searches start from where
/// the load is high instead of learning it.
inline constexpr size_t kMostItemsToLearn = 100'000;

/// Repairs the plan of a large plain part where it is highest. It packs only the core, the items
/// that are live at a few crowded moments, and fits those that overlap them in time around it.
/// Whatever then rises too high brings its most crowded moment into the core.
class CoreSearch {
 public:
  CoreSearch(std::span<const Buffer> buffers, const Part& part) : buffers_(buffers), part_(part) {}

  /// Never makes `plan` higher. Raises `bound` if the core alone needs more.
  void repair(Offsets& plan, uint64_t goal, uint64_t& bound, Effort& effort);

 private:
  struct Span {
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;
  };

  void heat(uint32_t index);
  void heat_full_sections(Span span, uint64_t goal);
  std::vector<uint32_t> core() const;
  Span span_of(const std::vector<uint32_t>& items) const;
  Span widen_to_lulls(Span span) const;
  /// The items that overlap `span` but not `inner`.
  std::vector<uint32_t> items_in(Span span, Span inner) const;

  std::span<const Buffer> buffers_;
  const Part& part_;
  std::vector<uint32_t> hot_sections_;
  /// The least height that some core could not be packed under. Going lower elsewhere can wait.
  uint64_t reachable_ = 0;
  uint64_t patience_ = 1;
};

}  // namespace vkpool
