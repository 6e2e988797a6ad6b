#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/raw_event.h"

namespace vkpool {

/// A recording that is written through a shared mapping, so that each event is in the file as soon
/// as it is taken, whatever then happens to the process. Until it ends, blanks follow the last one.
/// After a failure it says so once and drops the rest. The caller serialises all calls.
class TraceFile final : public EventSink {
 public:
  TraceFile(std::string path, std::string_view source);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile() override;

  void take(const RawEvent& event) override;
  /// Submits are marks only in a program that never presents.
  void mark(bool present);
  /// Leaves the trace cut short.
  void abandon() { give_up(); }
  /// Closes the trace. Another event opens it again.
  void end();
  /// The process is exiting: close the trace now, and after each event that destructors still
  /// cause.
  void end_for_good();

 private:
  void append(std::string_view text);
  bool map_more();
  void unmap();
  bool write_at(uint64_t offset, std::string_view text);
  /// A program may close descriptors that are not its own, and open its files under those numbers.
  bool holds_file();
  bool give_up();

  std::string path_;
  int file_ = -1;
  std::pair<uint64_t, uint64_t> identity_;
  bool exiting_ = false;
  /// The bytes of the header and the events.
  uint64_t length_ = 0;
  char* window_ = nullptr;
  uint64_t window_start_ = 0;
  bool ended_ = false;
  std::string line_;
  uint64_t frames_ = 0;
  uint64_t submits_ = 0;
  /// Each mark is stored as (offset, length).
  std::vector<std::pair<uint64_t, size_t>> submit_marks_;
};

/// The file for the next device that this process records, from the environment.
std::string next_trace_path();

}  // namespace vkpool
