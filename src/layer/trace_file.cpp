#include "layer/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "system/files.h"
#include "trace/event_text.h"
#include "trace/intent.h"

namespace vkpool {
namespace {

constexpr uint64_t kWindowBytes = uint64_t{256} << 10;

/// Under `vkpool record`, processes number their files by adding a byte to a shared one. The byte
/// is mapped, so that it can still be set when the disk is full or a sandbox forbids opening files.
std::string claim_number(const char* states, const std::string& first, TraceState*& state) {
  const int file = ::open(states, O_RDWR | O_APPEND | O_CLOEXEC);
  if (file < 0) return "";
  ::flock(file, LOCK_EX);
  const auto number = static_cast<uint64_t>(::lseek(file, 0, SEEK_END)) + 1;
  const char* recorder = std::getenv(kRecorderVariable);
  const TraceState initial = recorder != nullptr && recorder == std::to_string(::getppid())
                                 ? TraceState::by_child
                                 : TraceState::by_descendant;
  void* mapped = ::write(file, &initial, 1) == 1
                     ? ::mmap(nullptr, number, PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  // The mapping keeps the file open, so closing it would not release the lock.
  ::flock(file, LOCK_UN);
  ::close(file);
  if (mapped == MAP_FAILED) return "";
  state = static_cast<TraceState*>(mapped) + (number - 1);
  return numbered_trace_path(first, number);
}

std::pair<uint64_t, uint64_t> identity_of_file(int file) {
  struct stat status {};
  ::fstat(file, &status);
  return {status.st_dev, status.st_ino};
}

std::string next_trace_path(TraceState*& state) {
  const char* wanted = std::getenv(kTraceVariable);
  std::string path = wanted != nullptr && *wanted != '\0' ? wanted : "vkpool-%p.json";
  if (const char* states = std::getenv(kTraceStatesVariable))
    return claim_number(states, path, state);

  static pid_t process = 0;
  static uint64_t files = 0;
  // A forked child must not take its parent's file.
  const bool forked = process != 0 && process != ::getpid();
  if (process == 0) process = ::getpid();
  if (const size_t place = path.find("%p"); place != std::string::npos) {
    path.replace(place, 2, std::to_string(::getpid()));
  } else if (forked) {
    path = numbered_trace_path(path, static_cast<uint64_t>(::getpid()));
  }
  return numbered_trace_path(path, ++files);
}

}  // namespace

TraceFile::TraceFile(std::string_view source) {
  path_ = next_trace_path(state_);
  if (path_.empty()) return;
  // Another process may have the old file mapped, and truncating it would crash that process.
  struct stat old {};
  if (::stat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode)) ::unlink(path_.c_str());
  file_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file_ < 0) {
    give_up();
    return;
  }
  identity_ = identity_of_file(file_);
  // `vkpool record` waits for this lock, in case this process outlives the one that it started.
  ::flock(file_, LOCK_SH);
  std::error_code ignored;
  path_ = std::filesystem::absolute(path_, ignored);
  // The header is written first, so that the file is a trace even if there is no room for a window.
  const std::string header = recording_header(source, kMappingsKey);
  if (write_at(0, header)) length_ = header.size();
}

TraceFile::~TraceFile() {
  unmap();
  if (file_ >= 0) ::close(file_);
}

bool TraceFile::holds_file() {
  if (file_ < 0 || identity_of_file(file_) == identity_) return file_ >= 0;
  file_ = ::open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (file_ >= 0 && identity_of_file(file_) == identity_) return true;
  if (file_ >= 0) ::close(std::exchange(file_, -1));
  errno = EBADF;
  return give_up();
}

bool TraceFile::give_up() {
  std::fprintf(stderr, "vkpool: recording stops: cannot write %s: %s\n", path_.c_str(),
               std::strerror(errno));
  if (state_ != nullptr) *state_ = TraceState::failed;
  close_file();
  return false;
}

void TraceFile::close_file() {
  unmap();
  if (file_ >= 0 && identity_of_file(file_) == identity_) ::close(file_);
  file_ = -1;
}

void TraceFile::unmap() {
  if (window_ != nullptr) ::munmap(std::exchange(window_, nullptr), kWindowBytes);
}

bool TraceFile::write_at(uint64_t offset, std::string_view text) {
  // A write past the limit would kill the program with SIGXFSZ.
  if (file_ >= 0 && offset + text.size() > file_size_limit()) {
    errno = EFBIG;
    return give_up();
  }
  while (!text.empty() && holds_file()) {
    const ssize_t written = ::pwrite(file_, text.data(), text.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) return give_up();
    text.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    offset += static_cast<uint64_t>(std::max<ssize_t>(written, 0));
  }
  return file_ >= 0;
}

bool TraceFile::map_more() {
  static const std::string& blanks = *new std::string(kWindowBytes, ' ');
  unmap();
  ended_ = false;
  window_start_ = length_ - length_ % kWindowBytes;
  // Blanks are written first, so that a full disk is an error here and not a signal later.
  if (!write_at(length_, std::string_view(blanks).substr(length_ - window_start_))) return false;
  void* mapped = ::mmap(nullptr, kWindowBytes, PROT_WRITE, MAP_SHARED, file_,
                        static_cast<off_t>(window_start_));
  if (mapped == MAP_FAILED) return give_up();
  window_ = static_cast<char*>(mapped);
  return true;
}

void TraceFile::append(std::string_view text) {
  while (file_ >= 0 && !text.empty()) {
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
  if (file_ < 0 || (window_ == nullptr && !map_more())) return;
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
  if (file_ < 0) return false;
  close_file();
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
  if (write_at(length_, kRecordingEnd) &&
      ::ftruncate(file_, static_cast<off_t>(length_ + kRecordingEnd.size())) != 0)
    give_up();
}

}  // namespace vkpool
