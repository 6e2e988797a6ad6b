#pragma once

#include <cstdint>
#include <functional>
#include <utility>

namespace vkpool {

/// Counts work, so that a search does the same on every machine until it is stopped.
class Effort {
 public:
  static constexpr uint64_t kUnitsPerStep = 1000;

  /// `go_on` is called now and then with the number of steps so far.
  explicit Effort(std::function<bool(uint64_t)> go_on) : go_on_(std::move(go_on)) {}

  /// Returns false once the search must stop.
  bool spend(uint64_t units) {
    units_ += units;
    if (units_ >= next_question_ && !stopped_) {
      next_question_ = units_ + 20 * kUnitsPerStep;
      stopped_ = !go_on_(units_ / kUnitsPerStep);
    }
    return !stopped_;
  }
  uint64_t units() const { return units_; }
  bool stopped() const { return stopped_; }

 private:
  std::function<bool(uint64_t)> go_on_;
  uint64_t units_ = 0;
  uint64_t next_question_ = 0;
  bool stopped_ = false;
};

}  // namespace vkpool
