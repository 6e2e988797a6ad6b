#pragma once

#include <cstdint>
#include <random>

namespace vkpool {

/// A seeded generator that gives the same numbers with every standard library.
class SeededRandom {
 public:
  uint64_t below(uint64_t count) { return engine_() % count; }
  /// Returns a number that is at least 0 and less than 1.
  double share() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace vkpool
