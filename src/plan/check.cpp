#include "plan/check.h"

#include <absl/container/btree_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/text.h"

namespace vkpool {
namespace {

/// A buffer takes or lets go of some bytes of its arena.
struct Hold {
  int64_t time = 0;
  bool takes = false;
  uint32_t buffer = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
};

void add_holds(const Buffer& buffer, uint32_t number, uint64_t offset, std::vector<Hold>& holds) {
  const auto hold = [&](int64_t from, int64_t to, uint64_t low, uint64_t high) {
    if (from >= to || low >= high) return;
    holds.push_back({from, true, number, offset + low, offset + high});
    holds.push_back({to, false, number, offset + low, offset + high});
  };
  int64_t since = buffer.lower;
  for (const Buffer::Gap& gap : buffer.gaps) {
    hold(since, gap.lower, 0, buffer.size);
    hold(gap.lower, gap.upper, gap.held_from, gap.held_to);
    since = gap.upper;
  }
  hold(since, buffer.upper, 0, buffer.size);
}

}  // namespace

std::string describe_buffer(const Buffer& buffer) {
  return quote(buffer.id) + (buffer.line == 0 ? "" : fmt::format(" (line {})", buffer.line));
}

std::optional<std::string> find_illegal_offset(std::span<const Buffer> buffers) {
  std::vector<Hold> holds;
  holds.reserve(2 * buffers.size());
  for (uint32_t number = 0; number < buffers.size(); ++number) {
    const Buffer& buffer = buffers[number];
    if (!buffer.offset) continue;
    if (*buffer.offset % buffer.alignment != 0)
      return fmt::format("{} is at offset {}, which is not a multiple of its alignment, {}",
                         describe_buffer(buffer), *buffer.offset, buffer.alignment);
    add_holds(buffer, number, *buffer.offset, holds);
  }
  std::ranges::sort(holds, {},
                    [](const Hold& hold) { return std::tie(hold.time, hold.takes, hold.buffer); });

  // Keyed by arena and end. Held ranges are disjoint, so only the first to end above a byte can
  // cover that byte.
  absl::btree_map<std::pair<uint32_t, uint64_t>, const Hold*> held;
  for (const Hold& hold : holds) {
    const uint32_t arena = buffers[hold.buffer].arena;
    if (!hold.takes) {
      held.erase({arena, hold.end});
      continue;
    }
    const auto next = held.upper_bound({arena, hold.begin});
    if (next != held.end() && next->first.first == arena && next->second->begin < hold.end) {
      const Hold& other = *next->second;
      return fmt::format("{} and {} both hold bytes {} to {} at time {}",
                         describe_buffer(buffers[other.buffer]),
                         describe_buffer(buffers[hold.buffer]), std::max(hold.begin, other.begin),
                         std::min(hold.end, other.end) - 1, hold.time);
    }
    held.emplace_hint(next, std::pair(arena, hold.end), &hold);
  }
  return std::nullopt;
}

}  // namespace vkpool
