#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "system/shared_file.h"
#include "trace/raw_event.h"
#include "trace/recording.h"

namespace vkpool {

/// A recording that is written through a shared mapping, so that each event is in the file as soon
/// as it is taken, whatever then happens to the process. Until it ends, blanks follow the last one.
/// After a failure it says so once and drops the rest. The caller serialises all calls.
class TraceFile final : public EventSink {
 public:
  /// It takes the next file that the environment names.
  explicit TraceFile(std::string_view source);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  void take(const RawEvent& event) override;
  /// Leaves the trace cut short.
  void abandon() { give_up("the host has run out of memory"); }
  /// Closes the trace. Another event opens it again.
  void end();
  /// The process is exiting: close the trace now, and after each event that destructors still
  /// cause.
  void end_for_good();
  /// Closes the trace and drops all later events. Returns true the first time, if `vkpool record`
  /// is waiting for that.
  bool complete();

 private:
  void append(std::string_view text);
  bool map_more();
  void unmap();
  bool write_at(uint64_t offset, std::string_view text);
  /// Gives up unless a call to the file went well.
  bool succeeded(bool outcome);
  void give_up(const char* cause);

  std::string path_;
  SharedFile file_;
  bool exiting_ = false;
  /// The bytes of the header and the events.
  uint64_t length_ = 0;
  char* window_ = nullptr;
  uint64_t window_start_ = 0;
  bool ended_ = false;
  std::string line_;
  /// This trace's byte in the file that `vkpool record` reads, if that command started us.
  TraceState* state_ = nullptr;
};

}  // namespace vkpool
