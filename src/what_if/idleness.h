#pragma once

#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "analysis/trace_profile.h"
#include "what_if/usage.h"

namespace vkpool {

/// Says of a request that is live at the peak whether its owner could do without it there.
class Idleness {
 public:
  /// The trace has a peak.
  Idleness(const TraceIndex& index, const Usage& usage, const TraceProfile& profile);

  /// Whether every use comes before the peak.
  bool is_spent(uint32_t request) const {
    return usage_.is_used(request) && usage_.last(request)->last_event < peak_event_;
  }
  /// For a spent request: whether the trace shows that the program has no further need of it.
  bool is_done_with(uint32_t request) const;
  /// If so, only the trace's end shows that, and a longer run may prove it wrong.
  bool lasts_to_the_end(uint32_t request) const;
  /// For a spent request: whether a statement could be put between its last use and the peak.
  bool could_be_freed(uint32_t request) const;
  /// Whether it is first used after the peak, and could be made after it too.
  bool could_be_made_later(uint32_t request) const;

  /// Returns the frame of that last use in the function that holds the request, or "".
  std::string_view frame_of_last_use(uint32_t request) const;

 private:
  using Frames = std::vector<std::string_view>;

  /// The outermost frame comes first.
  Frames frames_of(uint32_t request) const;
  /// Uses have no stacks, so that of the newest request stands for the program's place.
  Frames frames_at(uint32_t event) const { return frames_of(index_.requests_by(event) - 1); }
  /// Returns how many of the frames at its last use lead to the function that holds the request.
  size_t depth_of_holder(uint32_t request) const;
  bool has_moved_on(uint32_t event, size_t depth) const;
  bool is_cast_of_weights(uint32_t request) const;

  const TraceIndex& index_;
  const Trace& trace_;
  const Usage& usage_;
  const Leaks& leaks_;
  uint32_t peak_event_;
  /// The survivors that are live only because the trace ends.
  absl::flat_hash_set<uint32_t> in_flight_;
};

}  // namespace vkpool
