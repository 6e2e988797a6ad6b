#include "runtime/recorder.h"

#include "core/error.h"
#include "core/path.h"
#include "core/text.h"
#include "system/files.h"
#include "trace/event_text.h"
#include "trace/intent.h"

namespace vkpool {

TraceRecorder::TraceRecorder(std::string path, std::string_view source) : path_(std::move(path)) {
  if (path_.empty()) return;
  if (!to_lower(path_).ends_with(".json"))
    fail("the recording {} must be a .json file", quote(path_));
  room_ = file_size_limit();
  file_.open(Path(path_).c_str(), std::ios::binary);
  write(recording_header(source, kStatedMemoryKey), /*flush=*/true);
  if (error_ != 0) end();
}

void TraceRecorder::write(std::string_view text, bool flush) noexcept {
  // A write past the limit would kill the program with SIGXFSZ.
  const bool fits = text.size() <= room_;
  if (fits) {
    room_ -= text.size();
    file_ << text;
    if (flush) file_.flush();
    if (file_) return;
  }
  error_ = fits ? errno : EFBIG;
  if (error_ == 0) error_ = EIO;
  file_.close();
}

void TraceRecorder::append(RawEvent event) noexcept try {
  event.time_ns = static_cast<uint64_t>(watch_.seconds() * 1e9);
  line_.clear();
  append_open_event(event, line_);
  line_ += "},\n";
  write(line_, event.op == RawOp::mark);
} catch (const std::bad_alloc&) {
  error_ = ENOMEM;
  file_.close();
}

void TraceRecorder::close() noexcept {
  if (file_.is_open()) write(kRecordingEnd, /*flush=*/true);
  file_.close();
}

void TraceRecorder::end() {
  close();
  if (error_ == ENOMEM) throw std::bad_alloc();
  if (error_ != 0)
    fail("cannot write {}: {}", quote(path_),
         error_ == EFBIG ? "it has reached the limit on a file's size"
                         : std::generic_category().message(error_));
}

}  // namespace vkpool
