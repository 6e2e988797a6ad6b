// What a PyTorch user gets from a snapshot or a profile.

#include <fmt/format.h>

#include "core/units.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Writes a snapshot with the system's Python. `body` calls act() and sets `segments` or
/// `settings`.
void write_snapshot(const TempDir& folder, const std::string& body) {
  folder.write("make.py", R"(import pickle
MB = 1 << 20
BASE = 1 << 40
history, segments, settings = [], [], {}
def frames(*names):
    return [{"filename": n.split(":")[0], "name": n.split(":", 1)[1], "line": 7} for n in names]
def act(action, at, size, *names):
    history.append({"action": action, "addr": BASE + at * MB, "size": size * MB, "stream": 0, "frames": frames(*names)})
def segment(at, size, *blocks, **more):
    live = [{"address": BASE + a * MB, "size": s * MB, "state": "active_allocated", "frames": frames(*n)} for a, s, *n in blocks]
    segments.append({"address": BASE + at * MB, "total_size": size * MB, "blocks": live, **more})
)" + body + R"(
pickle.dump({"segments": segments, "device_traces": [history], "allocator_settings": settings}, open("s.pickle", "wb"))
)");
  REQUIRE_EQ(shell(folder, "python3 make.py").err, "");
}

TEST_CASE("the model reproduces every address of the public snapshots, converted or not") {
  const std::string snapshots = source_path("../shared/public/snapshots");
  SKIP_UNLESS(std::filesystem::exists(snapshots), "no ../shared");
  for (const char* name : {"cold-cross-entropy", "cold-federated", "cold-small", "warm-growing",
                           "warm-steady", "warm-remainders"}) {
    INFO(name);
    const auto results = shell(fmt::format("vkpool convert '{}/{}.pickle' | vkpool replay - -d sim "
                                           "-p recorded -p torch-caching --format json",
                                           snapshots, name))
                             .json()["results"];
    CHECK_EQ(results[1]["peak_reserved_bytes"], results[0]["peak_reserved_bytes"]);
    CHECK_EQ(results[1]["model_check"]["matched_addresses"], results[1]["model_check"]["requests"]);
  }
}

TEST_CASE("a replay starts from a snapshot's segments, with a block's unsplit remainder") {
  const TempDir folder;
  // The older block of 19 MB holds all 20 of its segment, so the next two do not go there.
  write_snapshot(folder, R"(
segment(0, 20); segment(100, 40, (110, 10)); segment(200, 2)
act("alloc", 100, 10); act("alloc", 120, 20); act("free_completed", 0, 19); act("alloc", 0, 20); act("alloc", 200, 1))");
  const Ran ran = shell(folder, "vkpool replay s.pickle -d sim -p torch-caching");
  CHECK_HAS(ran.out,
            "reproduces this snapshot's peak of 62.0 MB, and the address of every request");
  for (const char* command : {"compare", "profile", "tune -p torch-caching"})
    CHECK_HAS(shell(folder, fmt::format("vkpool {} s.pickle", command)).out,
              "reproduces this snapshot's peak");
}

TEST_CASE("an expandable snapshot starts from its backed pages") {
  const TempDir folder;
  write_snapshot(folder, R"(
segment(0, 100, (40, 10), is_expandable=True)
act("alloc", 50, 10); act("segment_map", 0, 40); act("alloc", 0, 30); act("segment_map", 60, 40); act("alloc", 60, 35))");
  CHECK_HAS(shell(folder, "vkpool replay s.pickle -d sim -p torch-caching").out,
            "peak of 100.0 MB, and the address of every request");
}

TEST_CASE("the advice is a setting that keeps the program's other ones") {
  const TempDir folder;
  // Each tensor is larger than every freed one, so ordinary segments add up: 100 + 120 + 140 MB.
  write_snapshot(folder, R"(
settings["PYTORCH_CUDA_ALLOC_CONF"] = "pinned_use_cuda_host_register:True"
for at, size in (0, 100), (200, 120), (400, 140):
    segment(at, size); act("segment_alloc", at, size); act("alloc", at, size); act("free_completed", at, size))");
  const auto advice =
      shell(folder, "vkpool compare s.pickle --format json").json()["recommendation"];
  CHECK_EQ(advice["pytorch"]["saving_bytes"], 220 * kMB);
  CHECK(advice["text"].get<std::string>().starts_with(
      "Set PYTORCH_ALLOC_CONF=pinned_use_cuda_host_register:True,expandable_segments:True "
      "(PYTORCH_CUDA_ALLOC_CONF"));
  CHECK_EQ(shell(folder,
                 "vkpool compare s.pickle --shard 1/2 -o 1.json; vkpool compare s.pickle --shard "
                 "2/2 -o 2.json; vkpool merge 1.json 2.json --format json")
               .json()["recommendation"],
           advice);
  CHECK_HAS(
      shell(folder, "vkpool tune s.pickle -p torch-caching").out,
      "export PYTORCH_ALLOC_CONF=pinned_use_cuda_host_register:True,expandable_segments:True\n");
}

TEST_CASE("a setting's saving stops at what was reserved before the history") {
  const TempDir folder;
  const auto advice = [&](int older) {
    // The older segment is on another stream, so the history adds 100 + 120 + 140 MB to it.
    write_snapshot(folder, fmt::format(R"(
segment(1000, {}, stream=5)
for at, size in (0, 100), (200, 120), (400, 140):
    segment(at, size); act("segment_alloc", at, size); act("alloc", at, size); act("free_completed", at, size))",
                                       older));
    return shell(folder, "vkpool compare s.pickle --format json")
        .json()["recommendation"]["pytorch"];
  };
  CHECK_EQ(advice(20)["saving_bytes"], (380 - 140) * kMB);
  CHECK_EQ(advice(300)["saving_bytes"], (660 - 300) * kMB);
  const auto unknown = shell("vkpool compare $DATA/cases/idle-cache.pickle --format json")
                           .json()["recommendation"]["pytorch"];
  CHECK(unknown["saving_bytes"].is_null());
  CHECK_EQ(unknown["alloc_conf"], "expandable_segments:True");
}

TEST_CASE("a snapshot's own settings are the start, and a graph's memory is never a saving") {
  const auto footprint = [](const char* snapshot) {
    return shell(fmt::format(
                     "vkpool replay $DATA/cases/{}.pickle -d sim -p torch-caching --format json",
                     snapshot))
        .json()["results"][0]["footprint_mb"];
  };
  CHECK_EQ(footprint("expandable"), 480);
  const std::string tuned = shell("vkpool tune $DATA/cases/expandable.pickle -p torch-caching").out;
  CHECK_HAS(tuned, "Keep yours");
  CHECK_LACKS(tuned, "export");
  CHECK_EQ(footprint("cuda-graph"), 2048);
  CHECK(shell("vkpool compare $DATA/cases/cuda-graph.pickle --format json")
            .json()["recommendation"]["pytorch"]["saving_bytes"]
            .is_null());
}

TEST_CASE("expandable segments do not free a graph's memory") {
  CHECK_EQ(shell("vkpool replay $DATA/cases/cuda-graph.pickle -d sim -p "
                 "torch-caching:expandable_segments=true --budget 1500MB")
               .exit_code,
           1);
}

TEST_CASE("a snapshot's segments count for more than its variable") {
  const TempDir folder;
  write_snapshot(folder, R"(
settings["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:False"
segment(0, 40, is_expandable=True); act("segment_map", 0, 40); act("alloc", 0, 30))");
  CHECK_HAS(shell(folder, "vkpool replay s.pickle -d sim -p torch-caching").out,
            "reproduces this snapshot's peak of 40.0 MB");
  // The platform ignored the variable, so the model's smaller figure is no saving.
  write_snapshot(folder, R"(
settings["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
for at, size in (0, 100), (200, 120), (400, 140):
    segment(at, size); act("segment_alloc", at, size); act("alloc", at, size); act("free_completed", at, size))");
  for (const char* command : {"compare -p torch-caching", "tune -p torch-caching"})
    CHECK_LACKS(shell(folder, fmt::format("vkpool {} s.pickle", command)).out, "saves");
}

TEST_CASE("where the model parts from a snapshot, reports say where and give no setting") {
  const std::string text = shell("vkpool compare $DATA/cases/ddp.pickle").out;
  CHECK_HAS(text, "There is no advice on PyTorch's settings");
  CHECK_HAS(text, "where PyTorch took 100.0 MB more and the model took 2.0 MB more");
}

TEST_CASE("a history without free_completed ends its requests at free_requested") {
  CHECK_EQ(shell("vkpool profile $DATA/cases/no-free-completed.pickle --format json")
               .json()["peak_live_bytes"],
           50 * kMB);
}

TEST_CASE("a snapshot's peak is split by role and by line, and the rest is unknown") {
  const TempDir folder;
  write_snapshot(folder, R"(
step = "train.py:main"
segment(0, 200, (0, 10, "/torch/nn/module.py:_apply", step), (10, 20, "/torch/optim/adam.py:_init_group", step), (30, 3))
act("alloc", 40, 40, "/torch/nn/linear.py:forward", "net.py:forward", step)
act("alloc", 80, 10, "??:torch::autograd::Engine::thread_main")
act("alloc", 90, 5, "??:torch::autograd::Engine::thread_main")
act("free_completed", 90, 5); act("free_completed", 40, 40))");
  const auto profile =
      shell(folder, "vkpool convert s.pickle | vkpool profile - --format json").json();
  std::string roles;
  for (const auto& role : profile["peak_by_role"])
    roles +=
        fmt::format("{}={} ", role["role"].get<std::string>(), role["bytes"].get<uint64_t>() / kMB);
  CHECK_EQ(roles,
           "saved activations=40 optimizer state=20 parameters=10 gradients=10 temporaries=5 "
           "unknown=3 ");
  CHECK_EQ(profile["peak_cache_bytes"], (200 - 88) * kMB);
  CHECK_EQ(profile["peak_by_line"][0]["line"], "forward (net.py:7)");
}

TEST_CASE("a profile's totals give what was live and reserved") {
  const auto report = shell("vkpool compare $DATA/cases/profiler-totals.json --format json").json();
  CHECK_EQ(report["results"].back()["policy"], "recorded");
  CHECK_EQ(report["results"].back()["peak_live_bytes"], 500 * kMB);
  CHECK_EQ(report["results"].back()["footprint_mb"], 1200);
  CHECK_HAS(report["recommendation"]["text"].dump(), "There is no advice on PyTorch's settings");
}

TEST_CASE("a profile with stacks keeps modules and lines, and an annotation is a mark") {
  const TempDir folder;
  const auto slice = [](const char* category, const char* name, int start) {
    return fmt::format(R"({{"ph":"X","cat":"{}","name":"{}","pid":1,"tid":1,"ts":{},"dur":{}}},)",
                       category, name, start, 100 - 2 * start);
  };
  folder.write(
      "p.json",
      R"({"traceEvents":[)" + slice("user_annotation", "step", 1) +
          slice("python_function", "nn.Module: Net_0", 2) +
          slice("python_function", "src/net.py(12): forward", 3) +
          slice("python_function", "nn.Module: Linear_1", 4) +
          slice("python_function", "torch/nn/modules/linear.py(124): forward", 5) +
          slice("cpu_op", "aten::mm", 6) +
          R"({"name":"[memory]","pid":1,"tid":1,"ts":50,"args":{"Addr":64,"Bytes":4096}}]})");
  const auto profile = shell(folder, "vkpool profile p.json --format json").json();
  CHECK_EQ(profile["phases"][0]["name"], "step");
  CHECK_EQ(profile["peak_by_module"][0]["module"], "Net_0.Linear_1");
  CHECK_EQ(profile["peak_by_line"][0]["line"], "forward (net.py:12)");
  CHECK_HAS(shell(folder, "vkpool profile p.json").out, "The function that holds the most");

  folder.write(
      "built.json",
      R"({"traceEvents":[)" +
          slice("python_function", "torch/nn/modules/linear.py(93): __init__", 1) +
          R"({"name":"[memory]","pid":1,"tid":1,"ts":50,"args":{"Addr":64,"Bytes":4096}}]})");
  CHECK_EQ(
      shell(folder, "vkpool profile built.json --format json").json()["peak_by_role"][0]["role"],
      "parameters");
}

}  // namespace
}  // namespace vkpool::test
