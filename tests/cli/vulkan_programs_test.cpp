// What real Vulkan programs and real devices need of a replay.

#include <fmt/format.h>

#include "core/units.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

nlohmann::json replayed(const TempDir& folder, const std::string& arguments) {
  const Ran ran = shell(folder, "vkpool replay --format json " + arguments);
  INFO(ran.err);
  nlohmann::json report = ran.json();
  report["results"][0]["caveats"] = report["caveats"].dump();
  return report["results"][0];
}

nlohmann::json replayed(const std::string& arguments) { return replayed(TempDir(), arguments); }

TEST_CASE("driver: recordings with planar and newer formats replay under validation") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  for (const std::string trace : {"programs/ffmpeg-nv12.json.zst", "cases/new-format.json"}) {
    const auto result = replayed("-p tlsf --validate --verify $DATA/" + trace);
    CHECK_EQ(result["status"], "ok");
    if (kCanValidate) CHECK_EQ(result["validation"]["count"], 0);
    // The driver that recorded ffmpeg makes its images itself.
    if (driver.name() == "lavapipe26" && trace.starts_with("programs"))
      CHECK_LACKS(result["caveats"].dump(), "stand_in");
    if (trace.starts_with("cases")) {
      CHECK_HAS(result["caveats"].dump(), "stand_in");
      CHECK_EQ(result["peak_live_bytes"], 256 * 256);
    }
  }
}

TEST_CASE("a model recorded on unified memory fits a 12 GB card, and the guess is named") {
  const std::string llama = "$DATA/programs/llama-x140-scaled.json.zst -p direct -d sim:rtx-3060";
  const auto guessed = replayed(llama);
  CHECK_EQ(guessed["fits"], true);
  CHECK_EQ(guessed["heaps"][0]["peak_reserved_bytes"], guessed["peak_reserved_bytes"]);
  CHECK_HAS(guessed["caveats"].dump(), "memory_guessed");
  const auto assumed = replayed(llama + " --assume-memory Device-Local");
  CHECK_EQ(assumed["fits"], true);
  CHECK_LACKS(assumed["caveats"].dump(), "memory_guessed");
  // The card's system memory has 8 GB, and the model needs 9.
  CHECK_EQ(replayed(llama + " --assume-memory host_visible")["status"], "out_of_memory");
  CHECK_EQ(replayed(llama + " --assume-memory recorded")["status"], "out_of_memory");
  CHECK_HAS(shell("vkpool replay " + llama + " --assume-memory device_lokal").err,
            "did you mean 'device_local'");

  const auto renderer = replayed("$DATA/programs/rend-fif2.json.zst -p tlsf -d sim:rx-6800-xt");
  CHECK_EQ(renderer["heaps"][2]["peak_reserved_bytes"], 0);
}

TEST_CASE("what was never mapped is device-local, and what only the host can fill is not") {
  const TempDir folder;
  const auto buffer = [](int id, int size, const char* rest) {
    return fmt::format(
        R"({{"op":"alloc","id":{},"size":{},"memory":["host_visible"],"prefer":["device_local"],{}}})"
        "\n",
        id, size, rest);
  };
  folder.write("t.jsonl", R"({"op":"reserve","id":1,"size":65536})"
                          "\n" +
                              buffer(1, 1024, R"("usage":["uniform"],"never_mapped":true)") +
                              buffer(2, 2048, R"("usage":["uniform"],"never_mapped":true)") +
                              buffer(3, 4096, R"("usage":["transfer_src"])") +
                              R"({"op":"map","id":2})");
  REQUIRE_EQ(shell(folder, "vkpool convert t.jsonl -o converted.json").exit_code, 0);
  for (const std::string trace : {"t.jsonl", "converted.json"}) {
    const auto result = replayed(folder, trace + " -p direct -d sim:rtx-3060");
    CHECK_EQ(result["heaps"][0]["peak_reserved_bytes"], 1024);
    CHECK_EQ(result["heaps"][1]["peak_reserved_bytes"], 2048 + 4096);
    CHECK_LACKS(result["caveats"].dump(), "memory_guessed");
  }
  CHECK_HAS(shell(folder,
                  "vkpool gate t.jsonl --baseline b.json --update --assume-memory recorded && "
                  "vkpool gate t.jsonl --baseline b.json")
                .out,
            "--assume-memory recorded");
}

TEST_CASE("llama.cpp's weights, KV cache and compute buffers have tags of their own") {
  const std::string profile = "vkpool profile $DATA/programs/llama-c8192-stacks.json.zst ";
  const std::string tags = shell(profile + "--format json").json()["peak_by_tag"].dump();
  for (const char* tag :
       {"llama_model_base::load_tensors", "llama_kv_cache::llama_kv_cache", "ggml_gallocr_reserve"})
    CHECK_HAS(tags, tag);
  CHECK_LACKS(tags, "ggml_vk_create_buffer");
  CHECK_HAS(shell(profile + "--full").out,
            "llama_kv_cache::llama_kv_cache ← llama_model::create_memory");
}

TEST_CASE("lazily allocated attachments are shown apart, and cost no policy anything") {
  const TempDir folder;
  folder.write("t.jsonl", R"({"op":"reserve","id":1,"size":4194304}
{"op":"alloc","id":1,"image":{"extent":[1024,1024],"format":"D32_SFLOAT"},"usage":["transient_attachment","depth_stencil_attachment"],"memory":["device_local"],"prefer":["lazily_allocated"]}
{"op":"reserve","id":2,"size":1048576}
{"op":"alloc","id":2,"size":1048576}
{"op":"return","id":1})");
  for (const auto& [policy, megabytes] :
       {std::pair("tlsf", 16), {"direct", 1}, {"recorded", 1}, {"planned", 1}}) {
    const auto result = replayed(folder, fmt::format("t.jsonl -d sim:mali-g710 -p {}", policy));
    CHECK_EQ(result["footprint_mb"], megabytes);
    CHECK_EQ(result["peak_live_bytes"], kMB);
    CHECK_EQ(result["lazy_bytes"], 4 * kMB);
    CHECK_HAS(result["caveats"].dump(), "lazy_memory");
  }
  CHECK_EQ(replayed(folder, "t.jsonl -d sim:rtx-3060 -p direct")["footprint_mb"], 5);
  CHECK_HAS(shell(folder, "vkpool compare t.jsonl -d sim:mali-g710").out, "live peak 1.0 MB");
  folder.write("buffer.csv", "op,id,size,prefer\nalloc,1,1048576,lazily_allocated\n");
  CHECK_EQ(replayed(folder, "buffer.csv -d sim:mali-g710 -p direct")["footprint_mb"], 1);
  for (const std::string command : {"profile -p tlsf -o p.html", "compare -o c.html",
                                    "plan -o plan.html", "diff -p tlsf -p bump"})
    CHECK_EQ(shell(folder, "vkpool " + command + " t.jsonl -d sim:mali-g710").exit_code, 0);
}

TEST_CASE(
    "a replay moves a mappable request past a small heap, and never advises unmappable memory") {
  const TempDir folder;
  folder.write(
      "nvk.json",
      R"({"limits":{},"heaps":[{"size_bytes":8589934592},{"size_bytes":268435456},{"size_bytes":1073741824,"device_local":false}],
    "memory_types":[{"heap":0,"flags":1},{"heap":1,"flags":7},{"heap":2,"flags":14}]})");
  folder.write("fits.csv", "op,id,size,memory\nalloc,1,536870912,host_visible\n");
  folder.write("large.csv", "op,id,size,memory\nalloc,1,2147483648,host_visible\n");
  const auto result = replayed(folder, "fits.csv -d sim:nvk.json -p direct");
  CHECK_EQ(result["fits"], true);
  CHECK_EQ(result["heaps"][2]["peak_reserved_bytes"], 512 * kMB);
  const auto refused = replayed(folder, "large.csv -d sim:nvk.json -p direct");
  CHECK_EQ(refused["status"], "out_of_memory");
  CHECK_LACKS(refused["message"].dump(), "only preferred");
}

TEST_CASE("an integrated GPU with a small local heap uses its large one, coherent or not") {
  const TempDir folder;
  folder.write("apu.json", R"({"properties":{"deviceName":"APU","deviceType":1},"memory":{
    "memoryHeaps":[{"flags":1,"size":536870912},{"flags":0,"size":17179869184},{"flags":0,"size":68719476736}],
    "memoryTypes":[{"heapIndex":0,"propertyFlags":7},{"heapIndex":1,"propertyFlags":6},{"heapIndex":2,"propertyFlags":10}]}})");
  CHECK_EQ(
      replayed(folder,
               "$DATA/programs/llama-x140-scaled.json.zst -p direct -d sim:apu.json")["status"],
      "ok");
  folder.write("t.csv", "op,id,size,memory\nalloc,1,21474836481,host_visible\n");
  CHECK_EQ(replayed(folder, "t.csv -p direct -d sim:apu.json")["heaps"][2]["peak_reserved_bytes"],
           20 * kGB + 64);
}

TEST_CASE("a buffer of 6 GB is past the maxBufferSize of an Iris Xe") {
  const TempDir folder;
  folder.write("t.jsonl", events("a=6GB"));
  CHECK_EQ(replayed(folder, "t.jsonl -d sim:iris-xe -p direct")["refused_by"], "maxBufferSize");
}

TEST_CASE("device reports and Vulkan Profiles load, and what they lack is a caveat") {
  const TempDir folder;
  folder.write(
      "report.json",
      R"({"environment":{},"extended":{"deviceproperties2":[{"name":"maxMemoryAllocationSize","value":"2097152"}]},
    "memory":{"memoryHeaps":[{"flags":1,"size":"0x40000000"}],"memoryTypes":[{"heapIndex":0,"propertyFlags":1}]},
    "properties":{"deviceName":"made up","limits":{"bufferImageGranularity":"0x400","maxMemoryAllocationCount":-1,
    "nonCoherentAtomSize":"0x40","minStorageBufferOffsetAlignment":"0x10"}}})");
  folder.write(
      "profile.json",
      R"({"capabilities":{"unused":{"maxMemoryAllocationCount":9},"base":{"properties":{"limits":{"maxMemoryAllocationCount":1}}}},
    "profiles":{"VP_MADE_UP":{"capabilities":["base"]}}})");
  folder.write("t.jsonl", events("a=1MB b=3MB"));
  const auto report = replayed(folder, "t.jsonl -p direct -d sim:report.json");
  CHECK_EQ(report["refused_by"], "maxMemoryAllocationSize");
  CHECK_EQ(report["heaps"][0]["size_bytes"], kGB);
  CHECK_HAS(report["caveats"].dump(), "has no maxBufferSize, so there is no such limit");
  shell(folder, "gzip profile.json");
  const auto profile = replayed(folder, "t.jsonl -p direct -d sim:profile.json.gz");
  CHECK_EQ(profile["status"], "too_many_allocations");
  CHECK_HAS(profile["caveats"].dump(), "lists no heaps");
}

TEST_CASE("the public device reports load") {
  const std::string folder = source_path("../shared/public/gpuinfo");
  SKIP_UNLESS(std::filesystem::exists(folder), "no ../shared");
  for (const auto& [file, granularity] : {std::pair("gpuinfo-report-38870.json", 1024),
                                          {"gpuinfo-report-6704.json", 1},
                                          {"VP_ANDROID_baseline_2022.json", 1},
                                          {"vp_gpuinfo_rtx_5080.json.zst", 1024}}) {
    const auto report =
        shell(fmt::format("vkpool replay $TRACES/tiny.json --format json -d 'sim:{}/{}'", folder,
                          file))
            .json();
    CHECK_EQ(report["results"][0]["status"], "ok");
    CHECK_EQ(report["devices"][0]["limits"]["bufferImageGranularity"], granularity);
  }
}

TEST_CASE("a swapchain is estimated apart, and an older recording says that it has none") {
  CHECK_HAS(replayed("$DATA/programs/vkcube.json.zst -d sim")["caveats"].dump(),
            "Record it again for an estimate");
  const TempDir folder;
  const auto call = [](const char* name, const char* arguments) {
    return fmt::format(
        R"({{"function":{{"name":"{}","return":"VK_SUCCESS","args":{{"device":3,{}}}}}}})"
        "\n",
        name, arguments);
  };
  folder.write(
      "capture.jsonl",
      call(
          "vkCreateSwapchainKHR",
          R"("pSwapchain":9,"pCreateInfo":{"minImageCount":2,"imageFormat":"VK_FORMAT_R16G16B16A16_SFLOAT","imageExtent":{"width":100,"height":10},"imageArrayLayers":1})") +
          call("vkGetSwapchainImagesKHR", R"("swapchain":9,"pSwapchainImageCount":3)"));
  const auto result =
      replayed(folder, "-d sim $(vkpool convert capture.jsonl -o t.json; echo t.json)");
  CHECK_EQ(result["swapchain_bytes"], 3 * 100 * 10 * 8);
  CHECK_EQ(result["peak_reserved_bytes"], 0);
}

TEST_CASE("GFXReconstruct's trimmed captures, newer flags and early queries are read") {
  const std::string trimmed = shell("vkpool convert $DATA/cases/gfxr-trimmed.jsonl").out;
  CHECK_HAS(trimmed, "memory_guessed");
  CHECK_HAS(trimmed, R"("usage":["transfer_src"],"memory":["host_visible","host_coherent"])");
  CHECK_HAS(shell("vkpool convert $DATA/cases/gfxr-new-flag.jsonl").out,
            R"(["sampled","host_transfer"])");
  const Ran newer =
      shell("sed s/HOST_TRANSFER/TELEPORT/ $DATA/cases/gfxr-new-flag.jsonl | vkpool convert -");
  CHECK_HAS(newer.out, R"("usage":["sampled"])");
  CHECK_HAS(newer.err, "VK_IMAGE_USAGE_TELEPORT_BIT");
  CHECK_HAS(shell("vkpool convert $DATA/cases/gfxr-maintenance4.jsonl").out,
            R"("size":5242880,"image")");
}

TEST_CASE("a D3D12MA dump is read as it is written, in UTF-16 too") {
  for (const std::string filter : {"cat", "iconv -t UTF-16", "iconv -t UTF-16LE"}) {
    const std::string trace =
        shell("sed s/DEFAULT/UPLOAD/g $DATA/cases/d3d12ma.json | " + filter + " | vkpool convert -")
            .out;
    CHECK_HAS(trace, "D3D12MA dump");
    CHECK_HAS(trace,
              R"("size":2097152,"memory":["host_visible","host_coherent"],"tag":"texture2d")");
  }
}

TEST_CASE("a file of another tool is named, with what vkpool does read") {
  const TempDir folder;
  for (const auto& [name, kind] : {std::pair("a.rmv", "Radeon"),
                                   {"a.pte", "a model"},
                                   {"a.tflite", "a model"},
                                   {"a.sqlite", "a database"},
                                   {"a.bin", "a binary file"}}) {
    folder.write(name, "\x1c\x07\x12\x04made\x1a\x03\x01\x02");
    const Ran ran = shell(folder, fmt::format("vkpool profile {}", name));
    CHECK_EQ(ran.exit_code, 2);
    CHECK_HAS(ran.err, kind);
    CHECK_HAS(ran.err, "docs/import.md");
  }
}

}  // namespace
}  // namespace vkpool::test
