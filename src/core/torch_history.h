#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace vkpool {

/// What a PyTorch memory snapshot knows of its allocator, beyond the requests. With it, the model
/// of that allocator starts where the real one did, and can be checked against it.
struct TorchHistory {
  struct Segment {
    uint64_t address = 0;
    uint64_t size = 0;
    uint32_t stream = 0;
    /// The first request that follows the segment's allocation.
    uint32_t next_request = 0;
  };

  /// The settings, as PYTORCH_ALLOC_CONF would give them.
  std::string conf;
  /// In the order of the trace. The first `older_segments` were there before the history.
  std::vector<Segment> segments;
  uint32_t older_segments = 0;
  /// The address of each request. The first `older_requests` were live before the history.
  std::vector<uint64_t> addresses;
  uint32_t older_requests = 0;
  /// True if the cache was emptied before the first request.
  bool starts_with_clear = false;
  /// Each private pool, such as a CUDA graph's, has streams of its own. No clear frees its memory.
  std::set<uint32_t> private_streams;

  /// Returns only what holds for any requests of this program.
  TorchHistory settings() const { return {.conf = conf, .private_streams = private_streams}; }
};

/// Past a twentieth, the model's figure for another setting says nothing about the real one.
inline bool is_faithful(uint64_t model_bytes, uint64_t recorded_bytes) {
  return std::max(model_bytes, recorded_bytes) - std::min(model_bytes, recorded_bytes) <=
         recorded_bytes / 20;
}

/// How closely that model reproduces a snapshot.
struct ModelCheck {
  std::string conf;
  /// The requests of the history, and those that the model put at the recorded address.
  uint64_t requests = 0;
  uint64_t matched = 0;
  uint64_t recorded_bytes = 0;
  uint64_t model_bytes = 0;
  /// What the allocator held when the history began.
  uint64_t older_bytes = 0;
  /// Says all this, and where and why the two part.
  std::string text;

  bool matches_peak() const { return model_bytes == recorded_bytes; }
  bool supports_advice() const { return is_faithful(model_bytes, recorded_bytes); }
};

}  // namespace vkpool
