// Planted faults.

#include "core/vulkan_flags.h"
#include "support/helpers.h"
#include "support/scripted_policy.h"

namespace vkpool::test {
namespace {

/// "EVENT: MESSAGE" for a corrupt run, else its status.
std::string verdict_on(const std::string& text, const PolicyFactory& policy, bool check = true) {
  SimDevice device({.limits = {.granularity = 1024},
                    .heaps = {{}},
                    .types = {{0, memory_flag::kDeviceLocal}, {0, memory_flag::kHostVisible}}});
  const Result result = replay(load_text(text), policy, device, {.check = check});
  if (result.status() != Status::corrupt) return std::string(to_string(result.status()));
  return std::to_string(result.failed_event) + ": " + result.failure->message;
}

PolicyFactory placing_at(std::vector<uint64_t> offsets) {
  return ScriptedPolicy::factory({std::move(offsets)});
}

/// Hands out block 0 whoever acquired it, and takes one only if `acquires` and nobody has.
struct BlockZeroPolicy final : Policy {
  BlockZeroPolicy(Backing& pool, bool& may_acquire) : backing(pool), acquires(may_acquire) {}
  std::optional<Placement> allocate(const Request& /*request*/) override {
    if (std::exchange(acquires, false)) backing.acquire(4096);
    return Placement{0, 0};
  }
  void deallocate(const Placement& /*placement*/) override {}

  Backing& backing;
  bool& acquires;
};

}  // namespace

TEST_CASE("the checker catches overlap from either side") {
  CHECK_EQ(verdict_on(events("a=64 b=64 c=64"), placing_at({0, 128, 64})), "ok");
  CHECK_EQ(verdict_on(events("a=64 -a b=64"), placing_at({0, 0})), "ok");
  const std::string below = verdict_on(events("a=65 b=64"), placing_at({0, 64}));
  CHECK_HAS(below, "1: id 'b'");
  CHECK_HAS(below, "overlap bytes 0 to 64 of a live request (id 'a'");
  CHECK_HAS(verdict_on(events("a=64 b=65"), placing_at({64, 0})), "overlap");
  CHECK_HAS(verdict_on(events("a=64 b=64"), placing_at({64, 64})), "overlap");
  CHECK_HAS(verdict_on(events("a=64 b=999"), placing_at({64, 0})), "overlap");
  CHECK_EQ(verdict_on(events("a=65 b=64"), placing_at({0, 64}), false), "ok");
}

TEST_CASE("the checker catches a shared granularity page towards both neighbours") {
  const std::string image =
      R"({"op":"alloc","id":"i","image":{"extent":[1280,1],"format":"R8_UINT"}})";
  CHECK_HAS(verdict_on(events("a=256") + image, placing_at({0, 256})),
            "1024-byte bufferImageGranularity page at offset 0 with a linear resource (id 'a'");
  CHECK_HAS(verdict_on(events("a=1280 b=256 -a") + image, placing_at({0, 1280, 0})),
            "page at offset 1024 with a linear resource (id 'b'");
  CHECK_HAS(verdict_on(image + events("a=1"), placing_at({0, 1984})), "with an optimal image");
  CHECK_EQ(verdict_on(events("a=1024 b=1") + image, placing_at({0, 3072, 1024})), "ok");
}

TEST_CASE("the constant-time checks stay on under no-check") {
  for (const bool check : {true, false}) {
    CHECK_HAS(verdict_on(events("a=8"), placing_at({32}), check), "not aligned to 64");
    CHECK_HAS(verdict_on(events("a=8@256"), placing_at({128}), check), "not aligned to 256");
    CHECK_HAS(verdict_on(events("a=65"), placing_at({kMB - 64}), check), "past the end");
    CHECK_HAS(verdict_on(events("a=128"), placing_at({kUnlimited - 63}), check), "past the end");
    CHECK_HAS(verdict_on(events("a=8"), ScriptedPolicy::factory({{0}, 0}), check), "0 bytes");

    const PolicyFactory releasing = ScriptedPolicy::factory({{0, 64}, 4096, true});
    CHECK_HAS(verdict_on(events("a=8 b=8 -a"), releasing, check),
              "released block 0 with 1 live request in it");
    CHECK_HAS(verdict_on(events("a=8 -a b=8"), releasing, check), "block 0 is not held");

    bool acquires = true;
    const PolicyFactory thief{
        [&](Backing& backing) { return std::make_unique<BlockZeroPolicy>(backing, acquires); }};
    CHECK_HAS(
        verdict_on(events("a=8 -a") + R"({"op":"alloc","id":1,"size":8,"memory":"host_visible"})",
                   thief, check),
        "has memory type 0, and the request needs type 1");
  }
}

}  // namespace vkpool::test
