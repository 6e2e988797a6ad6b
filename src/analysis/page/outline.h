#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/trace_index.h"

namespace vkpool {

/// At each moment, a page knows at least this many of the largest live requests.
inline constexpr uint32_t kCertainRequests = 25;

/// The part of a trace that a page holds. It keeps fewer moments rather than rougher figures, so
/// that every moment which can be picked is exact.
class Outline {
 public:
  /// `room` is about the number of requests to keep. Each of the `landmarks` is an event that stays
  /// a moment. The `clock` gives each event's time, and is empty if time is counted in events.
  Outline(const TraceIndex& index, size_t room, std::vector<uint32_t> landmarks,
          std::span<const int64_t> clock);

  /// Returns true if the page holds every moment and every request.
  bool is_whole() const { return is_whole_; }
  size_t room() const { return room_; }
  /// The events after which the page knows what is live. It is empty if that is all of them.
  const std::vector<uint32_t>& moments() const { return moments_; }
  /// The requests that the page holds singly, in order.
  const std::vector<uint32_t>& kept() const { return kept_; }
  /// The other requests that are live at some moment. The page holds only their sums.
  const std::vector<uint32_t>& summed() const { return summed_; }

  /// The place in `moments` of the first one that is not before the event.
  uint32_t moment_from(uint32_t event) const;
  bool has_clock() const { return !clock_.empty(); }
  /// Also takes the event after the last.
  int64_t time_of(uint32_t event) const;

 private:
  /// The last event that has the same time as this one.
  uint32_t last_at_time_of(uint32_t event) const;
  void choose_moments(const TraceIndex& index, uint32_t stretches,
                      const std::vector<uint32_t>& landmarks);
  void keep_what_is_live(const TraceIndex& index);
  void keep_the_largest(const TraceIndex& index);

  size_t room_;
  std::span<const int64_t> clock_;
  bool is_whole_;
  std::vector<uint32_t> moments_;
  std::vector<uint32_t> kept_;
  std::vector<uint32_t> summed_;
};

}  // namespace vkpool
