#pragma once

#include <fmt/format.h>

#include "core/units.h"
#include "support/profiled.h"

namespace vkpool::test {

/// What a policy did, in units of `unit` bytes: "+16" takes a block, "-16" gives one back, "1@4" is
/// a request at offset 4 of the second block made, and "!" is a failure.
inline std::string actions(std::string_view script, std::string_view policy, uint64_t unit = 1,
                           const ReplayOptions& options = {},
                           const DeviceInfo& device = ideal_device_info()) {
  const Profiled run(script.starts_with('{') ? std::string(script) : events(script), policy,
                     options, device);
  std::string text;
  std::map<BlockId, int> numbers;
  int made = 0;
  run.log.walk(run.trace, [&](const Event& event, const ReplayLog::Changes& changes) {
    for (const ReplayLog::Change& change : changes) {
      if (change.acquired) numbers[change.block] = made++;
      text += fmt::format("{}{} ", change.acquired ? '+' : '-', fraction(change.size, unit));
    }
    if (event.op != Op::alloc) return;
    if (!run.log.served(event.subject)) {
      text += "! ";
      return;
    }
    const ReplayLog::Placed& placed = run.log.placements[event.subject];
    text += fmt::format("{}@{} ", numbers[placed.block], fraction(placed.offset, unit));
  });
  return text.substr(0, text.size() - 1);
}

}  // namespace vkpool::test
