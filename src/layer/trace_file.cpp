#include "layer/trace_file.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "system/environment.h"
#include "system/host.h"
#include "trace/event_text.h"
#include "trace/intent.h"

namespace vkpool {
namespace {

constexpr size_t kWindowBytes = size_t{256} << 10;

/// Under `vkpool record`, processes number their files by adding a byte to a shared one. The byte
/// is mapped, so that it can still be set when the disk is full or a sandbox forbids opening files.
std::string claim_number(const std::string& states, const std::string& first, TraceState*& state) {
  const TraceState initial = environment(kRecorderVariable) == std::to_string(parent_process_id())
                                 ? TraceState::by_child
                                 : TraceState::by_descendant;
  const SharedByte byte = append_shared_byte(states, static_cast<char>(initial));
  state = reinterpret_cast<TraceState*>(byte.address);
  return state == nullptr ? "" : numbered_trace_path(first, byte.number);
}

std::string next_trace_path(TraceState*& state) {
  std::string path = environment(kTraceVariable).value_or("vkpool-%p.json");
  if (const auto states = environment(kTraceStatesVariable))
    return claim_number(*states, path, state);

  static const uint64_t first_process = own_process_id();
  static uint64_t files = 0;
  if (const size_t place = path.find("%p"); place != std::string::npos) {
    path.replace(place, 2, std::to_string(own_process_id()));
  } else if (own_process_id() != first_process) {
    // A forked child must not take its parent's file.
    path = numbered_trace_path(path, own_process_id());
  }
  return numbered_trace_path(path, ++files);
}

}  // namespace

TraceFile::TraceFile(std::string_view source) {
  path_ = next_trace_path(state_);
  if (path_.empty()) return;
  if (!succeeded(file_.create(path_))) {
    if (state_ != nullptr) *state_ = TraceState::not_created;
    return;
  }
  // The header is written first, so that the file is a trace even if there is no room for a window.
  const std::string header = recording_header(source, kMappingsKey);
  if (write_at(0, header)) length_ = header.size();
}

void TraceFile::give_up(const char* cause) {
  std::fprintf(stderr, "vkpool: recording stops: cannot write %s: %s\n", path_.c_str(), cause);
  if (state_ != nullptr) *state_ = TraceState::failed;
  unmap();
  file_.close();
}

bool TraceFile::succeeded(bool outcome) {
  if (!outcome) give_up(file_.error().c_str());
  return outcome;
}

void TraceFile::unmap() {
  file_.unmap();
  window_ = nullptr;
}

bool TraceFile::write_at(uint64_t offset, std::string_view text) {
  return file_.is_open() && succeeded(file_.write_at(offset, text));
}

bool TraceFile::map_more() {
  static const std::string& blanks = *new std::string(kWindowBytes, ' ');
  unmap();
  ended_ = false;
  window_start_ = length_ - length_ % kWindowBytes;
  // Blanks are written first, so that a full disk is an error here and not a signal later.
  if (!write_at(length_, std::string_view(blanks).substr(length_ - window_start_))) return false;
  window_ = file_.map(window_start_, kWindowBytes);
  return succeeded(window_ != nullptr);
}

void TraceFile::append(std::string_view text) {
  while (file_.is_open() && !text.empty()) {
    if ((window_ == nullptr || length_ == window_start_ + kWindowBytes) && !map_more()) return;
    const size_t bytes = std::min<uint64_t>(text.size(), window_start_ + kWindowBytes - length_);
    char* place = window_ + (length_ - window_start_);
    *place = text.front();
    std::atomic_signal_fence(std::memory_order_release);
    std::memcpy(place + 1, text.data() + 1, bytes - 1);
    length_ += bytes;
    text.remove_prefix(bytes);
  }
}

void TraceFile::take(const RawEvent& event) {
  line_.clear();
  append_open_event(event, line_);
  line_ += "},\n";
  // A kill can stop a copy anywhere, so the line starts with a zero until it is whole. Readers take
  // that for the place where the recording was cut.
  if (!file_.is_open() || (window_ == nullptr && !map_more())) return;
  const uint64_t start = length_;
  line_.front() = '\0';
  append(line_);
  std::atomic_signal_fence(std::memory_order_release);
  if (window_ != nullptr && start >= window_start_) {
    window_[start - window_start_] = '{';
  } else {
    write_at(start, "{");
  }
  if (exiting_) end();
}

bool TraceFile::complete() {
  end();
  if (!file_.is_open()) return false;
  file_.close();
  if (state_ != nullptr) *state_ = TraceState::complete;
  return state_ != nullptr;
}

void TraceFile::end_for_good() {
  exiting_ = true;
  end();
}

void TraceFile::end() {
  if (std::exchange(ended_, true)) return;
  unmap();
  if (write_at(length_, kRecordingEnd)) succeeded(file_.truncate(length_ + kRecordingEnd.size()));
}

}  // namespace vkpool
