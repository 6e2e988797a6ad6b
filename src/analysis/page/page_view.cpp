#include "analysis/page/page_view.h"

#include <algorithm>

#include "analysis/page/pack.h"

namespace vkpool {
namespace {

/// With its text and its script, a page then stays under 10 MB.
constexpr size_t kMostPackBytes = 7'500'000;
/// A browser reads this many requests and placements in about a second.
constexpr size_t kMostItems = 2'500'000;
constexpr size_t kMostRequests = 1'000'000;
/// Logs of this many placements take about 320 MB.
constexpr size_t kMostWaitingPlacements = 20'000'000;
/// What a placement that never repeats takes in a pack, with its share of the blocks.
constexpr size_t kBytesForUnseenPlacement = 10;

std::optional<uint32_t> event_of_footprint(const Trace& trace, const ReplayLog& log) {
  std::optional<uint32_t> step;
  uint64_t reserved = 0;
  uint64_t highest = 0;
  for (const ReplayLog::Change& change : log.changes) {
    reserved = change.acquired ? reserved + change.size : reserved - change.size;
    if (reserved > highest) step = change.step;
    highest = std::max(highest, reserved);
  }
  return step ? std::optional(trace.events[*step].index) : std::nullopt;
}

}  // namespace

PageView::PageView(const TraceIndex& index, Setup setup)
    : index_(index), setup_(std::move(setup)), replays_(setup_.replays), waiting_(setup_.replays) {
  const Trace& trace = index.trace();
  if (trace.refused) {
    const uint32_t step = trace.refused->step;
    refusal_ = {"Refused request", step == 0 ? 0 : trace.events[step - 1].index};
  }
  if (setup_.replays * index.request_count() <= kMostWaitingPlacements)
    logs_.resize(setup_.replays);
  if (logs_.empty()) fit();
}

void PageView::add(size_t place, Replay replay, ReplayLog log) {
  replay.peak_event = event_of_footprint(index_.trace(), log);
  if (logs_.empty()) replay.pack = pack_replay(index_, outline_.value(), replay.result, log);
  replays_[place] = std::move(replay);
  if (!logs_.empty()) logs_[place] = std::move(log);
  if (--waiting_ > 0) return;
  if (!logs_.empty()) fit();
  logs_ = {};
  outline_.reset();
}

void PageView::fit() {
  std::vector<uint32_t> events;
  for (const Landmark& landmark : setup_.landmarks) events.push_back(landmark.event);
  if (refusal_) events.push_back(refusal_->event);
  for (const Replay& replay : replays_) {
    for (const Landmark& landmark : replay.landmarks) events.push_back(landmark.event);
    if (replay.peak_event) events.push_back(*replay.peak_event);
    if (replay.result.failure) events.push_back(replay.result.failed_event);
  }

  const size_t most_bytes = kMostPackBytes / setup_.views;
  size_t room = std::min(kMostRequests, kMostItems / setup_.views / (setup_.replays + 1));
  while (true) {
    const Outline& outline = outline_.emplace(index_, room, events, setup_.clock);
    trace_pack_ = pack_trace(index_, outline, setup_.leaked);
    size_t bytes = trace_pack_.size() + (setup_.replays - logs_.size()) * outline.kept().size() *
                                            kBytesForUnseenPlacement;
    for (size_t place = 0; place < logs_.size(); ++place) {
      Replay& replay = replays_[place];
      replay.pack = pack_replay(index_, outline, replay.result, logs_[place]);
      bytes += replay.pack.size();
    }
    if (bytes <= most_bytes || room <= kCertainRequests) return;
    if (outline.summed().empty()) room = std::min(room, outline.kept().size());
    room = room * most_bytes / bytes * 7 / 8;
  }
}

}  // namespace vkpool
