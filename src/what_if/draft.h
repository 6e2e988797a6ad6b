#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/trace_index.h"
#include "what_if/usage.h"

namespace vkpool {

/// A place in the recorded trace: at one of its events, or between two. At one place, returns come
/// first, then a clear, and then requests.
using Place = uint32_t;
inline constexpr Place kNever = kNone;
inline constexpr uint32_t kMostEventsToChange = kNever / 2 - 1;

constexpr Place just_before(uint32_t event) { return 2 * event; }
constexpr Place at_event(uint32_t event) { return 2 * event + 1; }
constexpr Place just_after(uint32_t event) { return 2 * event + 2; }
/// Returns the last event that is at or before the place, or the first event if there is none.
constexpr uint32_t event_by(Place place) { return place == 0 ? 0 : (place - 1) / 2; }

/// One request of the changed program.
struct Life {
  /// This is `kNever` if the request is no longer made.
  Place born = kNever;
  Place ended = kNever;
  /// The recorded request whose id and labels it has.
  uint32_t request = 0;
  uint32_t spec = 0;
  /// The life that holds the same contents next, or instead if this one is no longer made.
  uint32_t successor = kNone;

  bool exists() const { return born != kNever; }
  bool spans(Place place) const { return born <= place && place < ended; }
};

/// The start or the end of a life.
struct Turn {
  Place place = 0;
  bool is_birth = false;
  uint32_t life = 0;
};

/// A trace while it is being changed. It holds only lifetimes and sizes, so its live peak is cheap
/// to find. Life N starts as request N.
class Draft {
 public:
  /// Throws an InputError for a trace with too many events.
  Draft(const TraceIndex& index, const Usage& usage);

  const TraceIndex& index() const { return *index_; }
  const Trace& trace() const { return index_->trace(); }
  const Usage& usage() const { return *usage_; }

  Life& operator[](uint32_t life) { return lives_[life]; }
  const Life& operator[](uint32_t life) const { return lives_[life]; }
  uint32_t life_count() const { return static_cast<uint32_t>(lives_.size()); }

  const RequestSpec& spec(uint32_t number) const {
    const size_t recorded = trace().specs.size();
    return number < recorded ? trace().specs[number] : added_specs_[number - recorded];
  }
  uint32_t spec_count() const {
    return static_cast<uint32_t>(trace().specs.size() + added_specs_.size());
  }
  uint32_t add_spec(const RequestSpec& spec);
  const RequestSpec& spec_of(uint32_t life) const { return spec(lives_[life].spec); }
  uint64_t bytes(uint32_t life) const { return spec_of(life).bytes; }

  uint32_t phase_of(Place place) const { return index_->phase_at(event_by(place)); }
  /// The last place in a phase. That of any phase past the last is the end of the trace.
  Place end_of_phase(uint64_t phase) const;

  /// Returns the first life that holds a request's contents, or `kNone` if it was dropped.
  uint32_t holder_of(uint32_t request) const;
  /// Returns the starts and ends of those lives that exist, in the order in which they happen.
  std::vector<Turn> turns_of(const std::vector<uint32_t>& lives) const;

  /// `host` takes over the contents of `guest`, and lasts at least as long.
  void merge(uint32_t host, uint32_t guest);
  /// Ends a life early, and returns a new one that carries it on from `resumed`.
  uint32_t split(uint32_t life, Place ended, Place resumed);

  uint64_t peak_bytes() const;
  uint64_t live_bytes_at(Place place) const;

  /// Where the cache is emptied, beside the trace's own clears.
  std::vector<Place> clears;
  /// New tags, keyed by the recorded request.
  absl::flat_hash_map<uint32_t, std::string> new_tags;
  /// The size of the request that the program was refused, if it is still made.
  std::optional<uint64_t> refused_bytes;

 private:
  const TraceIndex* index_;
  const Usage* usage_;
  std::vector<Life> lives_;
  std::vector<RequestSpec> added_specs_;
};

}  // namespace vkpool
