#pragma once

#include "plan/search/part.h"
#include "plan/search/seeded_random.h"

namespace vkpool {

/// The complete search for a part with pins or gaps, where items can interlock and stacking them
/// would miss plans. Every item starts as low as it may; two pieces that collide are tried one
/// above the other, and then the other way round.
Answer search_orderings(const Part& part, uint64_t capacity, uint64_t units, Effort& effort,
                        SeededRandom& random, Offsets& offsets);

/// With more pieces than this, `search_orderings` returns `unknown` at once.
inline constexpr size_t kMostOrderedPieces = 300;

}  // namespace vkpool
