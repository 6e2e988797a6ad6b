#include "support/drivers.h"
#include "support/gated.h"

namespace vkpool::test {
namespace {

/// Gates a file of tests/data under the name t.
Ran gate_data(const TempDir& folder, const std::string& file, const std::string& options = "") {
  return shell(folder, "cp $DATA/" + file +
                           " t.json.zst; vkpool gate t.json.zst --baseline b.json " + options);
}

TEST_CASE("a rise of the live peak is pointed out though the pool hides it, and has limits") {
  const TempDir folder;
  gate_data(folder, "programs/hf-train.json.zst", "--update -p torch-caching");
  const char* const eager = "programs/hf-train-eager.json.zst";
  const Ran ran = gate_data(folder, eager);
  CHECK_EQ(ran.exit_code, 0);
  CHECK_HAS(ran.out, "The live peak of t went from 35.2 MB to 37.2 MB (+5.6%)");
  CHECK_EQ(gate_data(folder, eager, "--max-live-peak-growth 5%").exit_code, 1);
  CHECK_EQ(gate_data(folder, eager, "--max-live-peak-growth 6% --max-live-peak 38MB").exit_code, 0);
  CHECK_HAS(gate_data(folder, eager, "--max-live-peak 36MB").out, "live peak: 37.2 MB is above");
}

TEST_CASE("a widened baseline passes each run that went into it") {
  const TempDir folder;
  const char* const first = "programs/chromium-webgl.json.zst";
  const char* const second = "programs/chromium-webgl-rerun.json.zst";
  const char* const strict =
      "--max-reuse-drop 0 --max-footprint-growth 0 --max-overhead-growth 0 "
      "--max-live-peak-growth 0 --max-steady-reuse-drop 0";
  gate_data(folder, first, "--update");
  const Ran noisy = gate_data(folder, second, strict);
  CHECK_EQ(noisy.exit_code, 1);
  CHECK_HAS(noisy.out, "--update --widen");
  CHECK_EQ(gate_data(folder, second, "--widen").exit_code, 2);
  CHECK_EQ(gate_data(folder, second, "--update --widen").exit_code, 0);
  CHECK_EQ(gate_data(folder, first, strict).exit_code, 0);
  CHECK_EQ(gate_data(folder, second, strict).exit_code, 0);
}

TEST_CASE("more bytes live at the end are blamed on their tag, though nothing leaks") {
  const Gated gated;
  gated.gate_on(events("s=64MB#scratch -s a=1MB#kept"), "--update -p direct");
  CHECK_HAS(gated.gate_on(events("s=64MB#scratch -s a=8MB#kept")).out, "By tag: 'kept'");
}

TEST_CASE("a failure that comes from order alone says so") {
  const Gated gated;
  gated.gate_on(events("a=1MB -a b=1MB -b"), "--update");
  CHECK_HAS(gated.gate_on(events("a=1MB b=1MB -a -b")).out, "only in order");
  CHECK_LACKS(gated.gate_on(events("a=1MB b=2MB -a -b")).out, "--widen");
}

TEST_CASE("a fall that comes from counting less fails, and a real one passes") {
  const TempDir folder;
  gate_data(folder, "cases/leak-none.jsonl.zst", "--update");
  const Ran ran = gate_data(folder, "cases/weights-uncounted.jsonl.zst");
  CHECK_EQ(ran.exit_code, 1);
  CHECK_HAS(ran.out, "memory is no longer counted");
  CHECK_LACKS(ran.out, "improved");

  const Gated gated;
  gated.gate_on(events("a=8MB b=8MB -a -b"), "--update");
  CHECK_EQ(gated.gate_on(R"({"op":"uncounted","name":"aliased"})" + events("a=8MB -a")).exit_code,
           0);
  const std::string steps = repeat(1, 20, "| a=1MB#conv -a");
  gated.gate_on(events("| w=64MB#params " + steps), "--update");
  CHECK_HAS(gated.gate_on(events("| " + steps)).out, "such as weights");
  CHECK_EQ(gated.gate_on(events("| w=16MB#params " + steps)).exit_code, 0);
}

TEST_CASE("a device profile is known by its content, and found from the baseline's folder") {
  const Gated gated;
  gated.run(
      "mkdir ci other; cp $DATA/cases/card.json ci/dev.json; cp ci/dev.json copy.json; "
      "cp $PROGRAMS/libsize_classes.so ci; cd ci; "
      "vkpool gate ../t.json --baseline b.json --update -d sim:dev.json -p "
      "plugin:path=libsize_classes.so");
  const auto gate = [&](const std::string& options) {
    return gated.run("cd other; vkpool gate ../t.json --baseline ../ci/b.json " + options);
  };
  for (const char* options : {"", "-d sim:../ci/./dev.json", "-d sim:../copy.json",
                              "-p plugin:path=../ci/libsize_classes.so"})
    CHECK_MESSAGE(gate(options).exit_code == 0, std::string(options));
  gated.run(R"(sed -i 's/"limits"/"buffers":{"storage":{"alignment":256}},&/' ci/dev.json)");
  const Ran edited = gate("");
  CHECK_EQ(edited.exit_code, 1);
  CHECK_HAS(edited.out, "different device");
}

TEST_CASE("updates of one baseline at the same time all survive") {
  const Gated gated;
  // The trace is more than a pipe holds, so each job has read the baseline once it is written.
  gated.run(R"(for policy in bump tlsf direct; do
      mkfifo $policy; vkpool gate - -p $policy --baseline base.json --update --partial <$policy &
    done
    exec 3>bump 4>tlsf 5>direct
    for pipe in 3 4 5; do cat $TRACES/real/resnet18-infer.json >&$pipe; done
    exec 3>&- 4>&- 5>&-; wait)");
  CHECK_EQ(nlohmann::json::parse(gated.read("base.json"))["results"].size(), 4);
}

TEST_CASE("the accept command works for a name that starts with a dash, and limits take 1e9") {
  const Gated gated;
  gated.folder.write("limits.json",
                     R"({"max-footprint":1e9,"max-device-allocations":9.0,"max-reuse-drop":1e-5})");
  CHECK_EQ(gated.gate("--config limits.json").exit_code, 0);
  const std::string accept =
      gated.run("cp t.json ./-x.json; vkpool gate --baseline base.json --format json -- -x.json")
          .json()["gate"]["accept_command"];
  CHECK_EQ(gated.run(accept).exit_code, 0);
}

TEST_CASE(
    "driver: a baseline widened over runs of a threaded program still fails on a tenth more") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const auto gate = [&](const std::string& scene, const std::string& options) {
    return shell(folder, "vkpool record -o t.json -- " VKPOOL_WORKLOAD " " + scene +
                             " && vkpool gate t.json --baseline b.json " + options)
        .exit_code;
  };
  for (int run = 0; run < 3; ++run) CHECK_EQ(gate("threads", "--update --widen"), 0);
  CHECK_EQ(gate("threads-and-more", ""), 1);
}

}  // namespace
}  // namespace vkpool::test
