#pragma once

#include <algorithm>
#include <cstdint>

#include "core/units.h"

namespace vkpool {

/// Says when to clear for a program that never does. Such a program expects what it frees to go
/// back to the device, as it does under VMA, which keeps at most one empty block of 256 MB.
class IdleWatch {
 public:
  bool is_due_after_return(uint64_t idle) {
    kept_ = std::min(kept_, idle);
    least_ = std::min(least_, idle);
    return idle - kept_ > kMostIdleBytes;
  }

  /// Less than that goes too, once no frame has needed it for a while, or if memory is short.
  bool is_due_after_phase(uint64_t idle, uint64_t reserved, bool is_over_budget) {
    if (is_over_budget && idle > kept_) return true;
    if (++phases_ < kPhasesPerLook) return false;
    const uint64_t unneeded = std::min(least_, idle);
    phases_ = 0;
    least_ = idle;
    return unneeded > kept_ + std::max(kLeastIdleBytes, reserved / kShareOfReserved);
  }

  void note_request(uint64_t idle) { least_ = std::min(least_, idle); }
  /// Some policies keep what they hold, and are not asked again for that.
  void note_clear(uint64_t idle) { kept_ = least_ = idle; }

 private:
  static constexpr uint64_t kMostIdleBytes = 256 * kMB;
  static constexpr uint64_t kLeastIdleBytes = 16 * kMB;
  static constexpr uint64_t kShareOfReserved = 16;
  static constexpr uint32_t kPhasesPerLook = 64;

  uint64_t kept_ = 0;
  /// The least that has been idle since the last look.
  uint64_t least_ = 0;
  uint32_t phases_ = 0;
};

}  // namespace vkpool
