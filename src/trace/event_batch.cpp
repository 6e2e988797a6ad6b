#include "trace/event_batch.h"

#include <algorithm>

#include "trace/json_splitter.h"

namespace vkpool {
namespace {

size_t skip_space_backwards(std::string_view text, size_t end) {
  while (end > 0 && is_json_space(text[end - 1])) --end;
  return end;
}

/// Skips the white space and the one comma that may stand between two events.
size_t skip_gap_backwards(std::string_view text, size_t end) {
  end = skip_space_backwards(text, end);
  return end > 0 && text[end - 1] == ',' ? skip_space_backwards(text, end - 1) : end;
}

// These loops have narrow sums and no branches, so that they become few vector instructions.

uint32_t count_line_feeds(std::string_view text) {
  constexpr size_t kStretch = 224;
  uint32_t total = 0;
  for (size_t start = 0; start < text.size(); start += kStretch) {
    uint8_t count = 0;
    for (const char byte : text.substr(start, kStretch))
      count = static_cast<uint8_t>(count + (byte == '\n' ? 1 : 0));
    total += count;
  }
  return total;
}

bool has_lone_return(const std::string& text) {
  if (text.find('\r') == std::string::npos) return false;
  uint8_t found = 0;
  for (size_t at = 0; at < text.size(); ++at)
    found = static_cast<uint8_t>(found | (text[at] == '\r' && text[at + 1] != '\n' ? 1 : 0));
  return found != 0;
}

void end_lines_with_commas(std::string_view text, char* copy) {
  for (size_t at = 1; at < text.size(); ++at) {
    const uint8_t ends_line =
        static_cast<uint8_t>(text[at] == '\n') | static_cast<uint8_t>(text[at] == '\r');
    copy[at] = (ends_line & static_cast<uint8_t>(text[at - 1] == '}')) != 0 ? ',' : text[at];
  }
}

}  // namespace

EventBatch::EventBatch(const TraceLimits& limits, bool in_array)
    : limits_(limits), in_array_(in_array) {
  list_.reserve(kMostBytes + simdjson::SIMDJSON_PADDING + 2);
  // Input that nests too deep for this parser goes to the splitter, which names the limit.
  if (parser_.allocate(kMostBytes + 2, limits.nesting) != simdjson::SUCCESS) throw std::bad_alloc();
}

bool EventBatch::cut(Input& input, size_t bytes) {
  const size_t most = std::min<uint64_t>(kMostBytes, limits_.event_bytes);
  const std::string_view ahead = input.look_ahead(most).substr(0, most);
  size_t length = length_of_events(ahead.substr(0, bytes));
  if (length == 0) length = length_of_events(ahead);
  text_ = ahead.substr(0, length);
  input.consume(length);
  return length > 0;
}

size_t EventBatch::length_of_events(std::string_view text) const {
  for (size_t start = text.size();
       start > 0 && (start = text.rfind('{', start - 1)) != std::string_view::npos;) {
    const size_t end = skip_gap_backwards(text, start);
    if (end > 0 && text[end - 1] == '}' && (!in_array_ || text.find(',', end) < start))
      return start;
  }
  return 0;
}

void EventBatch::parse() {
  constexpr uint64_t kNestingOfShape = 2;
  make_list();
  is_valid_ = limits_.nesting >= kNestingOfShape && events_.decode(list_, limits_.rank) &&
              number_lines() && parse_others();
}

void EventBatch::make_list() {
  const std::string_view events = text().substr(0, skip_gap_backwards(text_, text_.size()));
  list_.assign("[").append(events) += ']';
  if (!in_array_) end_lines_with_commas(events, list_.data() + 1);
}

size_t EventBatch::start_of(size_t event) const {
  return event < events_.entries().size() ? events_.entries()[event].start - 1 : text_.size();
}

bool EventBatch::number_lines() {
  if (has_lone_return(text_)) return false;
  const size_t count = events_.entries().size();
  lines_.assign(count + 1, 0);
  // Most files have line breaks only between events.
  const std::string_view text = text_;
  uint32_t line = 0;
  for (size_t event = 1; event <= count; ++event) {
    for (size_t at = start_of(event) - 1; at > 0 && text[at] != '}'; --at)
      line += text[at] == '\n' ? 1 : 0;
    lines_[event] = line;
  }
  if (lines_.back() == count_line_feeds(text_)) return true;
  // A line break inside an event may have become a comma, and so have hidden a fault.
  if (!in_array_) return false;
  for (size_t event = 0; event < count; ++event) {
    const size_t start = start_of(event);
    lines_[event + 1] =
        lines_[event] + count_line_feeds(text.substr(start, start_of(event + 1) - start));
  }
  return true;
}

bool EventBatch::parse_others() {
  list_of_others_ = "[";
  size_t count = 0;
  for (size_t event = 0; event < events_.entries().size(); ++event) {
    if (events_.entries()[event].is_plain) continue;
    if (count++ > 0) list_of_others_ += ',';
    const size_t start = start_of(event);
    list_of_others_.append(text_, start, skip_gap_backwards(text_, start_of(event + 1)) - start);
  }
  list_of_others_ += ']';
  list_of_others_.reserve(list_of_others_.size() + simdjson::SIMDJSON_PADDING);
  return parser_.parse(list_of_others_).get(others_) == simdjson::SUCCESS &&
         others_.size() == count &&
         std::all_of(others_.begin(), others_.end(),
                     [](simdjson::dom::element other) { return other.is_object(); });
}

}  // namespace vkpool
