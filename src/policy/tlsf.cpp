// Two-level segregated fit (Masmano and others, 2004), with its lists outside the memory.

#include "policy/ranges/by_class.h"
#include "policy/ranges/fitting_pool.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

RangeId find_by_class(const Holes<ByClass>& holes, uint64_t size, uint64_t alignment) {
  return holes.index().find(holes.ranges(), size, alignment);
}

}  // namespace

PolicyInfo tlsf_policy() {
  return {
      .name = "tlsf",
      .summary = "A good fit in constant time, from lists of holes by size class.",
      .options = {kBlockOption, kTrimOption},
      .configure = factory_of<FittingPool<ByClass, find_by_class>>,
  };
}

}  // namespace vkpool
