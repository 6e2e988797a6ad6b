#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "trace/phase_marker.h"
#include "trace/raw_event.h"

namespace vkpool {

/// Throws an InputError if a file of this name should hold a form that `TraceWriter` lacks.
void require_trace_file_name(const std::string& file);

/// Writes a trace while it is loaded, as the load's `copy`. The result has only the ops of the
/// documented trace format, and needs no --lenient.
class TraceWriter final : public EventSink {
 public:
  /// With `anonymize`, every name becomes a number, and times start from 0.
  explicit TraceWriter(bool anonymize) : anonymize_(anonymize) {}

  void take(const RawEvent& event) override;
  /// Returns the file's bytes. Its name picks JSON Lines for .jsonl, and compression for .gz and
  /// .zst.
  std::string finish(const Trace& trace, const std::string& file) &&;

 private:
  static RawId disguise(const RawId& id, TextTable& table);
  std::string header(const Trace& trace) const;
  void append_labels(const Trace& trace, uint32_t request, std::string& out);
  /// Returns the label in the form in which it is written.
  std::string label(const char* kind, std::string_view text, TextTable& table) const;

  bool anonymize_;
  bool ended_ = false;
  /// A line for each event, without its closing brace. Tags, stacks and mappings are left to
  /// `finish`, because later events may change them.
  std::string lines_;
  /// Where the line of each request ends.
  std::deque<size_t> request_ends_;
  /// Where the line of each candidate mark starts.
  std::vector<std::pair<size_t, MarkSource>> candidates_;
  MarkChoice mark_choice_;
  std::optional<uint64_t> first_time_;
  TextTable ids_;
  TextTable streams_;
  TextTable marks_;
  TextTable formats_;
  TextTable tags_;
  TextTable modules_;
  TextTable frames_;
};

}  // namespace vkpool
