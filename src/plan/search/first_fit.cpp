#include "plan/search/first_fit.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace vkpool {
namespace {

/// The bytes that are taken, in a tree over the sections. Ranges that touch are joined, so a tight
/// plan has few.
class Taken {
 public:
  using Ranges = absl::btree_map<uint64_t, uint64_t>;

  Taken(uint32_t first, uint32_t last)
      : first_(first),
        leaves_(std::bit_ceil(last - first)),
        throughout_(2 * leaves_),
        sometime_(2 * leaves_) {}

  void add(const Piece& piece, uint64_t offset) {
    visit(piece, 1, first_, first_ + leaves_, [&](size_t node, bool covered) {
      join(sometime_[node], offset + piece.low, offset + piece.high);
      if (covered) join(throughout_[node], offset + piece.low, offset + piece.high);
    });
  }

  /// Calls `use` with sets that together hold all that is taken at some time during the piece.
  template <typename Use>
  void during(const Piece& piece, Use use) const {
    visit(piece, 1, first_, first_ + leaves_,
          [&](size_t node, bool covered) { use(covered ? sometime_[node] : throughout_[node]); });
  }

 private:
  template <typename Visit>
  static void visit(const Piece& piece, size_t node, size_t first, size_t last, const Visit& at) {
    if (last <= piece.first || piece.last <= first) return;
    const bool covered = piece.first <= first && last <= piece.last;
    at(node, covered);
    if (covered) return;
    visit(piece, 2 * node, first, (first + last) / 2, at);
    visit(piece, 2 * node + 1, (first + last) / 2, last, at);
  }

  /// Each range is stored as a map entry from its end to its start.
  static void join(Ranges& ranges, uint64_t low, uint64_t high) {
    auto next = ranges.lower_bound(low);
    if (next != ranges.end() && next->second <= low && high <= next->first) return;
    for (; next != ranges.end() && next->second <= high; next = ranges.erase(next)) {
      low = std::min(low, next->second);
      high = std::max(high, next->first);
    }
    ranges.emplace_hint(next, high, low);
  }

  size_t first_;
  size_t leaves_;
  std::vector<Ranges> throughout_;
  std::vector<Ranges> sometime_;
};

uint64_t lowest_free(const Part& part, const Item& item, std::span<const Piece> pieces,
                     const Taken& taken, Effort& effort) {
  std::vector<std::pair<const Taken::Ranges*, Piece>> obstacles;
  for (const Piece& piece : pieces) {
    taken.during(piece, [&](const Taken::Ranges& ranges) {
      if (!ranges.empty()) obstacles.emplace_back(&ranges, piece);
    });
  }
  uint64_t offset = part.rest(item, 0);
  for (size_t clear = 0, turn = 0; clear < obstacles.size();
       ++clear, turn = (turn + 1) % obstacles.size()) {
    const auto& [ranges, piece] = obstacles[turn];
    effort.spend(2);
    for (auto next = ranges->upper_bound(offset + piece.low);
         next != ranges->end() && next->second < offset + piece.high; ++next) {
      if (next->first <= offset + piece.low) continue;
      offset = part.rest(item, next->first - piece.low);
      clear = 0;
    }
  }
  return offset;
}

}  // namespace

bool fit_around(const Part& part, std::span<const uint32_t> order, std::span<const uint32_t> fixed,
                Offsets& offsets, Effort& effort) {
  if (order.empty()) return true;
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  for (const uint32_t index : order) {
    first = std::min(first, part.items[index].first);
    last = std::max(last, part.items[index].last);
  }
  Taken taken(first, last);
  for (const bool moves : {false, true}) {
    for (const uint32_t index : moves ? order : fixed) {
      if (!effort.spend(50)) return false;
      const Item& item = part.items[index];
      const Piece whole{item.first, item.last, 0, item.size};
      const std::span<const Piece> pieces =
          part.is_plain() ? std::span(&whole, 1) : std::span(part.pieces[index]);
      if (moves) offsets[index] = lowest_free(part, item, pieces, taken, effort);
      for (const Piece& piece : pieces) taken.add(piece, offsets[index]);
    }
  }
  return true;
}

std::optional<Offsets> first_fit(const Part& part, std::vector<uint32_t> order, Effort& effort) {
  Offsets offsets(part.items.size());
  std::vector<uint32_t> pinned;
  for (uint32_t index = 0; index < part.pins.size(); ++index) {
    offsets[index] = part.pins[index].value_or(0);
    if (part.pins[index]) pinned.push_back(index);
  }
  if (!pinned.empty())
    std::erase_if(order, [&](uint32_t index) { return part.pins[index].has_value(); });
  if (!fit_around(part, order, pinned, offsets, effort)) return std::nullopt;
  return offsets;
}

std::vector<uint32_t> largest_first(const Part& part) {
  std::vector<uint32_t> order(part.items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](uint32_t index) { return part.items[index].size; });
  return order;
}

}  // namespace vkpool
