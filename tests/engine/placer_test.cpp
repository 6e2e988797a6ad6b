#include "engine/placer.h"
#include "policy/registry.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

TEST_CASE("a retired request keeps its memory until it is completed") {
  const Trace trace = load_text(events("a=1MB"));
  const PolicyFactory policy = parse_policy("size-multimap");
  SimDevice device;
  Placer placer(trace, policy, device, 2 * kMB, /*check=*/true, [](uint32_t) { return ""; });
  placer.resolver().resolve_all();
  uint32_t number = 0;
  const auto allocate = [&](Suballocation& request) {
    placer.ledger().begin_event(number);
    return placer.allocate(request, {0, number++}, [] { return std::optional<Failure>(); });
  };

  std::array<Suballocation, 3> requests;
  REQUIRE_FALSE(allocate(requests[0]));
  placer.retire(requests[0]);
  REQUIRE_FALSE(allocate(requests[1]));
  CHECK_NE(requests[1].placement.block, requests[0].placement.block);
  CHECK_EQ(placer.retired_requests(), 1);
  CHECK(allocate(requests[2]).value().refused_by() == RefusedBy::budget);
  CHECK(requests[2].state == Suballocation::State::empty);

  REQUIRE_FALSE(placer.complete(requests[0]));
  REQUIRE_FALSE(allocate(requests[2]));
  CHECK_EQ(requests[2].placement.block, requests[0].placement.block);
  CHECK_EQ(placer.retired_requests(), 0);
  const Figures figures = placer.ledger().figures();
  CHECK_EQ(figures.requests, 3);
  CHECK_EQ(figures.allocations, 2);
  CHECK_EQ(figures.peak_live_bytes, 2 * kMB);
}

TEST_CASE("a limit's name and its value agree") {
  CHECK_EQ(Failure::refusal(Status::out_of_memory, RefusedBy::heap, "").limit, "heap");
  CHECK(Failure{.limit = "maxBufferSize"}.refused_by() == RefusedBy::max_buffer_size);
  CHECK(Failure{.limit = "image format"}.refused_by() == RefusedBy::image_format);
  CHECK(Failure{}.refused_by() == RefusedBy::nothing);
}

}  // namespace
}  // namespace vkpool::test
