#include "conformance/shrink.h"

#include <algorithm>
#include <bit>

namespace vkpool {
namespace {

class Shrinker {
 public:
  Shrinker(TestCase test, const std::function<bool(const TestCase&)>& fails)
      : trial_(std::move(test)), fails_(fails) {}

  TestCase run() && {
    do {
      progress_ = false;
      if (trial_.budget) attempt([](TestCase& test) { test.budget.reset(); });
      if (trial_.device) attempt([](TestCase& test) { test.device.reset(); });
      drop_steps();
      for (size_t step = 0; step < trial_.steps.size(); ++step) simplify(step);
    } while (progress_);
    return std::move(trial_);
  }

 private:
  template <typename Change>
  bool attempt(Change change) {
    TestCase candidate = trial_;
    change(candidate);
    if (!fails_(candidate)) return false;
    trial_ = std::move(candidate);
    return progress_ = true;
  }

  void drop_steps() {
    for (size_t length = std::bit_floor(trial_.steps.size()); length > 0; length /= 2) {
      for (size_t end = trial_.steps.size(); end > 0; end -= std::min(end, length)) {
        attempt([&](TestCase& test) {
          test.steps.erase(test.steps.begin() + static_cast<ptrdiff_t>(end - std::min(end, length)),
                           test.steps.begin() + static_cast<ptrdiff_t>(end));
        });
      }
    }
  }

  void simplify(size_t index) {
    using Step = TestCase::Step;
    const auto lower = [&](auto Step::*member, auto value) {
      return trial_.steps[index].*member > value &&
             attempt([&](TestCase& test) { test.steps[index].*member = value; });
    };
    for (const auto flag : {&Step::image, &Step::separate, &Step::host_memory}) lower(flag, false);
    lower(&Step::stream, 0U);
    for (const auto amount : {&Step::alignment, &Step::size}) {
      for (uint64_t value = 1; value < trial_.steps[index].*amount && !lower(amount, value);)
        value *= 2;
    }
  }

  TestCase trial_;
  const std::function<bool(const TestCase&)>& fails_;
  bool progress_ = false;
};

}  // namespace

TestCase shrink(TestCase test, const std::function<bool(const TestCase&)>& fails) {
  return Shrinker(std::move(test), fails).run();
}

}  // namespace vkpool
