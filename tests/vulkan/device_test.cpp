#include <fmt/format.h>

#include "core/image_format.h"
#include "core/vulkan_flags.h"
#include "device/memory_type.h"
#include "policy/registry.h"
#include "support/drivers.h"
#include "support/helpers.h"
#include "support/scripted_policy.h"
#include "vulkan/vulkan_device.h"

namespace vkpool::test {
namespace {

Result replay_on(TestDriver& driver, const std::string& text, const PolicyFactory& policy,
                 const ReplayOptions& options = {.verify = true}) {
  const auto device = VulkanDevice::open(driver.instance(), driver.adapter());
  Result result = replay(load_text(text), policy, *device, options);
  result.driver = device->close();
  return result;
}

void check_silent(const DriverReport& report) {
  CHECK_EQ(report.validated, kCanValidate);
  for (const std::string& message : report.validation_messages) FAIL_CHECK(message);
}

uint64_t calls_to(const Result& result, std::string_view name) {
  return std::ranges::find(result.driver->calls, name, &DriverCall::name)->count;
}

/// Runs `action` on a resource in dedicated memory, and gives the first failed check.
std::optional<Mismatch> with_resource(TestDriver& driver, const ResourceDesc& desc,
                                      const std::function<void(Device&, ResourceId)>& action) {
  const auto device = VulkanDevice::open(driver.instance(), driver.adapter());
  const CreatedResource resource = *device->create(desc);
  const uint32_t type = *choose_memory_type(device->info(), resource.requirements.type_bits, 0, 0);
  const MemoryId memory = *device->allocate(type, resource.requirements.size, resource.id);
  REQUIRE_FALSE(device->bind(resource.id, memory, 0));
  action(*device, resource.id);
  REQUIRE_FALSE(device->finish());
  const auto mismatch = device->mismatch();
  device->destroy(resource.id);
  device->free(memory);
  check_silent(device->close());
  return mismatch;
}

std::string request_line(const char* id, const std::string& fields) {
  return fmt::format("{{\"op\":\"alloc\",\"id\":\"{}\",{}}}\n", id, fields);
}

}  // namespace

TEST_CASE("driver: verify catches an overlap that no-check lets through") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const std::vector<std::string> victims{
      R"("size":8192)",
      R"("size":4099)",
      R"("size":8192,"usage":["vertex"])",
      R"("image":{"extent":[128,128],"format":"R8G8B8A8_UNORM"})",
      R"("image":{"extent":[128,128],"format":"D16_UNORM"})",
  };
  for (const std::string& victim : victims) {
    INFO(victim);
    const std::string text = request_line("victim", victim) + events("b=4096 -b -victim");
    const ReplayOptions options{.check = false, .verify = true};
    const Result result = replay_on(driver, text, ScriptedPolicy::factory({{0, 4096}}), options);
    REQUIRE_EQ(result.status(), Status::corrupt);
    CHECK_EQ(result.failed_event, 3);
    CHECK_HAS(result.failure->message, "id 'victim'");
    CHECK_HAS(result.failure->message,
              victim.starts_with("\"size") ? "byte 4,096 was overwritten" : "overwritten");
    CHECK_FALSE(replay_on(driver, text, ScriptedPolicy::factory({{0, kMB / 2}}), options).failure);
  }
}

TEST_CASE("driver: verify checks what is still live and beyond one descriptor's range") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Result result = replay_on(driver, events("a=65M b=16"),
                                  ScriptedPolicy::factory({{0, 64 * kMB + 4096}, 65 * kMB}),
                                  {.check = false, .verify = true});
  REQUIRE_EQ(result.status(), Status::corrupt);
  CHECK_HAS(result.failure->message, "byte 67,112,960 ");
  check_silent(*result.driver);
}

TEST_CASE("driver: fills replace every byte of dirty memory") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Pattern dirt{.kind = Pattern::Kind::unique, .seed = 7};
  const auto ones = [](DType dtype) { return Pattern{Pattern::Kind::ones, repeated_one(dtype)}; };
  const auto image = [](const char* format) {
    return ResourceDesc{
        .image = ImageDesc{.extent = {33, 7, 1}, .format = format, .mips = 3, .layers = 2}};
  };
  const std::vector<std::pair<ResourceDesc, Pattern>> cases{
      {{1001, kStorageBufferUsage}, {}},
      {{3, kStorageBufferUsage}, ones(DType::u8)},
      {{1002, kStorageBufferUsage}, ones(DType::f16)},
      {{1000, kStorageBufferUsage}, ones(DType::f64)},
      {{1000, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT}, ones(DType::i64)},
      {image("R8G8B8A8_UNORM"), {}},
      {image("R16G16B16A16_SFLOAT"), ones(DType::f16)},
      {image("R32_UINT"), ones(DType::u32)},
  };
  for (const auto& each : cases) {
    for (const bool filled : {true, false}) {
      const auto mismatch = with_resource(driver, each.first, [&](Device& device, ResourceId id) {
        REQUIRE(*device.write(id, dirt));
        if (filled) REQUIRE(*device.write(id, each.second));
        REQUIRE(*device.check(id, each.second, 0));
      });
      CHECK_EQ(mismatch.has_value(), !filled);
    }
  }
}

TEST_CASE("driver: images of every build are verified whole or refused with a reason") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const std::vector<std::string> images{
      R"({"type":"1d","extent":[777],"format":"R8_UNORM","layers":3})",
      R"({"extent":[1500,1100],"format":"R8G8B8A8_SNORM","mips":11})",
      R"({"type":"3d","extent":[130,130,70],"format":"R32_SFLOAT","mips":2})",
      R"({"extent":[256,256],"format":"R16G16B16A16_SFLOAT","layers":9})",
      R"({"extent":[130,66],"format":"BC1_RGB_UNORM_BLOCK","mips":8})",
      R"({"extent":[64,34],"format":"G8_B8R8_2PLANE_420_UNORM"})",
      R"({"extent":[128,128],"format":"D32_SFLOAT_S8_UINT"})",
      R"({"extent":[128,128],"format":"R8G8B8A8_UNORM","samples":4})",
  };
  int verified = 0;
  for (const std::string& image : images) {
    INFO(image);
    const std::string request = request_line("i", "\"image\":" + image);
    const Result result = replay_on(driver, fmt::format("{0}{1}{0}", request, events("-i")),
                                    parse_policy("shape-pool"));
    check_silent(*result.driver);
    if (result.failure) CHECK_HAS(result.failure->message, "does not support");
    verified +=
        result.contents.verified_requests == 2 && result.contents.unfilled_requests == 0 ? 1 : 0;
  }
  CHECK_GE(verified, 5);

  const Result huge =
      replay_on(driver, request_line("i", R"("image":{"extent":[999999,1],"format":"R8_UNORM"})"),
                parse_policy("direct"));
  CHECK_EQ(huge.status(), Status::allocation_too_large);
}

TEST_CASE("driver: the driver's calls match the handle cache's counts") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Result result = replay_on(driver, events("a=1001 -a b=1001 c=64 -b d=1001"),
                                  parse_policy("size-multimap"), {});
  CHECK_EQ(result.handles->hits, 2);
  for (const char* call : {"vkCreateBuffer", "vkBindBufferMemory", "vkDestroyBuffer",
                           "vkAllocateMemory", "vkFreeMemory"}) {
    CHECK_EQ(calls_to(result, call), 2);
  }
  CHECK_EQ(calls_to(result, "vkQueueSubmit"), 0);
  CHECK_GT(result.driver->peak_host_bytes, 0);
  check_silent(*result.driver);
}

TEST_CASE("driver: validation reports a planted rebind") {
  SKIP_UNLESS(kCanValidate, "there is no validation layer for Windows here");
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const auto device = VulkanDevice::open(driver.instance(), driver.adapter());
  const CreatedResource buffer = *device->create({256, kStorageBufferUsage});
  const MemoryId memory =
      *device->allocate(*choose_memory_type(device->info(), buffer.requirements.type_bits, 0, 0),
                        buffer.requirements.size, {});
  for (int bind = 0; bind < 2; ++bind) device->bind(buffer.id, memory, 0);
  device->destroy(buffer.id);
  device->free(memory);
  const DriverReport report = device->close();
  REQUIRE_GE(report.validation_count, 1);
  CHECK_HAS(report.validation_messages[0], "vkBindBufferMemory");
}

TEST_CASE("driver: the allocation count holds with frees that wait for the device") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  const uint64_t most = driver.adapter().info.limits.max_allocation_count;
  SKIP_UNLESS(most <= 4096, "the limit is out of reach");
  std::string script;
  for (uint64_t id = 0; id < most; ++id) script += fmt::format("{}=64 ", id);
  const Result zeroed = replay_on(driver, events(script + "-1 x=128 y=128"),
                                  parse_policy("shape-pool:max_cached=0"), {});
  CHECK_EQ(zeroed.status(), Status::too_many_allocations);
  CHECK_EQ(zeroed.failed_event, most + 2);
  check_silent(*zeroed.driver);
}

}  // namespace vkpool::test
