#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace vkpool {

inline constexpr const char* kNoTag = "(no tag)";

/// Look-ups over a trace that a replay does not need and every analysis does. Times are event
/// indices, as in the file.
class TraceIndex {
 public:
  explicit TraceIndex(const Trace& trace);

  const Trace& trace() const { return trace_; }
  uint32_t request_count() const { return static_cast<uint32_t>(lives_.size()); }

  uint32_t born(uint32_t request) const { return lives_[request].born; }
  bool survives(uint32_t request) const { return lives_[request].returned == kNone; }
  /// The event of its return, or the end of the trace.
  uint32_t ended(uint32_t request) const {
    return std::min(lives_[request].returned, trace_.event_count);
  }
  uint64_t bytes(uint32_t request) const { return trace_.spec_of(request).bytes; }
  uint32_t tag(uint32_t request) const { return trace_.requests[request].tag; }
  /// Equal for requests of one shape, dtype and size, or of one image description.
  uint32_t shape(uint32_t request) const { return shape_by_spec_[trace_.requests[request].spec]; }
  uint32_t shape_count() const { return static_cast<uint32_t>(spec_by_shape_.size()); }

  /// The number of requests that have been made by the end of this event.
  uint32_t requests_by(uint32_t event) const;
  uint32_t phase_at(uint32_t event) const;
  uint32_t phase_count() const { return static_cast<uint32_t>(trace_.phases.size()); }

  uint64_t peak_bytes() const { return peak_bytes_; }
  /// The first event at which `peak_bytes` are live.
  std::optional<uint32_t> peak_event() const { return peak_event_; }

  std::string tag_name(uint32_t tag) const;
  std::string shape_name(uint32_t shape) const;
  std::string phase_name(uint32_t phase) const;

 private:
  struct Life {
    uint32_t born = 0;
    uint32_t returned = kNone;
  };

  const Trace& trace_;
  std::vector<Life> lives_;
  std::vector<uint32_t> shape_by_spec_;
  std::vector<uint32_t> spec_by_shape_;
  uint64_t peak_bytes_ = 0;
  std::optional<uint32_t> peak_event_;
};

}  // namespace vkpool
