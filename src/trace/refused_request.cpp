#include "trace/refused_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "trace/trace.h"

namespace vkpool {
namespace {

/// A pool such as RMM's keeps all that it has handed out.
std::vector<AddressRange> assume_blocks(std::vector<AddressRange> handed_out) {
  constexpr uint64_t kPoolAlignment = 256;
  std::ranges::sort(handed_out, {}, &AddressRange::begin);
  std::vector<AddressRange> blocks;
  for (const AddressRange& range : handed_out) {
    if (blocks.empty() || range.begin - std::min(range.begin, blocks.back().end) >= kPoolAlignment)
      blocks.push_back(range);
    blocks.back().end = std::max(blocks.back().end, range.end);
  }
  return blocks;
}

}  // namespace

HeldMemory survey_blocks(const std::vector<AddressRange>& blocks, std::vector<AddressRange> live) {
  std::ranges::sort(live, {}, &AddressRange::begin);
  HeldMemory held;
  auto next = live.begin();
  // In an expandable segment, a request may reach from one block into the next.
  uint64_t covered = 0;
  for (const AddressRange& block : blocks) {
    covered = std::max(covered, block.begin);
    uint64_t free_bytes = 0;
    std::optional<uint64_t> oldest;
    const auto free_up_to = [&](uint64_t address) {
      const uint64_t hole = address - std::min(address, covered);
      free_bytes += hole;
      held.largest_hole = std::max(held.largest_hole, hole);
    };
    for (; next != live.end() && next->begin < block.end; ++next) {
      if (next->begin < block.begin) continue;
      free_up_to(next->begin);
      covered = std::max(covered, next->end);
      oldest = std::min(next->owner, oldest.value_or(UINT64_MAX));
    }
    free_up_to(block.end);
    held.reserved_bytes += block.end - block.begin;
    held.free_bytes += free_bytes;
    if (oldest && free_bytes > held.pinned_free_bytes) {
      held.pinned_block_bytes = block.end - block.begin;
      held.pinned_free_bytes = free_bytes;
      held.pin = oldest;
    }
  }
  return held;
}

HeldMemory survey_addresses(const Trace& trace, uint32_t step,
                            const std::vector<AddressRange>& blocks) {
  std::vector<AddressRange> requested;
  std::vector<bool> returned(trace.requests.size());
  for (uint32_t each = 0; each < step; ++each) {
    const Event& event = trace.events[each];
    if (event.op == Op::give_back) returned[event.subject] = true;
    if (event.op != Op::alloc) continue;
    const std::string id = trace.id_text(trace.requests[event.subject].id);
    const uint64_t begin = std::strtoull(id.c_str(), nullptr, 16);
    const uint64_t size = std::min(trace.spec_of(event.subject).bytes, UINT64_MAX - begin);
    requested.push_back({begin, begin + size, event.subject});
  }
  const std::vector<AddressRange> known = blocks.empty() ? assume_blocks(requested) : blocks;
  std::erase_if(requested, [&](const AddressRange& range) { return returned[range.owner]; });
  HeldMemory held = survey_blocks(known, std::move(requested));
  held.assumed = blocks.empty();
  return held;
}

std::string to_json_text(const HeldMemory& held) {
  return fmt::format(
      R"({{"reserved":{},"free":{},"largest_hole":{},"pinned_block":{},"pinned_free":{}{}{}}})",
      held.reserved_bytes, held.free_bytes, held.largest_hole, held.pinned_block_bytes,
      held.pinned_free_bytes, held.pin ? fmt::format(R"(,"pin":{})", *held.pin) : "",
      held.assumed ? R"(,"assumed":true)" : "");
}

}  // namespace vkpool
