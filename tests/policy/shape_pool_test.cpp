#include "policy/registry.h"
#include "support/audit_device.h"
#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("shape-pool hits only on the same shape and dtype and size") {
  const auto hits = [](const std::string& first, const std::string& second) {
    const std::string text = R"([{"op":"alloc","id":1,)" + first +
                             R"(},{"op":"return","id":1},{"op":"alloc","id":2,)" + second + "}]";
    return simulate_json(text, "shape-pool").figures.reuses() == 1;
  };
  CHECK(hits(R"("shape":[2,3])", R"("shape":[2,3],"dtype":"f32","alignment":4096,"tag":"other")"));
  CHECK(hits(R"("size":24)", R"("shape":[24],"dtype":"u8")"));
  CHECK_FALSE(hits(R"("shape":[2,3])", R"("shape":[3,2])"));
  CHECK_FALSE(hits(R"("shape":[2,3])", R"("shape":[2,3],"dtype":"i32")"));
  CHECK_FALSE(hits(R"("shape":[2,3])", R"("shape":[2,3],"size":32)"));
  CHECK_FALSE(hits(R"("shape":[2,3])", R"("size":24)"));
  CHECK_FALSE(hits(R"("size":24)", R"("size":24,"separate":true)"));
  CHECK(hits(R"("size":24,"separate":true)", R"("size":24)"));
  const std::string image = R"("image":{"extent":[2,3],"format":"R32_UINT"})";
  CHECK(hits(image, image));
  CHECK_FALSE(hits(image, R"("image":{"extent":[3,2],"format":"R32_UINT"})"));
}

TEST_CASE("shape-pool zeroes every request unless told not to") {
  const Trace trace =
      load_text(events("a=8 -a b=8") + R"({"op":"alloc","id":"c","shape":[2],"fill":"ones"})");
  const auto fills = [&](const char* policy) {
    AuditDevice device;
    replay(trace, parse_policy(policy), device);
    std::vector<uint32_t> words;
    for (const Pattern& pattern : device.writes) words.push_back(pattern.repeated[0]);
    return words;
  };
  CHECK_EQ(fills("shape-pool"), std::vector<uint32_t>{0, 0, 0x3F800000});
  CHECK_EQ(fills("shape-pool:zero=false"), std::vector<uint32_t>{0x3F800000});
}

TEST_CASE("max_cached evicts the least recently returned") {
  // Returning c takes the cache to 600, so b goes; a and c then hit and b misses.
  const char* script = "a=100 b=200 c=300 -b -a -c a=100 c=300 b=200";
  CHECK_EQ(simulate(script, "shape-pool:max_cached=599").figures.allocations, 4);
  CHECK_EQ(simulate(script, "shape-pool:max_cached=600").figures.allocations, 3);
  CHECK_EQ(simulate(script, "shape-pool:max_cached=0").figures.allocations, 6);
  // A block above the cap goes alone.
  CHECK_EQ(simulate("a=100 b=900 -a -b", "shape-pool:max_cached=500").figures.final_reserved_bytes,
           100);
}

TEST_CASE("max_age frees a block once it has been idle for that many whole phases") {
  for (const std::string pool : {"shape-pool", "size-multimap"}) {
    const auto allocations = [&](const char* script, const char* age) {
      return simulate(script, pool + ":max_age=" + age).figures.allocations;
    };
    CHECK_EQ(allocations("a=64 -a b=64 -b | c=64", "0"), 2);
    CHECK_EQ(allocations("a=64 -a | b=64 -b | c=64", "1"), 1);
    CHECK_EQ(allocations("a=64 -a | | b=64", "1"), 2);
    CHECK_EQ(allocations("a=64 | | -a | b=64", "1"), 1);
    CHECK_EQ(simulate("a=64 b=128 -a | -b |", pool + ":max_age=1").figures.final_reserved_bytes,
             128);
  }
}

}  // namespace vkpool::test
