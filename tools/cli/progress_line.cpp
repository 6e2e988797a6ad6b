#include "cli/progress_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <system_error>

#include "core/text.h"
#include "system/terminal.h"

namespace vkpool {
namespace {

constexpr double kQuietSeconds = 0.5;
constexpr double kSecondsBetweenDrawings = 0.1;

ProgressLine* the_line = nullptr;

}  // namespace

ProgressLine::ProgressLine(bool counts_seconds) : next_drawing_(kQuietSeconds) {
  if (!understands_escapes(stderr)) return;
  the_line = this;
  try {
    if (counts_seconds) counter_ = std::thread([this] { count_seconds(); });
  } catch (const std::system_error&) {
    // The bars still show.
  }
}

ProgressLine::~ProgressLine() {
  {
    const std::lock_guard guard(mutex_);
    has_ended_ = true;
    erase();
  }
  ended_.notify_all();
  if (counter_.joinable()) counter_.join();
  the_line = nullptr;
}

void ProgressLine::report(std::string_view label, double share) {
  if (the_line == nullptr) return;
  const std::lock_guard guard(the_line->mutex_);
  if (the_line->watch_.seconds() < the_line->next_drawing_) return;
  the_line->next_drawing_ = the_line->watch_.seconds() + kSecondsBetweenDrawings;
  constexpr size_t kBarWidth = 24;
  share = std::clamp(share, 0.0, 1.0);
  const auto done = static_cast<size_t>(share * kBarWidth);
  the_line->draw(fmt::format("[{:<{}}] {:3.0f}%  {}", std::string(done, '#'), kBarWidth,
                             share * 100, printable(label)));
}

void ProgressLine::make_way_for(const std::function<void()>& write) {
  if (the_line == nullptr) return write();
  const std::lock_guard guard(the_line->mutex_);
  the_line->erase();
  write();
  the_line->next_drawing_ = the_line->watch_.seconds() + kQuietSeconds;
}

void ProgressLine::count_seconds() {
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, std::chrono::milliseconds(250), [&] { return has_ended_; })) {
    if (watch_.seconds() > next_drawing_ + kQuietSeconds)
      draw(fmt::format("Working for {:.0f} s; Ctrl-C stops it", watch_.seconds()));
  }
}

void ProgressLine::draw(const std::string& text) {
  if (!is_in_foreground(stderr)) return;
  // A line that wrapped could not be erased.
  const std::string fitted = shorten(text, terminal_width(stderr).value_or(80) - 1);
  write_text(stderr, "\r" + fitted + "\x1b[K");
  is_shown_ = true;
}

void ProgressLine::erase() {
  if (is_shown_ && is_in_foreground(stderr)) write_text(stderr, "\r\x1b[K");
  is_shown_ = false;
}

}  // namespace vkpool
