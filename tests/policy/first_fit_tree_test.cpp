#include "policy/ranges/first_fit_tree.h"

#include <algorithm>
#include <array>
#include <map>

#include "support/property.h"

namespace vkpool::test {

TEST_CASE("a first-fit tree answers as a walk along its lists would") {
  check_property(100, [] {
    FirstFitTree<uint64_t> tree;
    std::array<std::map<uint64_t, std::pair<uint64_t, uint32_t>>, 3> lists;
    for (uint32_t id = 0; id < 200; ++id) {
      const uint64_t number = draw(0, 2);
      const uint64_t key = draw(0, 30);
      auto& list = lists.at(number);
      if (draw(0, 2) == 0) {
        tree.erase(number, key);
        list.erase(key);
      } else {
        tree.set(number, key, (list[key] = {draw(0, 50), id}).first, id);
      }
      const uint64_t size = draw(1, 51);
      const auto first =
          std::ranges::find_if(list, [&](const auto& entry) { return entry.second.first >= size; });
      RC_ASSERT(tree.first_fit(number, size) ==
                (first == list.end() ? kNone : first->second.second));
    }
  });
}

}  // namespace vkpool::test
