#include "policy/registry.h"

#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("a mistyped policy or option gets a suggestion") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"shapepool", "did you mean 'shape-pool'?"},
      {"zzz", "use one of shape-pool, size-multimap"},
      {"bump,direct", "repeat -p"},
      {"bump:chunks=1MB", "did you mean 'chunk'?"},
      {"bump:chunk", "chunk=SIZE"},
      {"bump:chunk=0", "at least 1 byte"},
      {"bump:chunk=1,chunk=2", "twice"},
      {"bump:alignment=48", "power of two"},
      {"bump:grow=maybe", "neither true nor false"},
      {"size-multimap:max_slack=10", "write 10%"},
      {"direct:trim", "takes no options"},
      {"Shape_Pool: trim, max-cached = off", "no error"},
  };
  for (const auto& each : cases)
    CHECK_HAS(error_of([&] { parse_policy(each.first); }), each.second);
}

}  // namespace vkpool::test
