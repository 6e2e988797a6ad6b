#include "policy/ranges/fitting_pool.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

RangeId find_smallest(const Holes<BySize>& holes, uint64_t size, uint64_t alignment) {
  // Alignment can spoil any number of holes, so after this many the search skips to holes that are
  // large enough for any padding.
  constexpr int kMostSpoiled = 32;
  auto [hole, end] = holes.index().at_least(size);
  for (int spoiled = 0; hole != end && spoiled < kMostSpoiled; ++hole, ++spoiled) {
    if (holes[hole->second].holds(size, alignment)) return hole->second;
  }
  return holes.index().smallest(size + alignment - 64);
}

}  // namespace

PolicyInfo best_fit_policy() {
  return {
      .name = "best-fit",
      .summary = "Splits the smallest hole that fits, and merges holes on return.",
      .options = {kBlockOption, kTrimOption},
      .configure = factory_of<FittingPool<BySize, find_smallest>>,
  };
}

}  // namespace vkpool
