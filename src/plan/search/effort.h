#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace vkpool {

/// What work is for, from the most dispensable to the least.
enum class Purpose : uint8_t { better_plan, good_first_plan, any_plan };

/// Counts work, so that a search does the same on every machine until it is stopped.
class Effort {
 public:
  static constexpr uint64_t kUnitsPerStep = 1000;

  /// `ask` is called now and then with the number of steps so far. It returns the most dispensable
  /// work that may go on.
  explicit Effort(std::function<Purpose(uint64_t)> ask) : ask_(std::move(ask)) {}

  /// Returns false once such work must stop.
  bool spend(uint64_t units, Purpose purpose = Purpose::better_plan) {
    units_ += units;
    if (units_ >= next_question_) {
      next_question_ = units_ + 20 * kUnitsPerStep;
      ask_now();
    }
    return allows(purpose);
  }
  /// For the middle of long work that is not counted.
  void ask_now() { allowed_ = std::max(allowed_, ask_(units_ / kUnitsPerStep)); }
  uint64_t units() const { return units_; }
  bool allows(Purpose purpose) const { return purpose >= allowed_; }
  bool stopped() const { return !allows(Purpose::better_plan); }

 private:
  std::function<Purpose(uint64_t)> ask_;
  uint64_t units_ = 0;
  uint64_t next_question_ = 0;
  Purpose allowed_ = Purpose::better_plan;
};

}  // namespace vkpool
