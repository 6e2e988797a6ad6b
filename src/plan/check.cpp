#include "plan/check.h"

#include <absl/container/btree_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/text.h"

namespace vkpool {
namespace {

/// A buffer holds some bytes of its arena for a while.
struct Hold {
  int64_t from = 0;
  int64_t until = 0;
  uint32_t buffer = 0;
  uint32_t arena = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
};

void add_holds(const Buffer& buffer, uint32_t number, uint64_t offset, std::vector<Hold>& holds) {
  const auto hold = [&](int64_t from, int64_t to, uint64_t low, uint64_t high) {
    if (from < to && low < high)
      holds.push_back({from, to, number, buffer.arena, offset + low, offset + high});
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
  holds.reserve(buffers.size());
  for (uint32_t number = 0; number < buffers.size(); ++number) {
    const Buffer& buffer = buffers[number];
    if (!buffer.offset) continue;
    if (*buffer.offset % buffer.alignment != 0)
      return fmt::format("{} is at offset {}, which is not a multiple of its alignment, {}",
                         describe_buffer(buffer), *buffer.offset, buffer.alignment);
    add_holds(buffer, number, *buffer.offset, holds);
  }
  const auto order = [](const Hold& hold) { return std::tie(hold.from, hold.buffer); };
  if (!std::ranges::is_sorted(holds, {}, order)) std::ranges::sort(holds, {}, order);

  // Keyed by arena and end. Held ranges are disjoint, so only the first to end above a byte can
  // cover that byte. A hold that is over stays until another needs its bytes.
  absl::btree_map<std::pair<uint32_t, uint64_t>, Hold> held;
  for (const Hold& hold : holds) {
    auto next = held.upper_bound({hold.arena, hold.begin});
    for (; next != held.end() && next->second.arena == hold.arena && next->second.begin < hold.end;
         next = held.erase(next)) {
      const Hold& other = next->second;
      if (other.until <= hold.from) continue;
      return fmt::format("{} and {} both hold bytes {} to {} at time {}",
                         describe_buffer(buffers[other.buffer]),
                         describe_buffer(buffers[hold.buffer]), std::max(hold.begin, other.begin),
                         std::min(hold.end, other.end) - 1, hold.from);
    }
    held.emplace_hint(next, std::pair(hold.arena, hold.end), hold);
  }
  return std::nullopt;
}

}  // namespace vkpool
