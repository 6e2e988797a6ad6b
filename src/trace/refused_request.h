#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace vkpool {

struct Trace;

/// What a program's own allocator held at one moment.
struct HeldMemory {
  uint64_t reserved_bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t largest_hole = 0;
  /// These two describe the block with the most free bytes among those that hold a live request.
  uint64_t pinned_block_bytes = 0;
  uint64_t pinned_free_bytes = 0;
  /// The oldest owner in that block. In a trace it is a request's number.
  std::optional<uint64_t> pin;
  /// True if the source shows no blocks, so all memory ever handed out is assumed to be still held.
  bool assumed = false;
};

/// A range of addresses. Owners are numbered in order of age.
struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t owner = 0;
};

/// `blocks` must be sorted and must not overlap.
HeldMemory survey_blocks(const std::vector<AddressRange>& blocks, std::vector<AddressRange> live);

/// Surveys a trace whose ids are addresses, just before `step`. If `blocks` is empty, they are
/// assumed.
HeldMemory survey_addresses(const Trace& trace, uint32_t step,
                            const std::vector<AddressRange>& blocks);

/// Writes a JSON object.
std::string to_json_text(const HeldMemory& held);

/// A request that the traced program made and did not get. It is in no figure.
struct RefusedRequest {
  /// How many of the trace's `events` come before it.
  uint32_t step = 0;
  uint64_t size = 0;
  uint32_t stream = 0;
  std::string tag;
  std::string stack;
  /// What the device still had, beside what the allocator held.
  std::optional<uint64_t> device_free_bytes;
  std::optional<HeldMemory> held;
};

}  // namespace vkpool
