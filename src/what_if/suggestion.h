#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "what_if/change.h"

namespace vkpool {

/// What an expert looks for in a trace. docs/what-if.md has the rules.
enum class Waste : uint8_t {
  held_after_use,
  kept_staging,
  made_early,
  old_and_new,
  growing_cache,
  equal_targets,
};

/// A saving under a hundredth is not worth an edit.
inline bool is_worth_saying(uint64_t saving, uint64_t whole) {
  return saving > 0 && saving >= whole / 100;
}

/// Requests that one edit to the program would change, named as its owner knows them.
struct Family {
  /// Each of these is empty if the requests have none in common. The tag may have wildcards.
  std::string tag;
  std::string role;
  std::string module;
  /// "train.py:41".
  std::string line;
  /// This is set for requests that have nothing else to go by.
  std::optional<uint64_t> bytes;
  /// True if other modules make such requests on that line too.
  bool needs_module = false;
  /// The shape that they have at the peak, if they have one. It only helps a reader to know them.
  std::string shape;

  /// Returns the TAG that names the family in a change.
  std::string selector() const;
};

/// What one policy needs before and after a change.
struct PolicySaving {
  std::string policy;
  uint64_t footprint_before = 0;
  uint64_t footprint_after = 0;
  uint64_t allocations_before = 0;
  uint64_t allocations_after = 0;

  uint64_t bytes() const { return footprint_before - std::min(footprint_before, footprint_after); }
};

/// A change that the trace gives a reason for, and what its replay showed.
struct Suggestion {
  Waste waste = Waste::held_after_use;
  Family family;
  Change change;
  /// False if the trace lacks the uses that would show whether the program can make the change.
  bool is_supported = true;
  /// True if the program still holds some of the requests when the trace ends.
  bool has_survivors = false;
  /// "train.py:44", if the trace shows one line after which they could be freed.
  std::string line_of_last_use;

  Effect effect;
  uint64_t peak_before = 0;
  uint64_t peak_after = 0;
  /// What the change frees at the moment that was the peak.
  uint64_t freed_at_peak = 0;
  std::optional<PolicySaving> with_policy;

  uint64_t live_saving() const { return peak_before - std::min(peak_before, peak_after); }
  /// A growing cache costs little live memory, but leaves its allocator with blocks it has
  /// outgrown.
  bool rests_on_policy() const {
    return waste == Waste::growing_cache && with_policy && with_policy->bytes() > live_saving();
  }
  uint64_t saving() const {
    return rests_on_policy() ? with_policy.value().bytes() : live_saving();
  }
  /// The figure that `saving` lowers.
  uint64_t whole() const {
    return rests_on_policy() ? with_policy.value().footprint_before : peak_before;
  }
};

}  // namespace vkpool
