#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace vkpool {

/// The bytes from `event` on, until the next sample.
struct Sample {
  uint32_t event = 0;
  uint64_t bytes = 0;
};

/// Thins a step function to one sample for each `width` events. Each sample is the highest value
/// among its events, so no peak is lost.
class PeakSampler {
 public:
  explicit PeakSampler(uint32_t width) : width_(width) {}

  /// Events come in order, and one may come several times.
  void set(uint32_t event, uint64_t bytes) {
    const uint32_t start = event - event % width_;
    if (start != start_) {
      close_bucket(start);
      peak_ = event == start ? 0 : current_;
      start_ = start;
    }
    current_ = bytes;
    peak_ = std::max(peak_, bytes);
  }

  std::vector<Sample> finish(uint32_t event_count) && {
    close_bucket(event_count);
    return std::move(samples_);
  }

 private:
  void close_bucket(uint32_t next_start) {
    emit(start_, peak_);
    if (start_ + width_ < next_start) emit(start_ + width_, current_);
  }

  void emit(uint32_t event, uint64_t bytes) {
    if (samples_.empty() || samples_.back().bytes != bytes) samples_.push_back({event, bytes});
  }

  uint32_t width_;
  uint32_t start_ = 0;
  uint64_t current_ = 0;
  uint64_t peak_ = 0;
  std::vector<Sample> samples_;
};

}  // namespace vkpool
