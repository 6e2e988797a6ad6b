#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace vkpool {

/// The values from `event` on, until the next sample.
template <size_t N>
struct Sample {
  uint32_t event = 0;
  std::array<uint64_t, N> values{};

  bool operator==(const Sample&) const = default;
};

/// Thins a step function to one sample for each `width` events. Each sample is the moment at which
/// the first value is highest, so no peak is lost.
template <size_t N>
class PeakSampler {
 public:
  using Values = std::array<uint64_t, N>;

  explicit PeakSampler(uint32_t width) : width_(width) {}

  /// Events come in order, and one may come several times.
  void set(uint32_t event, const Values& values) {
    const uint32_t start = event - event % width_;
    if (start != start_) {
      close_bucket(start);
      peak_ = event == start ? Values{} : current_;
      start_ = start;
    }
    current_ = values;
    if (values[0] >= peak_[0]) peak_ = values;
  }

  std::vector<Sample<N>> finish(uint32_t event_count) && {
    close_bucket(event_count);
    return std::move(samples_);
  }

 private:
  void close_bucket(uint32_t next_start) {
    emit(start_, peak_);
    if (start_ + width_ < next_start) emit(start_ + width_, current_);
  }

  void emit(uint32_t event, const Values& values) {
    if (samples_.empty() || samples_.back().values != values) samples_.push_back({event, values});
  }

  uint32_t width_;
  uint32_t start_ = 0;
  Values current_{};
  Values peak_{};
  std::vector<Sample<N>> samples_;
};

}  // namespace vkpool
