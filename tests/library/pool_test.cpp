#include <random>

#include "core/units.h"
#include "policy/registry.h"
#include "support/application.h"
#include "support/helpers.h"
#include "support/scripted_policy.h"
#include "vkpool/replay.h"

namespace vkpool::test {
namespace {

constexpr MemoryRequest kOnHost{VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT};

std::vector<uint8_t> repeated(const std::vector<uint8_t>& element, size_t times) {
  std::vector<uint8_t> bytes;
  while (times-- > 0) bytes.insert(bytes.end(), element.begin(), element.end());
  return bytes;
}

TEST_CASE("driver: a pool hands out zeros and ones, in memory that held something else") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  Pool pool = app.pool();
  for (const MemoryRequest& memory : {MemoryRequest{}, kOnHost}) {
    for (const auto& [dtype, one] : std::vector<std::pair<const char*, std::vector<uint8_t>>>{
             {"bool", {1}},
             {"f16", {0, 0x3C}},
             {"f32", {0, 0, 0x80, 0x3F}},
             {"i64", {1, 0, 0, 0, 0, 0, 0, 0}}}) {
      for (const Fill fill : {Fill::ones, Fill::zeros}) {
        const Allocation tensor =
            *pool.allocate({.shape = {7, 3}, .dtype = dtype, .fill = fill, .memory = memory});
        CHECK_EQ(tensor.mapped != nullptr, memory.required.has_value());
        CHECK(app.read(tensor) ==
              repeated(fill == Fill::ones ? one : std::vector<uint8_t>(one.size()), 21));
        CHECK_EQ(said(pool.give_back(tensor)), "ok");
      }
    }
  }
  const Allocation image = *pool.allocate_image(
      {.format = VK_FORMAT_R8G8B8A8_UNORM, .extent = {5, 3, 1}, .fill = Fill::ones});
  CHECK(app.read(image, {5, 3, 1}) == repeated({255}, 60));
  // Wine does not pass allocation callbacks on to the driver.
  if (!kIsWindows) CHECK_GT(app.host_memory.allocations(), 0);

  Pool zeroing = app.pool("shape-pool");
  const Allocation dirty = *zeroing.allocate({.size = 64, .fill = Fill::ones});
  CHECK_EQ(said(zeroing.finish_fills()), "ok");
  CHECK_EQ(said(zeroing.give_back(dirty)), "ok");
  const Allocation clean = *zeroing.allocate({.size = 64});
  CHECK_EQ(clean.buffer, dirty.buffer);
  CHECK(app.read(clean) == repeated({0}, 64));
}

TEST_CASE("driver: a return waits for its fence or timeline value") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  Pool pool = app.pool("size-multimap");
  VkFence fence = app.fence();
  VkSemaphore timeline = app.timeline();
  const Allocation first = *pool.allocate({.size = kKB});
  CHECK_EQ(said(pool.give_back(first, {fence})), "ok");
  const Allocation second = *pool.allocate({.size = kKB});
  const Allocation third = *pool.allocate({.size = kKB});
  CHECK_NE(second.memory, first.memory);
  CHECK_EQ(said(pool.give_back(second, {.timeline = timeline, .value = 5})), "ok");
  CHECK_EQ(said(pool.give_back(third, {.timeline = timeline, .value = 4})), "ok");
  CHECK_EQ(said(pool.clear()), "ok");
  CHECK_EQ(*pool.collect(), 3);
  CHECK_EQ(pool.statistics().final_live_requests, 3);

  app.signal(timeline, 4);
  CHECK_EQ(pool.allocate({.size = kKB})->memory, third.memory);
  app.signal(fence);
  CHECK_EQ(pool.allocate({.size = kKB})->memory, first.memory);
  CHECK_EQ(*pool.collect(), 1);
}

TEST_CASE("driver: a pool's errors are values, and it works on after them") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  CHECK_HAS(said(Pool::create({})), "bad_input: a pool needs both hooks");
  CHECK_HAS(said(Pool::create(app.options("adaptve"))), "did you mean 'adaptive'");
  CHECK_HAS(said(Pool::create(app.options("planned"))), "needs a whole trace");
  PoolOptions options = app.options();
  options.record = "/no/such/folder/trace.json";
  CHECK_HAS(said(Pool::create(options)), "cannot write");
  options.record = "";
  options.budget = kMB;

  Outcome<Pool> pool = Pool::create(options);
  const Allocation held = *pool->allocate({.size = kMB});
  CHECK_HAS(said(pool->allocate({})), "bad_input: the request is empty");
  CHECK_HAS(said(pool->allocate({.size = 4, .dtype = "f33"})), "bad_input");
  CHECK_HAS(said(pool->allocate_image({})), "needs a format");
  CHECK_HAS(said(pool->allocate_image(
                {.format = VK_FORMAT_R8_UNORM, .flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT})),
            "6 layers");
  CHECK_HAS(said(pool->flush(held)), "not mapped");
  CHECK_HAS(said(app.pool().give_back(held)), "belongs to another pool");
  CHECK_HAS(said(pool->give_back({})), "did not come from a pool");
  VkFence fence = app.fence();
  CHECK_EQ(said(pool->give_back(held, {fence})), "ok");
  CHECK_HAS(said(pool->give_back(held)), "already been given back");
  const std::string refused = said(pool->allocate({.size = kMB}));
  CHECK_HAS(refused, "out_of_memory");
  CHECK_HAS(refused, "1 return still waiting");
  app.signal(fence);

  Application other(driver);
  std::swap(app.context, other.context);
  CHECK_HAS(said(pool->allocate({.size = kMB})), "bad_input: the acquire hook gave another device");
  std::swap(app.context, other.context);
  CHECK_EQ(said(pool->allocate({.size = kMB})), "ok");
  const Pool moved = std::move(*pool);
  CHECK_HAS(said(pool->clear()), "moved from");
}

TEST_CASE("driver: a pool runs a policy of the application's own") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  CHECK_HAS(said(Pool::create(app.options(), PolicyFactory{})), "has no `create`");
  Outcome<Pool> pool = Pool::create(app.options(), ScriptedPolicy::factory({{8192, 8192}}));
  const Allocation first = *pool->allocate({.size = 256});
  CHECK_EQ(first.offset, 8192);
  CHECK_HAS(said(pool->allocate({.size = 256})), "corrupt");
  CHECK_HAS(said(pool->flush(first)), "corrupt");
  CHECK_HAS(said(pool->invalidate(first)), "corrupt");
  CHECK_HAS(said(pool->give_back(first)), "corrupt");
}

TEST_CASE("driver: a pool never waits for a fill that the application's own work holds up") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  Pool pool = app.pool();
  VkSemaphore gate = app.timeline();
  VkFence signalled = app.fence();
  app.signal(signalled);
  const uint64_t open = 1;
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo value{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            nullptr, 1, &open};
  const VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, &value, 1, &gate, &stage};
  app.vk.vkQueueSubmit(app.context.queue, 1, &submit, VK_NULL_HANDLE);

  for (const After& after : {After{}, After{signalled}})
    CHECK_EQ(said(pool.give_back(*pool.allocate({.size = kKB, .fill = Fill::zeros}), after)), "ok");
  CHECK_EQ(*pool.collect(), 2);
  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, gate, open};
  app.vk.vkSignalSemaphore(app.context.device, &signal);
  CHECK_EQ(said(pool.finish_fills()), "ok");
  CHECK_EQ(*pool.collect(), 0);
  for (int fills = 0; fills < 300; ++fills)
    CHECK(bool(pool.allocate({.size = 64, .fill = Fill::zeros})));
}

TEST_CASE("driver: a recording replays past a request that was refused") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  Figures statistics;
  {
    Application app(driver);
    PoolOptions options = app.options();
    options.budget = 8 * kMB;
    options.record = folder.path("trace.json");
    Outcome<Pool> pool = Pool::create(options);
    CHECK_EQ(said(pool->give_back(*pool->allocate({.size = 4 * kMB}))), "ok");
    CHECK_HAS(said(pool->allocate({.size = 9 * kMB})), "out_of_memory");
    CHECK_EQ(said(pool->allocate({.size = 4 * kMB})), "ok");
    statistics = pool->statistics();
  }
  const auto trace = LoadedTrace::load(folder.path("trace.json"));
  CHECK_HAS(trace->warnings().at(0), "1 request left out");
  CHECK_EQ(statistics.allocations, 2);
  CHECK(trace->replay("adaptive", {"vulkan", 8 * kMB})->figures == statistics);
}

TEST_CASE("driver: a pool records uses, and refuses one of an allocation that is given back") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  {
    Application app(driver);
    PoolOptions options = app.options();
    options.record = folder.path("trace.json");
    Outcome<Pool> pool = Pool::create(options);
    const std::vector<Allocation> both{*pool->allocate({.size = 64}),
                                       *pool->allocate({.size = 64})};
    CHECK_EQ(said(pool->use(both)), "ok");
    CHECK_EQ(said(pool->give_back(both[0])), "ok");
    CHECK_HAS(said(pool->use({both[1], both[0]})), "already been given back");
    CHECK_EQ(said(pool->use({both[1]})), "ok");
  }
  const Trace trace = load_trace(folder.path("trace.json"));
  REQUIRE_EQ(trace.uses.size(), 3);
  CHECK(trace.uses[1].together);
  CHECK_FALSE(trace.uses[2].together);
}

TEST_CASE("driver: a pool flushes whole atoms of memory that is not coherent") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  Application::meddling.hide_coherence = true;
  Pool pool = app.pool();
  const Allocation first = *pool.allocate({.size = 10, .memory = kOnHost});
  const Allocation second = *pool.allocate({.size = 10, .fill = Fill::ones, .memory = kOnHost});
  CHECK_EQ(said(pool.flush(first)), "ok");
  const auto& flushed = Application::meddling.flushed;
  REQUIRE_EQ(flushed.size(), 2);
  CHECK_EQ(flushed[0].offset, second.offset);
  CHECK_EQ(flushed[1].size % driver.adapter().info.limits.atom_size, 0);
  CHECK_GE(flushed[1].size, 10);
  CHECK_LE(flushed[1].offset + flushed[1].size, second.offset);
}

TEST_CASE("driver: whichever call the driver refuses, a pool says so and leaks nothing") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  for (uint64_t call = 1;; ++call) {
    Application::meddling = {.failing_call = call};
    Pool pool = app.pool("direct");
    std::vector<std::string> failures;
    for (const Outcome<Allocation>& outcome :
         {pool.allocate({.shape = {3}, .dtype = "f16", .fill = Fill::ones}),
          pool.allocate({.size = 100, .fill = Fill::zeros, .memory = kOnHost}),
          pool.allocate_image({.format = VK_FORMAT_R32_SFLOAT, .fill = Fill::zeros})}) {
      if (const auto failure = outcome ? pool.give_back(*outcome) : outcome.failure())
        failures.push_back(said(failure));
    }
    CHECK_EQ(said(pool.finish_fills()), "ok");
    CHECK_EQ(*pool.collect(), 0);
    CHECK_EQ(pool.statistics().final_reserved_bytes, 0);
    if (Application::meddling.calls < call) {
      CHECK_GT(call, 15);
      break;
    }
    REQUIRE_EQ(failures.size(), 1);
    CHECK_HAS(failures[0], "out_of_memory");
    CHECK_HAS(failures[0], "VK_ERROR_OUT_OF_DEVICE_MEMORY");
  }
}

void use_at_random(Pool& pool, VkSemaphore timeline, Application& app) {
  std::mt19937 random(7);
  std::vector<Allocation> live;
  for (uint64_t step = 1; step <= 200; ++step) {
    const auto side = static_cast<uint32_t>(1 + random() % 40);
    if (step % 40 == 0) pool.mark("step");
    if (step % 10 == 0) app.signal(timeline, step);
    if (step == 150) CHECK_EQ(said(pool.clear()), "ok");
    if (live.size() > random() % 20) {
      std::swap(live.back(), live[random() % live.size()]);
      CHECK_EQ(said(pool.give_back(
                   live.back(),
                   side % 2 == 0 ? After{} : After{.timeline = timeline, .value = step + 1})),
               "ok");
      live.pop_back();
    } else if (side % 4 == 0) {
      live.push_back(*pool.allocate_image(
          {.format = VK_FORMAT_R16_SFLOAT, .extent = {side, 99, 1}, .tag = "\"<\n"}));
    } else {
      live.push_back(*pool.allocate(
          {.shape = {side, 5000},
           .memory = {.alignment = 256, .separate = side == 1, .stream = side % 3}}));
    }
  }
}

TEST_CASE("driver: replaying a pool's recording gives its statistics, for every policy") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  std::vector<Figures> statistics;
  {
    Application app(driver);
    for (const PolicyInfo& policy : available_policies()) {
      PoolOptions options = app.options(std::string(policy.name));
      options.record = folder.path(options.policy + ".json");
      app.sparse.fall_back = true;
      Outcome<Pool> pool = Pool::create_sparse(options, app.sparse);
      use_at_random(*pool, app.timeline(), app);
      statistics.push_back(pool->statistics());
      CHECK_GT(statistics.back().steady_requests, 0);
    }
  }
  auto expected = statistics.begin();
  for (const PolicyInfo& policy : available_policies()) {
    const std::string name(policy.name);
    CAPTURE(name);
    const auto trace = LoadedTrace::load(folder.path(name + ".json"));
    CHECK(trace->warnings().empty());
    CHECK(trace->replay(name, {"vulkan"})->figures == *expected++);
  }
}

TEST_CASE("the library replays a trace, with a policy by name or of the caller's own") {
  class OneEach final : public Policy {
   public:
    explicit OneEach(Backing& backing) : backing_(backing) {}
    std::optional<Placement> allocate(const Request& request) override {
      return Placement{backing_.acquire(2 * request.size).value()};
    }
    void deallocate(const Placement& placement) override { backing_.release(placement.block); }

   private:
    Backing& backing_;
  };
  const TempDir folder;
  const auto trace = LoadedTrace::load(folder.write("two.json", events("a=1MB -a b=1MB")));
  CHECK_EQ(trace->name(), "two");
  CHECK_EQ(trace->replay("bump")->figures.peak_reserved_bytes, 4 * kMB);
  CHECK_EQ(trace->replay("bump")->figures.reuse_rate(), 0.5);
  const PolicyFactory own{[](Backing& backing) { return std::make_unique<OneEach>(backing); }};
  CHECK_EQ(trace->replay(own)->figures.peak_reserved_bytes, 2 * kMB);
  CHECK_HAS(said(trace->replay("bump", {.budget = kMB})->failure), "out_of_memory");
  CHECK_HAS(said(trace->replay("bump", {"sim:nothing"})), "bad_input");
  CHECK_HAS(said(LoadedTrace::load(folder.write("bad.json", events("-a")))), "bad.json:1");
}

}  // namespace
}  // namespace vkpool::test
