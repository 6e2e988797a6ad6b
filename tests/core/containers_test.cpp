#include <algorithm>

#include "core/interner.h"
#include "core/long_list.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

TEST_CASE("a long list keeps its order across its pieces") {
  constexpr uint32_t kCount = 140'000;
  LongList<uint32_t> list;
  CHECK(list.begin() == list.end());
  for (uint32_t value = 0; value < kCount; ++value) list.append() = value;
  uint32_t next = 0;
  CHECK(std::ranges::all_of(list, [&](uint32_t value) { return value == next++; }));
  CHECK_EQ(next, kCount);
  CHECK_EQ(list[65'536], 65'536);
  CHECK_EQ(list.back(), kCount - 1);
}

TEST_CASE(
    "values interned together are numbered as they first appear, even if all hashes collide") {
  struct SameHash {
    size_t operator()(int /*value*/) const { return 7; }
  };
  Interner<int, int, SameHash> interner;
  interner.intern(50);
  interner.intern(60);
  std::array<uint32_t, kMostInternedTogether> numbers{};
  interner.intern_together(std::vector{60, 70, 50, 70, 80, 60}, numbers, std::identity());
  CHECK_EQ(std::vector(numbers.begin(), numbers.begin() + 6),
           std::vector<uint32_t>{1, 2, 0, 2, 3, 1});
  CHECK_EQ(interner.size(), 4);
}

}  // namespace
}  // namespace vkpool::test
