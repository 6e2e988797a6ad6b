#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {

TEST_CASE("driver: the small bundled traces verify and validate without a message") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran = shell("vkpool compare $TRACES -d vulkan --verify --validate --format json");
  CHECK_EQ(ran.err, "");
  REQUIRE_EQ(ran.exit_code, 0);
  const auto results = ran.json()["results"];
  CHECK_GE(results.size(), 36);
  for (const auto& result : results) {
    CHECK_EQ(result["device"], driver.adapter().info.id);
    if (kCanValidate) CHECK_EQ(result["validation"]["count"], 0);
    if (driver.name() != "gpu") CHECK_EQ(result["verification"]["requests"], result["requests"]);
  }
}

TEST_CASE("driver: the start of a real trace verifies and verifying changes no figure") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const std::string command =
      "sed -n 2,900p $TRACES/real/regnet-train-adam.json | vkpool replay - -p shape-pool -p bump "
      "--format json";
  const auto plain = shell(command).json()["results"];
  const Ran ran = shell(command + " --verify --validate");
  CHECK_EQ(ran.exit_code, 0);
  const auto verified = ran.json()["results"];
  for (size_t index = 0; index < 2; ++index) {
    CHECK_GT(verified[index]["verification"]["requests"], 500);
    for (const char* field : {"allocations", "peak_reserved_bytes", "at_peak", "handle_cache"}) {
      CHECK_EQ(verified[index][field], plain[index][field]);
    }
  }
}

TEST_CASE("driver: a policy that outgrows the heap shows out_of_memory and the others still run") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  // SwiftShader would touch all of it, and newer versions of lavapipe offer all of the host's RAM.
  SKIP_UNLESS(driver.name() == "lavapipe" && driver.adapter().info.heaps[0].size == 2 * kGB,
              "no 2 GiB lazy heap");
  const Ran ran = shell(
      "vkpool replay $TRACES/real/unet-varsize.json -p shape-pool:zero=false -p bump --format "
      "json");
  CHECK_EQ(ran.exit_code, 1);
  const auto results = ran.json()["results"];
  CHECK_EQ(results[0]["status"], "out_of_memory");
  CHECK_EQ(results[0]["refused_by"], "heap");
  CHECK_LE(results[0]["peak_reserved_bytes"], 2 * kGB);
  CHECK_EQ(results[1]["status"], "ok");
}

TEST_CASE("driver: buffers with a device address or an extension's usage validate") {
  SKIP_UNLESS(kCanValidate, "there is no validation layer for Windows here");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran =
      shell(R"(echo '{"op":"alloc","id":1,"size":99,"usage":["shader_device_address","storage"]}
    {"op":"alloc","id":2,"size":99,"usage":["transform_feedback"]}' | vkpool replay - --verify --validate)");
  CHECK_HAS(ran.out, "gave no message");
  CHECK_EQ(ran.exit_code, 0);
}

TEST_CASE("driver: a missing layer or extension or device is an error that lists what there is") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const std::string& name = driver.adapter().info.name;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--layer VK_LAYER_NONE", kCanValidate ? "VK_LAYER_KHRONOS_validation" : "VK_LAYER_VKPOOL"},
      {"--extension VK_KHR_maintenance", "VK_KHR_maintenance1"},
      {"-d vulkan:99", name},
      {"-d vulkan:no-such-name", name},
      {"--device-type virtual-gpu", name},
  };
  for (const auto& [options, listed] : cases) {
    const Ran ran = shell("vkpool replay $TRACES/tiny.json " + options);
    CHECK_EQ(ran.exit_code, 3);
    CHECK_HAS(ran.err, listed);
  }
  CHECK_EQ(shell("vkpool replay $TRACES/tiny.json --validate --extension VK_KHR_maintenance1 "
                 "--device-type " +
                 driver.adapter().info.kind + " -d 'vulkan:" + name.substr(1, 5) + "'")
               .exit_code,
           0);
}

TEST_CASE("driver: devices shows limits and probed alignments") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const auto device =
      shell("vkpool devices --format json").json()["devices"][driver.adapter().index];
  CHECK_EQ(device["name"], driver.adapter().info.name);
  CHECK_EQ(device["probes"][1]["usage"], "storage buffer");
  CHECK_GE(device["probes"][1]["required_bytes"], 1001);
  if (driver.name() == "swiftshader") {
    CHECK_EQ(device["limits"]["bufferImageGranularity"], 4096);
    CHECK_EQ(device["probes"][0]["alignment"], 16);
    CHECK_EQ(device["probes"][1]["alignment"], 256);
  }
}

}  // namespace vkpool::test
