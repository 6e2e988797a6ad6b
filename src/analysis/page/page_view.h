#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/page/outline.h"
#include "core/result.h"
#include "engine/replay_log.h"

namespace vkpool {

/// An event that a page offers to go to.
struct Landmark {
  std::string label;
  uint32_t event = 0;
};

/// A level that a page draws across a policy's memory.
struct Guide {
  std::string label;
  uint64_t bytes = 0;
};

/// What a page can explore of one trace on one device. Once it has all its replays it is packed,
/// and may then outlive the trace.
class PageView {
 public:
  struct Setup {
    /// The number of views that share the page, and so its limit of size.
    size_t views = 1;
    size_t replays = 0;
    /// The command that profiles the same trace, or "" if there is none.
    std::string command;
    /// The page opens at the first of these.
    std::vector<Landmark> landmarks;
    /// The requests that leak, in ascending order.
    std::vector<uint32_t> leaked;
    /// Gives each event's time, for a file of lifetimes.
    std::vector<int64_t> clock;
  };

  struct Replay {
    Result result;
    /// The page opens at the first of these, if the setup has none.
    std::vector<Landmark> landmarks;
    std::vector<Guide> guides;
    /// The first event at which the policy holds its footprint.
    std::optional<uint32_t> peak_event;
    std::string pack;
  };

  PageView(const TraceIndex& index, Setup setup);

  /// Call it once for each place. Calls for different places may overlap.
  void add(size_t place, Replay replay, ReplayLog log);

  const std::string& command() const { return setup_.command; }
  const std::vector<Landmark>& landmarks() const { return setup_.landmarks; }
  /// The request that the program itself was refused, as a landmark.
  const std::optional<Landmark>& refusal() const { return refusal_; }
  const std::string& trace_pack() const { return trace_pack_; }
  const std::vector<Replay>& replays() const { return replays_; }

 private:
  /// Finds an outline whose packs stay within this view's part of the page.
  void fit();

  const TraceIndex& index_;
  Setup setup_;
  std::optional<Landmark> refusal_;
  std::optional<Outline> outline_;
  std::string trace_pack_;
  std::vector<Replay> replays_;
  /// This is empty if the logs would take too much memory to wait for each other.
  std::vector<ReplayLog> logs_;
  std::atomic<size_t> waiting_;
};

}  // namespace vkpool
