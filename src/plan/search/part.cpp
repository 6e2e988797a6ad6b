#include "plan/search/part.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <tuple>

namespace vkpool {
namespace {

/// Each level costs a pass over the items, and nested lifetimes have as many levels as items.
constexpr int kMostLevels = 4;

struct TimedPiece {
  int64_t lower = 0;
  int64_t upper = 0;
  uint32_t buffer = 0;
  Piece piece;
};

std::vector<TimedPiece> cut_into_pieces(std::span<const Buffer> buffers) {
  std::vector<TimedPiece> pieces;
  pieces.reserve(buffers.size());
  for (uint32_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    int64_t from = buffer.lower;
    const auto hold_until = [&](int64_t to, uint64_t low, uint64_t high) {
      if (from < to && low < high) pieces.push_back({from, to, index, {.low = low, .high = high}});
      from = to;
    };
    for (const Buffer::Gap& gap : buffer.gaps) {
      hold_until(gap.lower, 0, buffer.size);
      hold_until(gap.upper, gap.held_from, gap.held_to);
    }
    hold_until(buffer.upper, 0, buffer.size);
  }
  return pieces;
}

/// A new section begins wherever a piece starts after another has ended.
void number_sections(std::vector<TimedPiece>& pieces) {
  using Change = std::pair<int64_t, size_t>;
  std::vector<Change> starts;
  starts.reserve(pieces.size());
  for (const TimedPiece& piece : pieces) starts.emplace_back(piece.lower, starts.size());
  if (!std::ranges::is_sorted(starts)) std::ranges::sort(starts);
  std::priority_queue<Change, std::vector<Change>, std::greater<>> ends;
  uint32_t section = 0;
  const auto end_until = [&](int64_t time) {
    const size_t before = ends.size();
    for (; !ends.empty() && ends.top().first <= time; ends.pop())
      pieces[ends.top().second].piece.last = section + 1;
    if (ends.size() < before) ++section;
  };
  for (const auto& [time, index] : starts) {
    end_until(time);
    pieces[index].piece.first = section;
    ends.emplace(pieces[index].upper, index);
  }
  end_until(INT64_MAX);
}

void measure(Part& part) {
  // Every offset is a multiple of `grain`, so all but a section's top piece take whole grains.
  uint64_t grain = 0;
  uint32_t sections = 0;
  for (const Item& item : part.items) {
    grain = std::gcd(grain, part.is_plain() && part.obstacles.empty() ? item.alignment : 1);
    sections = std::max(sections, item.last);
  }
  for (const Piece& obstacle : part.obstacles) sections = std::max(sections, obstacle.last);
  part.loads.resize(sections + 1);
  std::vector<uint64_t> padded(sections + 1);
  uint64_t most_padding = 0;
  const auto add = [&](const Piece& piece) {
    const uint64_t bytes = piece.high - piece.low;
    part.loads[piece.first] += bytes;
    part.loads[piece.last] -= bytes;
    padded[piece.first] += round_up(bytes, grain);
    padded[piece.last] -= round_up(bytes, grain);
    most_padding = std::max(most_padding, round_up(bytes, grain) - bytes);
  };
  for (size_t index = 0; index < part.items.size(); ++index) {
    const Item& item = part.items[index];
    if (part.is_plain()) {
      add({item.first, item.last, 0, item.size});
    } else {
      std::ranges::for_each(part.pieces[index], add);
      part.bound = std::max(part.bound, part.pins[index].value_or(0) + item.size);
    }
  }
  for (const Piece& obstacle : part.obstacles) {
    add(obstacle);
    part.bound = std::max(part.bound, obstacle.high);
  }
  std::partial_sum(part.loads.begin(), part.loads.end(), part.loads.begin());
  std::partial_sum(padded.begin(), padded.end(), padded.begin());
  part.loads.pop_back();
  part.bound =
      std::max({part.bound, std::ranges::max(part.loads), std::ranges::max(padded) - most_padding});
}

/// Calls `use` with each run of items that shares no section with the others. They are sorted by
/// start.
template <typename Use>
void for_each_run(std::span<const Item> items, Use use) {
  for (size_t begin = 0, end = 0; begin < items.size(); begin = end) {
    uint32_t reach = items[begin].last;
    for (; end < items.size() && items[end].first < reach; ++end)
      reach = std::max(reach, items[end].last);
    std::vector<Item> run(items.begin() + static_cast<ptrdiff_t>(begin),
                          items.begin() + static_cast<ptrdiff_t>(end));
    for (Item& item : run) {
      item.first -= items[begin].first;
      item.last -= items[begin].first;
    }
    use(std::move(run), items[begin].first);
  }
}

void add_plain_parts(std::vector<Item> items, uint64_t base, int levels, std::vector<Part>& parts) {
  const uint32_t end = std::ranges::max(items, {}, &Item::last).last;
  const uint64_t alignment = std::ranges::max(items, {}, &Item::alignment).alignment;
  const auto lies_under = [&](const Item& item) {
    return item.first == 0 && item.last == end && item.size % alignment == 0;
  };
  const bool nested =
      std::ranges::all_of(items, [&](const Item& item) { return alignment % item.alignment == 0; });
  std::vector<Item> above;
  if (levels > 0 && nested && std::ranges::any_of(items, lies_under)) {
    std::ranges::remove_copy_if(items, std::back_inserter(above), lies_under);
    std::erase_if(items, std::not_fn(lies_under));
    for (Item& item : items) item.last = 1;
  }
  measure(parts.emplace_back(Part{.items = std::move(items), .base = base}));
  base += parts.back().bound;
  for_each_run(above, [&](std::vector<Item> run, uint32_t /*start*/) {
    add_plain_parts(std::move(run), base, levels - 1, parts);
  });
}

}  // namespace

uint64_t Part::height_of(const Offsets& offsets) const {
  uint64_t height = 0;
  for (size_t index = 0; index < items.size(); ++index)
    height = std::max(height, offsets[index] + items[index].size);
  return height;
}

uint64_t Part::rest_among_obstacles(const Item& item, uint64_t floor) const {
  uint64_t offset = round_up(floor, item.alignment);
  for (const Piece& obstacle : obstacles) {
    if (obstacle.low >= offset + item.size) break;
    if (offset < obstacle.high && obstacle.first < item.last && item.first < obstacle.last)
      offset = round_up(obstacle.high, item.alignment);
  }
  const bool straddles = paging.stride != 0 && offset % paging.stride + item.size > paging.usable;
  return straddles ? round_up(offset, paging.stride) : offset;
}

Part make_solid(const Part& part) {
  Part solid;
  for (size_t index = 0; index < part.items.size(); ++index) {
    const std::optional<uint64_t>& pin = part.pins[index];
    if (!pin) {
      solid.items.push_back(part.items[index]);
      continue;
    }
    solid.pinned_buffers.push_back(part.items[index].buffer);
    for (const Piece& piece : part.pieces[index])
      solid.obstacles.push_back({piece.first, piece.last, *pin + piece.low, *pin + piece.high});
  }
  if (solid.items.empty()) return solid;
  constexpr uint64_t kMostPairs = 100'000'000;
  if (solid.items.size() * solid.obstacles.size() > kMostPairs) {
    solid.obstacles = {
        {0, part.sections(), 0, std::ranges::max(solid.obstacles, {}, &Piece::high).high}};
    solid.pinned_buffers.clear();
  }
  std::ranges::stable_sort(solid.obstacles, {}, &Piece::low);
  measure(solid);
  return solid;
}

std::vector<Part> split_into_parts(std::span<const Buffer> buffers, bool layered) {
  std::vector<TimedPiece> pieces = cut_into_pieces(buffers);
  number_sections(pieces);
  std::vector<Item> items;
  items.reserve(buffers.size());
  for (const TimedPiece& timed : pieces) {
    const Buffer& buffer = buffers[timed.buffer];
    if (items.empty() || items.back().buffer != timed.buffer)
      items.push_back({timed.piece.first, 0, buffer.size, buffer.alignment, timed.buffer,
                       static_cast<double>(buffer.upper - buffer.lower)});
    items.back().last = timed.piece.last;
  }
  // The order of the rows must not matter to a search.
  std::ranges::sort(items, {}, [](const Item& item) {
    return std::tie(item.first, item.last, item.size, item.alignment, item.buffer);
  });

  std::vector<Part> parts;
  for_each_run(items, [&](std::vector<Item> run, uint32_t start) {
    if (std::ranges::all_of(run, [&](const Item& item) {
          return buffers[item.buffer].gaps.empty() && !buffers[item.buffer].offset;
        }))
      return add_plain_parts(std::move(run), 0, layered ? kMostLevels : 0, parts);
    Part& part = parts.emplace_back(Part{std::move(run)});
    for (const Item& item : part.items) {
      part.pins.push_back(buffers[item.buffer].offset);
      std::vector<Piece>& own = part.pieces.emplace_back();
      for (auto timed = std::ranges::lower_bound(pieces, item.buffer, {}, &TimedPiece::buffer);
           timed != pieces.end() && timed->buffer == item.buffer; ++timed) {
        own.push_back({timed->piece.first - start, timed->piece.last - start, timed->piece.low,
                       timed->piece.high});
      }
    }
    measure(part);
  });
  return parts;
}

}  // namespace vkpool
