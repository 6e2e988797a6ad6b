#include <fmt/format.h>

#include "device/device_json.h"
#include "sim/profile.h"
#include "support/drivers.h"
#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

constexpr const char* kOneHeap =
    R"({"limits":{"maxMemoryAllocationSize":4294967292},"heaps":[{"size_bytes":4133625856}],"memory_types":[{"heap":0,"flags":["device_local"]}]})";

nlohmann::json result_of(const std::string& trace, const std::string& options) {
  const TempDir folder;
  folder.write("t.json", trace);
  folder.write("one-heap.json", kOneHeap);
  return shell(folder, "FAULT=neighbours vkpool replay t.json --format json " + options)
      .json()["results"][0];
}

void check_failure(const nlohmann::json& result, const char* status, int event,
                   std::initializer_list<const char*> parts) {
  CHECK_EQ(result["status"], status);
  CHECK_EQ(result["failed_event"], event);
  for (const char* part : parts) CHECK_HAS(result["message"].dump(), part);
}

TEST_CASE("the count of allocations is limited, cached blocks included") {
  const auto result = result_of(events(repeat(1, 4096, "$=4KB") + "-1 -2 last=8KB"),
                                "-d sim:adreno-730 -p shape-pool");
  check_failure(result, "too_many_allocations", 4098,
                {"maxMemoryAllocationCount of 4,096; 2 of those are idle"});
  CHECK_EQ(result["peak_device_allocations"], 4096);
  CHECK_EQ(result["estimate"], true);
  check_failure(result_of(events(repeat(1, 4097, "$=4KB")), "-d sim:adreno-730 -p direct"),
                "too_many_allocations", 4096, {});
}

TEST_CASE("one arena breaks the size limit where no tensor does, and chunks fit") {
  const std::string trace = events(repeat(1, 5, "$=1GB"));
  check_failure(result_of(trace, "-d sim:rx-6800-xt -p bump:chunk=5GB,grow=false"),
                "allocation_too_large", 0,
                {"maxMemoryAllocationSize of 2,147,483,648", "The request itself fits"});
  CHECK_EQ(result_of(trace, "-d sim:rx-6800-xt -p bump:chunk=2GB")["status"], "ok");
}

TEST_CASE("a request under the advertised maximum names the heap, beside the other limits") {
  const auto result =
      result_of(events("a=4200000000"), "-d sim:one-heap.json -p direct --budget 5GB");
  check_failure(
      result, "out_of_memory", 0,
      {"does not fit heap 0 of 4,133,625,856",
       "maxMemoryAllocationSize 4,294,967,292; heap 0 4,133,625,856; budget 5,368,709,120"});
  CHECK_EQ(result["refused_by"], "heap");
}

TEST_CASE(
    "a large buffer in the small mappable heap fails, and fits if the flag is only preferred") {
  const auto request = [](const char* flags) {
    return fmt::format(R"({{"op":"alloc","id":1,"size":536870912,{}}})", flags);
  };
  check_failure(result_of(request(R"("memory":["device_local","host_visible"])"),
                          "-d sim:rtx-3060 -p direct"),
                "out_of_memory", 0,
                {"heap 2 of 224,395,264", "type 5 is the first with device_local, host_visible",
                 "if device_local were only preferred, it could go to type 3 in heap 1"});
  const auto preferred =
      result_of(request(R"("memory":["device_local"],"prefer":["host_visible"])") +
                    R"({"op":"return","id":1})",
                "-d sim:rtx-3060 -p tlsf");
  CHECK_EQ(preferred["status"], "ok");
  CHECK_EQ(preferred["fallback_requests"], 1);
  CHECK_EQ(preferred["heaps"][0]["headroom_bytes"], 12'703'498'240 - 536'870'912);
}

TEST_CASE("flags that a phone cannot supply are no lack of memory") {
  check_failure(
      result_of(
          R"({"op":"alloc","id":1,"size":64,"memory":["host_visible","host_coherent","host_cached"]})",
          "-d sim:mali-g710 -p direct"),
      "no_memory_type", 0, {"type 0 lacks host_cached; type 1 lacks host_coherent"});
}

TEST_CASE("a block holds its own request whatever the roundings, on every device") {
  for (const DeviceProfile& profile : built_in_profiles()) {
    const Profiled run(events("a=15630480"), "halide-block:multiple=32", {}, profile.info);
    CHECK_FALSE(run.profile.result.failure);
    CHECK_EQ(run.profile.allocations.at(0).required, 15'630'480);
    CHECK_EQ(run.profile.allocations.at(0).size, 15'630'528);
  }
}

TEST_CASE(
    "an image that shares a page with the buffer after it is caught, and no policy does that") {
  const std::string trace =
      events("a=1280@256 b=256@256#after -a") +
      R"({"op":"alloc","id":"i","alignment":256,"image":{"extent":[20,16],"format":"R8G8B8A8_UNORM"}})";
  check_failure(result_of(trace, "-d sim:rtx-3060 -p plugin:path=$PROGRAMS/libfaulty.so"),
                "corrupt", 3,
                {"id 'i'", "1024-byte bufferImageGranularity page at offset 1024",
                 "id 'b', 256 bytes, 'after'"});
  for (const PolicyInfo& policy : available_policies())
    CHECK_FALSE(simulate_json(trace, policy.name, {}, find_profile("rtx-3060").info).failure);
}

TEST_CASE("the built-in profiles have the published figures") {
  const std::string path = source_path("../shared/public/devices.json");
  SKIP_UNLESS(std::filesystem::exists(path), "no ../shared");
  const auto published = nlohmann::json::parse(read_file(path))["devices"];
  CHECK_EQ(built_in_profiles().size(), published.size());
  for (const auto& device : published) {
    const DeviceInfo info = find_profile(device["id"]).info;
    // That summary of the reports leaves this limit out.
    Json limits = to_json(info)["limits"];
    limits.erase("maxBufferSize");
    for (const auto& [key, value] : limits.items())
      CHECK_EQ(value.dump(), device["limits"].value(key, nlohmann::json()).dump());
    for (const auto& heap : device["memoryHeaps"])
      CHECK_EQ(info.heaps.at(heap["index"]).size, heap["size"]);
    for (const auto& type : device["memoryTypes"]) {
      CHECK_EQ(info.types.at(type["index"]).flags, type["propertyFlags"]);
      CHECK_EQ(info.types.at(type["index"]).heap, type["heapIndex"]);
    }
    CHECK_HAS(info.source, device["gpuinfo_report_id"].dump());
  }
}

TEST_CASE("vulkaninfo's JSON is read in its old and new layouts") {
  const std::string properties =
      R"("VkPhysicalDeviceProperties":{"deviceName":"G","limits":{"maxMemoryAllocationCount":7,"bufferImageGranularity":1024}})";
  const DeviceProfile old = read_profile(Json::parse(
      '{' + properties +
      R"(,"VkPhysicalDeviceMemoryProperties":{"memoryHeaps":[{"flags":1,"size":900}],"memoryTypes":[{"heapIndex":0,"propertyFlags":7}]}})"));
  CHECK_EQ(old.info.heaps.at(0).size, 900);
  CHECK_EQ(old.info.types.at(0).flags, 7);
  const DeviceProfile recent = read_profile(
      Json::parse(R"({"capabilities":{"device":{"properties":{)" + properties +
                  R"(,"VkPhysicalDeviceVulkan11Properties":{"maxMemoryAllocationSize":5}}}}})"));
  CHECK_EQ(recent.info.limits.max_allocation_count, 7);
  CHECK_EQ(recent.info.limits.max_allocation_size, 5);
  CHECK(recent.info.estimate);
  CHECK_HAS(recent.assumptions, "no heaps");
}

TEST_CASE("a bad profile is refused with its cause") {
  const auto error = [](const char* from, const char* to) {
    return error_of(
        [&] { find_profile(TempDir().write("d.json", replace_all(kOneHeap, from, to))); });
  };
  CHECK_HAS(error("maxMemoryAllocationSize", "maxMemoryAlocationSize"),
            "did you mean 'maxMemoryAllocationSize'");
  CHECK_HAS(error("maxMemoryAllocationSize", "nonCoherentAtomSize"),
            "d.json: 'nonCoherentAtomSize' must be a power of two");
  CHECK_HAS(error(R"("heap":0)", R"("heap":1)"), "heap 1, which is not listed");
  CHECK_HAS(error("size_bytes", "size"), "has no 'size_bytes'");
  CHECK_HAS(error("maxMemoryAllocationSize", "biggest"), "'biggest'");
  CHECK_HAS(error(R"("heaps")", R"("buffers":{"storage":{"aligment":4}},"heaps")"),
            "did you mean 'alignment'");
  CHECK_HAS(error(R"("heaps")", R"("buffers":{"storage":4},"heaps")"), "should be an object");
  CHECK_HAS(error_of([] { find_profile("rtx3060"); }), "did you mean 'rtx-3060'");
  CHECK_HAS(shell("vkpool devices -d sim:").err, "nothing after its colon");
}

TEST_CASE("only a usage with an exact rule gives more than an estimate") {
  const auto is_estimate = [](const std::string& rule, const std::string& usage) {
    const TempDir folder;
    folder.write("t.json", R"([{"op":"alloc","id":1,"size":4,"usage":[")" + usage + R"("]}])");
    folder.write("d.json", replace_all(kOneHeap, R"("heaps")",
                                       R"("buffers":{"storage":)" + rule + R"(},"heaps")"));
    return shell(folder, "vkpool replay t.json -d sim:d.json --format json")
               .json()["results"][0]["estimate"] == true;
  };
  CHECK_FALSE(is_estimate(R"({"exact":true})", "storage"));
  CHECK(is_estimate(R"({"exact":true})", "uniform"));
  CHECK(is_estimate("{}", "storage"));
}

TEST_CASE("headroom is what the budget leaves, if that is less than the heap does") {
  CHECK_EQ(result_of(events("a=1000"), "-d sim:apple-m1 -p direct --budget 1500")["headroom_bytes"],
           500);
}

TEST_CASE("-d repeats in compare and gate, and shows what fits where") {
  const TempDir folder;
  folder.write("t.json", events("a=1536MB"));
  const std::string devices = " -p direct -d sim:adreno-730 -d sim:apple-m1";
  const Ran ran = shell(folder, "vkpool compare t.json" + devices);
  CHECK_HAS(ran.out, "allocation_too_large at event 0  ≈1,536.0 at 0.00%; 6,656.0 free in heap 0");
  CHECK_HAS(ran.out, "No policy fits everywhere");
  CHECK_EQ(
      shell(folder, "vkpool compare t.json --format json" + devices).json()["results"][1]["device"],
      "sim:apple-m1");
  CHECK_EQ(shell(folder, "vkpool gate t.json --baseline b.json --update" + devices).exit_code, 1);
  folder.write("t.json", events("a=1GB"));
  CHECK_EQ(shell(folder, "vkpool gate t.json --baseline b.json --update" + devices).exit_code, 0);
  CHECK_HAS(shell(folder, "vkpool gate t.json --baseline b.json").out, "Gate passed: 2 results");
  CHECK_HAS(shell(folder, "vkpool replay t.json" + devices).err, "takes one device");
}

TEST_CASE("driver: an exported profile predicts the real figures of every policy on buffers") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  REQUIRE_EQ(shell(folder,
                   "vkpool devices --export d.json && sed -n 2,300p "
                   "$TRACES/real/regnet-train-adam.json >t.json")
                 .exit_code,
             0);
  CHECK_EQ(shell(folder, "vkpool devices -d sim:d.json").err, "");
  const auto figures = [&](const std::string& device) {
    auto results =
        shell(folder, "vkpool compare t.json $TRACES/staging.csv --format json -d " + device)
            .json()["results"];
    for (auto& result : results) {
      for (const char* key : {"device", "timing", "driver", "handle_cache", "filled_bytes",
                              "unfilled_requests", "heaps"})
        result.erase(key);
    }
    return results;
  };
  const auto predicted = figures("sim:d.json");
  CHECK_GE(predicted.size(), 24);
  if (driver.name() != "gpu" || predicted[0]["estimate"] == false)
    CHECK_EQ(predicted, figures("vulkan"));
}

}  // namespace
}  // namespace vkpool::test
