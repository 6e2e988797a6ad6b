#pragma once

#include <simdjson.h>

#include <string>
#include <vector>

#include "trace/input.h"
#include "trace/limits.h"
#include "trace/plain_events.h"

namespace vkpool {

/// A stretch of a JSON trace that can be parsed apart from the rest. It is cut where one object
/// seems to end and the next to start, and the parser confirms that guess.
class EventBatch {
 public:
  static constexpr size_t kMostBytes = 60 * kKB;

  /// Events `in_array` need commas between them.
  EventBatch(const TraceLimits& limits, bool in_array);

  /// Takes about `bytes` from the input. Returns false if no event seems to end soon enough.
  bool cut(Input& input, size_t bytes);
  void parse();

  std::string_view text() const { return text_; }
  /// The rest is only for a batch that proved to be whole events of valid JSON.
  bool is_valid() const { return is_valid_; }
  const PlainEvents& events() const { return events_; }
  /// The events that are not plain.
  simdjson::dom::array others() const { return others_; }
  /// The line on which each event starts, from 0, and then the line on which the text ends.
  const std::vector<uint32_t>& lines() const { return lines_; }

 private:
  size_t length_of_events(std::string_view text) const;
  void make_list();
  bool number_lines();
  bool parse_others();
  /// The place of an event's opening brace in `text_`, or the text's end after the last.
  size_t start_of(size_t event) const;

  const TraceLimits& limits_;
  bool in_array_;
  std::string text_;
  /// The events as one JSON list, each one byte later than in the text.
  std::string list_;
  PlainEvents events_;
  std::vector<uint32_t> lines_;
  std::string list_of_others_;
  simdjson::dom::parser parser_;
  simdjson::dom::array others_;
  bool is_valid_ = false;
};

}  // namespace vkpool
