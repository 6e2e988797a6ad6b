#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Of its four requests, the last needs a bind.
const char* const kOneBind = "a=8MB b=8MB c=8MB -a -c d=16MB";

TEST_CASE("a bind rate stands beside reuse only where it is not zero") {
  const TempDir folder;
  folder.write("t.jsonl", events(kOneBind));
  const auto results = shell(folder, "vkpool replay t.jsonl -d sim -p stitch -p tlsf --format json")
                           .json()["results"];
  CHECK_EQ(results[0]["binds"], 1);
  CHECK_EQ(results[0]["bind_rate"], 0.25);
  CHECK_EQ(results[0]["sparse_binding"]["bound_pages"], 256);
  CHECK_EQ(results[1]["bind_rate"], 0);
  for (const char* command : {"replay", "compare", "profile"}) {
    CAPTURE(command);
    const std::string start = fmt::format("vkpool {} t.jsonl -d sim -p ", command);
    CHECK_HAS(shell(folder, start + "stitch").out, "bind");
    CHECK_LACKS(shell(folder, start + "tlsf").out, "bind");
  }
}

TEST_CASE("a report says when stitch had to do without sparse binding") {
  const TempDir folder;
  folder.write("t.jsonl", events(kOneBind));
  for (const char* device : {"mali-g710", "apple-m1"}) {
    CHECK_HAS(shell(folder, fmt::format("vkpool replay t.jsonl -p stitch -d sim:{}", device)).out,
              "has no sparse binding");
  }
  CHECK_LACKS(shell(folder, "vkpool replay t.jsonl -p stitch -d sim:rtx-3060").out, "ordinary");
  folder.write("mixed.jsonl",
               events(kOneBind) + R"({"op":"alloc","id":1,"size":9,"memory":"host_visible"})");
  CHECK_HAS(shell(folder, "vkpool replay mixed.jsonl -d sim -p stitch").out, "1 of 5 requests");
}

TEST_CASE("advice for stitch names the best policy without sparse binding too") {
  const auto advice = [](const std::string& device) {
    return shell("vkpool compare $TRACES/real/unet-varsize.json --format json -d " + device)
        .json()["recommendation"];
  };
  const auto with = advice("sim:rtx-3060");
  CHECK_EQ(with["policy"], "stitch");
  CHECK_HAS(with["text"].get<std::string>(), "needs sparse binding");
  CHECK_HAS(with["text"].get<std::string>(), "Without it, use adaptive");
  CHECK_LACKS(advice("sim:apple-m1")["text"].get<std::string>(), "stitch");
}

TEST_CASE("stitch is not advised for a saving that is not worth sparse binding") {
  const auto advice =
      shell("vkpool compare $DATA/programs/rend-fif2.json.zst -d sim:rtx-3060 --format json")
          .json()["recommendation"];
  CHECK_EQ(advice["policy"], "adaptive");
  CHECK_EQ(advice["needs_sparse_binding"], false);
}

TEST_CASE("every command says when views were refused, or when stitch's options mean nothing") {
  const TempDir folder;
  folder.write("t.jsonl", events(kOneBind));
  folder.write("narrow.json", R"({"format":"vkpool-device","version":1,"limits":{},
    "heaps":[{"size_bytes":null}],"memory_types":[{"heap":0,"flags":["device_local"]}],
    "sparse_binding":{"sparseAddressSpaceSize":1048576}})");
  for (const char* command : {"replay", "compare", "profile"}) {
    CHECK_HAS(
        shell(folder, fmt::format("vkpool {} t.jsonl -p stitch -d sim:narrow.json", command)).out,
        "sparseAddressSpaceSize");
  }
  CHECK_HAS(shell(folder, "vkpool tune t.jsonl -p stitch -d sim:mali-g710 --trials 4").out,
            "The options have no effect");
}

TEST_CASE("the gate limits the bind rate, and its rise") {
  const TempDir folder;
  const auto gate = [&](const char* script, const std::string& options) {
    folder.write("t.jsonl", events(script));
    return shell(folder, "vkpool gate t.jsonl -p stitch --baseline b.json " + options);
  };
  REQUIRE_EQ(gate(kOneBind, "--update").exit_code, 0);
  CHECK_EQ(gate(kOneBind, "--max-bind-rate 25%").exit_code, 0);
  const Ran failed = gate(kOneBind, "--max-bind-rate 24%");
  CHECK_EQ(failed.exit_code, 1);
  CHECK_HAS(failed.out, "bind");

  // The same requests, in an order that leaves one hole large enough.
  REQUIRE_EQ(gate("d=16MB b=8MB -d a=8MB c=8MB", "--update").exit_code, 0);
  const std::string binds_alone = "--max-reuse-drop off --max-footprint-growth off ";
  CHECK_EQ(gate(kOneBind, binds_alone).exit_code, 1);
  CHECK_EQ(gate(kOneBind, binds_alone + "--max-bind-rate-rise 25%").exit_code, 0);
}

TEST_CASE("driver: stitch verifies and validates, and the device's profile predicts it exactly") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const std::string replay =
      "sed -n 2,1500p $TRACES/real/bert-varseq.json | vkpool replay - -p stitch --format json ";
  const Ran ran = shell(folder, replay + "-d vulkan --verify --validate");
  REQUIRE_EQ(ran.exit_code, 0);
  const auto real = ran.json()["results"][0];
  if (kCanValidate) CHECK_EQ(real["validation"]["count"], 0);
  CHECK_EQ(real["binds"] > 0, driver.adapter().sparse_queue_family.has_value());

  REQUIRE_EQ(shell(folder, "vkpool devices --export p.json").exit_code, 0);
  const auto predicted = shell(folder, replay + "-d sim:p.json").json()["results"][0];
  for (const char* field : {"allocations", "peak_reserved_bytes", "binds", "sparse_binding"})
    CHECK_EQ(predicted[field], real[field]);
}

TEST_CASE("driver: devices measures a bind wherever there is sparse binding") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const auto device =
      shell("vkpool devices --format json").json()["devices"][driver.adapter().index];
  CHECK_EQ(device.contains("timing"), driver.adapter().sparse_queue_family.has_value());
}

}  // namespace
}  // namespace vkpool::test
