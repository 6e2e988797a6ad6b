#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

// A recorder sees the memory type that a program got. Where that is both device-local and mappable,
// as all memory is on a laptop or a phone, it does not show which of the two the program wanted.

namespace vkpool {

/// The key in `meta` of a trace whose `memory` and `prefer` are the program's own words.
inline constexpr const char* kStatedMemoryKey = "stated_memory";

/// The key in `meta` of a recording that says which memory was never mapped.
inline constexpr const char* kMappingsKey = "sees_mappings";

/// The key in `meta` of a trace that has a recording's memory types, but not its reservations.
inline constexpr const char* kRecordedMemoryKey = "recorded_memory";

/// The values of --assume-memory.
std::vector<std::string> memory_assumptions();
/// Throws an InputError.
std::string parse_memory_assumption(std::string_view text);

/// Returns true for the usage of a buffer that only carries bytes to or from other resources.
bool is_staging(uint64_t buffer_usage);

/// Sets each spec's intent. `never_mapped` is indexed by request, and may be shorter than the
/// trace. `assumption` is a value of --assume-memory, or empty.
void infer_intents(Trace& trace, const std::vector<bool>& never_mapped,
                   const std::string& assumption);

}  // namespace vkpool
