#include "policy/ranges/first_fit_tree.h"

#include <map>

#include "support/property.h"

namespace vkpool::test {

TEST_CASE("a first-fit tree answers as a walk along its lists would") {
  check_property(100, [] {
    FirstFitTree tree;
    std::map<FirstFitTree::Key, std::pair<uint64_t, uint32_t>> lists;
    const auto walk = [&](std::optional<uint64_t> list, uint64_t size) {
      for (const auto& [key, entry] : lists) {
        if (key.first == list.value_or(key.first) && entry.first >= size) return entry.second;
      }
      return kNone;
    };
    for (uint32_t id = 0; id < 200; ++id) {
      const FirstFitTree::Key key{draw(0, 2), draw(0, 30)};
      if (draw(0, 2) == 0) {
        tree.erase(key);
        lists.erase(key);
      } else {
        tree.set(key, (lists[key] = {draw(0, 50), id}).first, id);
      }
      const uint64_t size = draw(0, 51);
      RC_ASSERT(tree.first_fit(size) == walk(std::nullopt, size));
      RC_ASSERT(tree.first_fit_in(key.first, size) == walk(key.first, size));
    }
  });
}

}  // namespace vkpool::test
