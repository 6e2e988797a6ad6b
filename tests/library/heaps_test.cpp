// A mock driver with the heaps of a card, over a real driver that has one.

#include "core/units.h"
#include "support/application.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

constexpr VkMemoryPropertyFlags kOnCard = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

/// The small mappable heap comes before system memory, as NVK lists them.
void pretend_to_be_a_card() {
  Application::meddling.heaps = {{kGB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                                 {4 * kMB, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                                 {16 * kGB, 0}};
  Application::meddling.types = {{kOnCard, 0}, {kOnCard | kMappable, 1}, {kMappable, 2}};
}

#define REQUIRE_MOCK_CARD(driver)                                                               \
  REQUIRE_DRIVER(driver);                                                                       \
  SKIP_UNLESS((driver).name() != "gpu", "the mock needs a first memory type that is mappable"); \
  Application application(driver);                                                              \
  pretend_to_be_a_card()

TEST_CASE("driver: a request goes to the next heap when the driver refuses one that is not full") {
  TestDriver driver;
  REQUIRE_MOCK_CARD(driver);
  Application::meddling.exhausted_types = 0b011;
  Pool pool = application.pool();
  CHECK_EQ(pool.allocate({.size = kMB, .memory = {.preferred = kOnCard}})->memory_type, 2);
  CHECK_EQ(pool.allocate({.size = kMB, .memory = {kOnCard}}).failure().refused_by(),
           RefusedBy::driver);
}

TEST_CASE("driver: a mappable request goes on to system memory when the small heap is full") {
  TestDriver driver;
  REQUIRE_MOCK_CARD(driver);
  Pool pool = application.pool("direct");
  CHECK_EQ(pool.allocate({.size = 3 * kMB, .memory = {kMappable}})->memory_type, 1);
  const Allocation second = *pool.allocate({.size = 3 * kMB, .memory = {kMappable}});
  CHECK_EQ(second.memory_type, 2);
  CHECK_NE(second.mapped, nullptr);
}

TEST_CASE("driver: memory of a request's own names its buffer, unless a pool will use it again") {
  TestDriver driver;
  REQUIRE_MOCK_CARD(driver);
  for (const std::string policy :
       {"adaptive", "direct", "bump", "tlsf", "gpu-allocator", "shape-pool:zero=false"}) {
    INFO(policy);
    Pool pool = application.pool(policy);
    const Allocation own = *pool.allocate({.size = kMB, .memory = {.separate = true}});
    CHECK_EQ(Application::meddling.dedications.back(),
             policy.starts_with("shape") ? VK_NULL_HANDLE : own.buffer);
    CHECK_FALSE(pool.give_back(own));
    CHECK(pool.allocate({.size = kMB}));
    CHECK_EQ(Application::meddling.dedications.back(), VkBuffer{});
  }
}

TEST_CASE("driver: a driver that prefers dedicated memory gets it, while it has any") {
  TestDriver driver;
  REQUIRE_MOCK_CARD(driver);
  Application::meddling.dedicated_from = 2 * kMB;
  Pool pool = application.pool("tlsf");
  const Allocation large = *pool.allocate({.size = 2 * kMB});
  CHECK_EQ(Application::meddling.dedications, std::vector{large.buffer});
  Application::meddling.refuses_dedicated = true;
  const Allocation pooled = *pool.allocate({.size = 2 * kMB});
  CHECK_EQ(pool.allocate({.size = kMB})->memory, pooled.memory);
  CHECK_EQ(pooled.memory_type, 0);
}

TEST_CASE("driver: a pool records an image's flags and view formats") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application application(driver);
  const TempDir folder;
  PoolOptions options = application.options();
  options.record = folder.path("t.json");
  Outcome<Pool> pool = Pool::create(options);
  CHECK(pool->allocate_image({.format = VK_FORMAT_R8G8B8A8_SRGB,
                              .extent = {8, 8, 1},
                              .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT},
                             {VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_R8G8B8A8_UNORM}));
  CHECK(pool->allocate({.size = 64}, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT));
  CHECK_FALSE(pool->end_recording());
  CHECK_HAS(read_file(options.record),
            R"("flags":["mutable_format"],"view_formats":["R8G8B8A8_SRGB","R8G8B8A8_UNORM"])");
  CHECK_HAS(read_file(options.record), R"("usage":["storage","vertex"])");
}

}  // namespace
}  // namespace vkpool::test
