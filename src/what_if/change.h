#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/tally.h"

namespace vkpool {

/// Changes are made in this order, whatever their order on the command line. Each then sees what
/// the program would do after those before it.
enum class ChangeKind : uint8_t {
  drop,
  scale,
  make_at_first_use,
  free_at_last_use,
  delay,
  in_place,
  preallocate,
  alias,
  offload,
  repack,
};

struct ChangeOption {
  ChangeKind kind;
  const char* name;
  const char* placeholder;
  const char* help;
};

/// The options of `vkpool what-if`, in the order of its help.
const std::vector<ChangeOption>& change_options();
const ChangeOption& option_of(ChangeKind kind);

/// One thing that the traced program might do differently.
struct Change {
  ChangeKind kind = ChangeKind::drop;
  /// The option's value, as it was typed.
  std::string value;
  /// The TAG, the TAGs of an alias, or the PHASE.
  std::vector<std::string> subjects;
  /// A scale's factor.
  uint64_t numerator = 1;
  uint64_t denominator = 1;
  /// A delay's length.
  int64_t phases = 0;

  /// Returns the option as a shell takes it: "--scale 'kv cache=0.5'".
  std::string words() const;
};

/// Throws an InputError that shows a right spelling.
Change parse_change(ChangeKind kind, std::string_view value);

/// The kinds of note that a suggestion depends on.
inline constexpr const char* kConflictNote = "needed_at_once";
inline constexpr const char* kReadsOldCopyNote = "reads_old_copy";
inline constexpr const char* kFromTheStartNote = "final_size_from_the_start";

/// What a change did to a trace.
struct Effect {
  /// Something that the figures do not show, or that the trace cannot tell.
  struct Note {
    /// Scripts match a note by this word.
    std::string kind;
    std::string text;
    /// True if the program may not be able to make the change as it was replayed.
    bool warns = false;
  };

  Change change;
  /// The requests that the change names.
  Amount matched;
  /// How many of them are different now.
  uint64_t changed = 0;
  /// For a preallocation: the buffers that are made once.
  uint64_t buffers = 0;
  /// For an offload: the bytes that cross the bus in the whole trace. Both are upper bounds.
  std::optional<uint64_t> to_device_bytes;
  std::optional<uint64_t> to_host_bytes;
  /// For a repack: the most bytes that are copied, and the phase.
  std::optional<uint64_t> moved_bytes;
  uint32_t phase = 0;
  std::vector<Note> notes;

  bool has_note(std::string_view kind) const {
    return std::ranges::count(notes, kind, &Note::kind) > 0;
  }
};

}  // namespace vkpool
