#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trace/trace.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Which allocators would have got the request that the traced program was refused. Each replays
/// the trace up to that point, and then asks for it, within the memory that the program had.
struct Survival {
  enum class Limit : uint8_t {
    budget,
    /// What the allocator held, plus what the device had free.
    recorded,
    /// Just under what the allocator held plus the request. The program had at most that.
    upper_bound,
    unknown,
  };

  struct Attempt {
    std::string policy;
    bool survives = false;
    bool churns = false;
    uint64_t footprint_bytes = 0;
  };

  Limit limit = Limit::unknown;
  uint64_t limit_bytes = 0;
  /// The device had enough free, so a limit of the program's own refused it.
  bool device_had_room = false;
  /// When it asked.
  uint64_t live_bytes = 0;
  /// The requests that it made afterwards.
  uint64_t later_requests = 0;
  /// Survivors first, and of those the smallest that do not churn. Empty if the limit is unknown or
  /// nothing could fit in it.
  std::vector<Attempt> attempts;
  /// For PyTorch: whether the model of its allocator is refused too, as it must be to be believed.
  std::optional<bool> model_is_refused;
  /// The mildest setting of that model which survives.
  std::optional<std::string> setting;

  bool is_hopeless(uint64_t size) const {
    return limit != Limit::unknown && live_bytes + size > limit_bytes;
  }
};

struct Contender {
  std::string name;
  PolicyFactory factory;
};

/// The trace has a refused request. The `contenders` are tried beside every built-in policy.
Survival try_to_survive(const Trace& trace, std::optional<uint64_t> budget,
                        const std::vector<Contender>& contenders);

}  // namespace vkpool
