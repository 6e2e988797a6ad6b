#include "library/pool_recorder.h"

#include "core/error.h"
#include "core/text.h"
#include "system/files.h"
#include "trace/event_text.h"
#include "trace/intent.h"

namespace vkpool {

PoolRecorder::PoolRecorder(std::string path, const std::string& policy) : path_(std::move(path)) {
  if (path_.empty()) return;
  if (!to_lower(path_).ends_with(".json"))
    fail("the recording {} must be a .json file", quote(path_));
  room_ = file_size_limit();
  file_.open(path_, std::ios::binary);
  write(recording_header("vkpool::Pool with " + policy, kStatedMemoryKey), /*flush=*/true);
  if (!error_.empty()) throw InputError(error_);
}

void PoolRecorder::write(std::string_view text, bool flush) {
  // A write past the limit would kill the program with SIGXFSZ.
  const bool fits = text.size() <= room_;
  if (fits) {
    room_ -= text.size();
    file_ << text;
    if (flush) file_.flush();
    if (file_) return;
  }
  error_ = fmt::format("cannot write {}: {}", quote(path_),
                       fits ? last_system_error() : "it has reached the limit on a file's size");
  file_.close();
}

void PoolRecorder::add(RawEvent event) {
  if (!file_.is_open()) return;
  event.time_ns = static_cast<uint64_t>(watch_.seconds() * 1e9);
  line_.clear();
  append_open_event(event, line_);
  line_ += "},\n";
  write(line_, event.op == RawOp::mark);
}

const std::string& PoolRecorder::end() {
  if (file_.is_open()) write(kRecordingEnd, /*flush=*/true);
  file_.close();
  return error_;
}

}  // namespace vkpool
