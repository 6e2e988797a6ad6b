#include <algorithm>

#include "core/units.h"
#include "what_if/edits.h"

namespace vkpool {
namespace {

/// Says whether live memory rises and falls again between two places. Where it does not, keeping a
/// request on the device cannot raise the peak.
class Crests {
 public:
  explicit Crests(const Draft& draft) {
    for (uint32_t life = 0; life < draft.life_count(); ++life) {
      if (!draft[life].exists()) continue;
      births_.push_back(draft[life].born);
      ends_.push_back(draft[life].ended);
    }
    std::ranges::sort(births_);
    std::ranges::sort(ends_);
  }

  bool between(Place from, Place to) const {
    const auto birth = std::ranges::lower_bound(births_, from);
    if (birth == births_.end()) return false;
    const auto end = std::ranges::upper_bound(ends_, *birth);
    return end != ends_.end() && *end <= to;
  }

 private:
  std::vector<Place> births_;
  std::vector<Place> ends_;
};

class Offloader {
 public:
  explicit Offloader(Draft& draft) : draft_(draft), crests_(draft) {}

  /// A request that two options name belongs to the first.
  void add(const Offload& offload) {
    offload.effect->to_device_bytes = offload.effect->to_host_bytes = 0;
    for (const uint32_t request : offload.selection.requests) {
      if (const uint32_t holder = draft_.holder_of(request); holder != kNone)
        stays_.try_emplace(holder, Stay{offload.effect, holder});
    }
  }

  void run() {
    for (const Operation& operation : draft_.usage().operations()) {
      bool fetches = false;
      for (uint32_t use = operation.first_use; use < operation.end_use; ++use) {
        const auto stay = stays_.find(draft_.holder_of(draft_.trace().uses[use].request));
        if (stay == stays_.end()) continue;
        fetch(stay->second, operation);
        fetches = true;
      }
      if (fetches) last_fetch_ = just_after(operation.last_event);
    }
    for (auto& [holder, stay] : stays_) {
      if (stay.idle_from == 0) continue;
      leave(stay);
      stay.effect->changed += stay.has_moved ? 1 : 0;
    }
  }

 private:
  /// A request's current time on the device.
  struct Stay {
    Effect* effect = nullptr;
    uint32_t life = 0;
    /// This is 0 before the first use.
    Place idle_from = 0;
    bool has_moved = false;
  };

  /// Whether a request that is idle from one place to another would add to some peak. It also would
  /// while another offloaded request is on the device.
  bool is_in_the_way(Place from, Place to) const {
    return from <= to && (from < last_fetch_ || crests_.between(from, to));
  }

  void fetch(Stay& stay, const Operation& operation) {
    const Place needed = just_before(operation.first_event);
    const uint64_t bytes = draft_.bytes(stay.life);
    if (stay.idle_from == 0) {
      // An operation's own output is made on the device, and needs no fetch.
      Life& life = draft_[stay.life];
      if (is_in_the_way(life.born, needed) ||
          draft_.phase_of(life.born) < draft_.phase_of(needed)) {
        life.born = needed;
        move(stay, stay.effect->to_device_bytes, bytes);
      }
    } else if (is_in_the_way(stay.idle_from, needed)) {
      stay.life = draft_.split(stay.life, stay.idle_from, needed);
      move(stay, stay.effect->to_host_bytes, bytes);
      move(stay, stay.effect->to_device_bytes, bytes);
    }
    stay.idle_from = just_after(operation.last_event);
  }

  void leave(Stay& stay) {
    Life& life = draft_[stay.life];
    if (life.ended <= stay.idle_from + 1) return;
    // What the program never returns may be wanted after the trace.
    move(stay, stay.effect->to_host_bytes, life.ended == kNever ? draft_.bytes(stay.life) : 0);
    life.ended = stay.idle_from;
  }

  static void move(Stay& stay, std::optional<uint64_t>& total, uint64_t bytes) {
    stay.has_moved = true;
    total = checked_add(total.value_or(0), bytes).value_or(UINT64_MAX);
  }

  Draft& draft_;
  Crests crests_;
  absl::flat_hash_map<uint32_t, Stay> stays_;
  /// The end of the last operation that used an offloaded request.
  Place last_fetch_ = 0;
};

}  // namespace

void offload_requests(Draft& draft, const std::vector<Offload>& offloads) {
  Offloader offloader(draft);
  for (const Offload& offload : offloads) offloader.add(offload);
  offloader.run();
  const auto last = std::find_if(offloads.rbegin(), offloads.rend(),
                                 [](const Offload& each) { return each.effect->changed > 0; });
  if (last == offloads.rend()) return;
  last->effect->notes.push_back(
      {"no_prefetch",
       "Each is fetched just as it is needed. Fetching ahead, to hide the "
       "copies, takes more memory. What is only read need not be copied back."});
}

}  // namespace vkpool
