#pragma once

#include <cstdint>
#include <random>

namespace vkpool {

/// Seeded, and the same with every standard library.
class SeededRandom {
 public:
  uint64_t below(uint64_t count) { return engine_() % count; }
  /// From 0 up to 1.
  double share() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace vkpool
