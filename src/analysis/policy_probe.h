#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>

#include "vkpool/policy.h"

namespace vkpool {

/// Learns a policy's habits by trying it on a few requests in a pool of its own. So the
/// explanations need no list of policies, and hold for plugins too.
class PolicyProbe {
 public:
  explicit PolicyProbe(PolicyFactory policy);

  /// True if the policy reuses memory only for the same key, so other keys' idle blocks are
  /// useless.
  bool is_keyed() const { return keyed_; }
  /// True if the policy reuses memory only on the same stream.
  bool separates_streams() const { return separates_streams_; }
  /// Returns the bytes after such a request that the policy gives to no other request.
  uint64_t rounding_of(const Request& request);

 private:
  uint64_t measure_rounding(const Request& request) const;

  PolicyFactory policy_;
  bool keyed_ = false;
  bool separates_streams_ = false;
  /// Keyed by size and alignment.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint64_t> roundings_;
};

}  // namespace vkpool
