#pragma once

#include "engine/replay.h"

namespace vkpool {

inline constexpr const char* kRecordedPolicy = "recorded";

/// What the traced program's own allocator did, from `reserve` and `release`. Nothing is placed,
/// and no device is used. Throws an InputError if the trace has no such events.
Result replay_recorded(const Trace& trace, const DeviceInfo& device, const ReplayOptions& options);

}  // namespace vkpool
