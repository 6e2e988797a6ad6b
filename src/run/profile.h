#pragma once

#include "run/options.h"
#include "verdict/profile.h"

namespace vkpool {

struct ProfileRequest {
  /// The profile also shows the moment after this event.
  std::optional<uint64_t> at;
  /// The number of rows in each ranking.
  std::optional<uint64_t> top;
  /// If true, text output shows every table.
  bool full = false;
  bool without_suggestions = false;
};

ProfileReport run_profile(const RunOptions& options, const ProfileRequest& request,
                          Observer& observer);

}  // namespace vkpool
