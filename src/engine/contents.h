#pragma once

#include <cstdint>
#include <optional>

#include "core/result.h"
#include "trace/trace.h"
#include "vkpool/device.h"

namespace vkpool {

/// Returns zeros, unless the spec asks for ones.
inline Pattern pattern_for(const RequestSpec& spec) {
  return spec.fill == Fill::ones ? Pattern{Pattern::Kind::ones, repeated_one(spec.dtype)}
                                 : Pattern{};
}

/// Decides what each request's bytes must hold, and has the device write and check that.
class Contents {
 public:
  /// Bytes that were not as written. Checks run in batches, so this is found some events later.
  struct Damage {
    uint32_t event = 0;
    uint32_t request = 0;
    Failure failure;
  };

  Contents(Device& device, const Trace& trace, bool zero_all, bool verify)
      : device_(device), trace_(trace), zero_all_(zero_all), verify_(verify) {}

  std::optional<Failure> hand_out(ResourceId handle, uint32_t request, uint32_t event);
  std::optional<Failure> take_back(ResourceId handle, uint32_t request, uint32_t event);

  std::optional<Damage> damage() const;
  const ContentCounts& counts() const { return counts_; }

 private:
  std::optional<Failure> fill(ResourceId handle, uint32_t request, uint32_t event);

  Device& device_;
  const Trace& trace_;
  bool zero_all_;
  bool verify_;
  ContentCounts counts_;
};

}  // namespace vkpool
