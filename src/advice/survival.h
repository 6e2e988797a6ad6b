#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/trace.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Says which allocators could have served the request that the traced program was refused. Each
/// replays the trace up to that request, within the memory that the program had.
struct Survival {
  enum class Limit : uint8_t {
    budget,
    /// The limit is what the allocator held, plus what the device had free.
    recorded,
    /// The limit is just under what the allocator held plus the request. The program had no more.
    upper_bound,
    unknown,
  };

  struct Attempt {
    std::string policy;
    bool survives = false;
    bool churns = false;
    uint64_t footprint_bytes = 0;
    bool uses_sparse = false;
  };

  Limit limit = Limit::unknown;
  uint64_t limit_bytes = 0;
  /// True if the device had enough free memory, so the program's own limit refused the request.
  bool device_had_room = false;
  /// The bytes that were live when the request was refused.
  uint64_t live_bytes = 0;
  /// The number of requests that the program made after the refusal.
  uint64_t later_requests = 0;
  /// Survivors come first, led by the smallest that do not churn. The list is empty if the limit is
  /// unknown or no policy could fit in it.
  std::vector<Attempt> attempts;
  /// For PyTorch, says whether the model of its allocator is refused too, as a faithful model is.
  std::optional<bool> model_is_refused;
  /// The mildest setting with which that model survives, and one without expandable segments if
  /// that differs.
  std::optional<std::string> setting;
  std::optional<std::string> other_setting;

  bool is_hopeless(uint64_t size) const {
    return limit != Limit::unknown && live_bytes + size > limit_bytes;
  }
};

struct Contender {
  std::string name;
  PolicyFactory factory;
};

// These take a trace that has a refused request.

/// Fills in everything but the attempts and the settings.
Survival situation_of(const Trace& trace, std::optional<uint64_t> budget);
/// Returns the events before the refused request, and then that request.
Trace up_to_refusal(const Trace& trace);
/// The `contenders` are tried beside every built-in policy.
Survival try_to_survive(const Trace& trace, std::optional<uint64_t> budget,
                        const std::vector<Contender>& contenders);

}  // namespace vkpool
