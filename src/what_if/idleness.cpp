#include "what_if/idleness.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "core/text.h"
#include "what_if/family.h"

namespace vkpool {
namespace {

/// A program has fewer frames in flight than this.
constexpr uint32_t kMostPhasesInFlight = 4;

/// Whether two frames are in one function, and the first is further down in it.
bool is_further_down(std::string_view frame, std::string_view other) {
  const size_t colon = frame.rfind(':');
  if (colon == std::string_view::npos || !other.starts_with(frame.substr(0, colon + 1)))
    return false;
  const auto line_of = [&](std::string_view text) {
    remove_suffix(text, ")");
    uint32_t line = 0;
    return absl::SimpleAtoi(std::string(text.substr(colon + 1)), &line) ? line : 0;
  };
  return line_of(frame) > line_of(other);
}

}  // namespace

Idleness::Idleness(const TraceIndex& index, const Usage& usage, const TraceProfile& profile)
    : index_(index),
      trace_(index.trace()),
      usage_(usage),
      leaks_(profile.leaks),
      peak_event_(profile.peak.value().event) {
  for (const Survivor& survivor : profile.survivors.requests) {
    if (survivor.fate == Fate::in_flight) in_flight_.insert(survivor.request);
  }
}

bool Idleness::lasts_to_the_end(uint32_t request) const {
  if (index_.survives(request)) return !in_flight_.contains(request);
  // What is older than the last two repetitions, and goes in the last, goes with the teardown.
  const std::vector<Repetitions::One>& all = leaks_.repetitions.all;
  return all.size() >= kLeastRepetitions && index_.ended(request) >= all.back().first_event &&
         index_.born(request) < all[all.size() - 2].first_event;
}

bool Idleness::is_done_with(uint32_t request) const {
  if (is_resident(trace_, request)) return false;
  if (!lasts_to_the_end(request) || leaks_.leaked.holds(request)) return true;
  // A validation set is idle for long too, but not for much longer than it has been before.
  const std::vector<Repetitions::One>& all = leaks_.repetitions.all;
  const uint32_t last_use = usage_.last(request)->last_event;
  return all.size() >= kLeastRepetitions && last_use < all[all.size() - 2].first_event &&
         (trace_.event_count - last_use) / 2 > usage_.longest_pause(request);
}

Idleness::Frames Idleness::frames_of(uint32_t request) const {
  Frames frames = split(trace_.labels[trace_.requests[request].stack], "\n");
  std::ranges::reverse(frames);
  return frames;
}

size_t Idleness::depth_of_holder(uint32_t request) const {
  const Frames made = frames_of(request);
  const Frames used = frames_at(usage_.last(request)->last_event);
  const auto [in_made, in_used] = std::ranges::mismatch(made, used);
  const auto shared = static_cast<size_t>(in_made - made.begin());
  if (in_made == made.end() || in_used == used.end()) return shared;
  // A use further up in the function that made it is a later call, which got it as an argument.
  return shared > 0 && is_further_down(*in_made, *in_used) ? shared : shared + 1;
}

bool Idleness::has_moved_on(uint32_t event, size_t depth) const {
  Frames then = frames_at(event);
  Frames now = frames_at(peak_event_);
  if (then.empty() || now.empty() || index_.phase_at(event) != index_.phase_at(peak_event_))
    return true;
  then.resize(std::min(then.size(), std::max<size_t>(depth, 1)));
  now.resize(std::min(now.size(), std::max<size_t>(depth, 1)));
  return then != now;
}

bool Idleness::is_cast_of_weights(uint32_t request) const {
  if (trace_.labels[index_.tag(request)] != "aten::_to_copy") return false;
  return is_resident(trace_, trace_.uses[usage_.first(request)->first_use].request);
}

bool Idleness::could_be_freed(uint32_t request) const {
  const uint32_t last_use = usage_.last(request)->last_event;
  if (trace_.runtime() == Runtime::pytorch) {
    // Autocast keeps its casts of the weights until its region ends.
    if (is_cast_of_weights(request)) return false;
  } else if (!index_.survives(request)) {
    // A return just a few phases later waits for the device to run what was only recorded.
    const uint32_t waited = index_.phase_at(index_.ended(request)) - index_.phase_at(last_use);
    if (waited > 0 && waited <= kMostPhasesInFlight) return false;
  }
  return has_moved_on(last_use, depth_of_holder(request));
}

bool Idleness::could_be_made_later(uint32_t request) const {
  const Operation* first = usage_.first(request);
  if (first == nullptr || first->first_event <= peak_event_ || is_resident(trace_, request) ||
      !has_moved_on(index_.born(request), SIZE_MAX))
    return false;
  // What is never returned would be live in the next repetition, if the trace showed one.
  const std::vector<Repetitions::One>& all = leaks_.repetitions.all;
  return !index_.survives(request) ||
         (all.size() >= kLeastRepetitions && first->first_event < all.back().first_event);
}

std::string_view Idleness::frame_of_last_use(uint32_t request) const {
  const Operation* last = usage_.last(request);
  const uint32_t newest = index_.requests_by(last->last_event) - 1;
  const Frames frames = frames_of(newest);
  // Only an operation that made a request has left its own stack.
  if (usage_.first(newest) != last || frames.empty()) return "";
  return frames[std::clamp<size_t>(depth_of_holder(request), 1, frames.size()) - 1];
}

}  // namespace vkpool
