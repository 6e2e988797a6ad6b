#include "core/units.h"
#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

nlohmann::json leak_profile(const std::string& arguments) {
  return shell("vkpool profile --format json $DATA/" + arguments).json();
}

TEST_CASE("a leak is seen through teardown, rarity and other returns, and blamed on its tag") {
  struct Case {
    const char* file;
    const char* tag;
    uint64_t bytes;
  };
  for (const Case& each : {Case{"programs/rend-leak4.json.zst", "lightmap", 32 * kMB},
                           Case{"programs/wgpu-8-leak.json.zst", "act1", 480 * kKB},
                           Case{"cases/leak-in-training.jsonl.zst", "loss", 30 * kMB},
                           Case{"cases/leak-now-and-then.jsonl.zst", "checkpoint",
                                24 * kMB + 256 * (14 + 29 + 44 + 59 + 74 + 89)},
                           Case{"cases/leak-behind-returns.jsonl.zst", "", 25 * kMB}}) {
    INFO(std::string(each.file));
    const auto profile = leak_profile(each.file);
    CHECK_EQ(profile["verdict"]["leak"], true);
    CHECK_EQ(profile["leak"]["bytes"], each.bytes);
    CHECK_EQ(profile["leak"]["by_tag"][0]["tag"], each.tag);
  }
}

TEST_CASE("a leak's verdict gives its rate, and when the budget or the device runs out") {
  // 100 steps of 256 KB, on a live peak of 1,024 + 1 + 24.75 MB and a few bytes.
  const std::string file = "cases/leak-behind-returns.jsonl.zst";
  CHECK_EQ(leak_profile(file)["leak"]["bytes_per_repetition"], 256 * kKB);
  CHECK_EQ(leak_profile(file + " --budget 1100MB")["leak"]["repetitions_left"], 200);
  CHECK_HAS(shell("vkpool profile -d sim:rtx-3060 $DATA/" + file).out,
            "the device's heap of 12,115.0 MB runs out after");
}

TEST_CASE("a leak in repetitions that no marks show says that they may be layers") {
  const auto verdict = [](const std::string& mark) {
    const TempDir folder;
    folder.write("t.jsonl", events("w=900MB#weights " +
                                   repeat(1, 32, mark + " a=4MB#act k$=2MB#kv f=16MB#ffn -f -a")));
    return shell(folder, "vkpool profile t.jsonl --format json").json()["verdict"];
  };
  CHECK_HAS(verdict("").dump(), "the layers of a single pass");
  CHECK_EQ(verdict("|")["leak"], true);
  CHECK_LACKS(verdict("|").dump(), "the layers of a single pass");
}

TEST_CASE("a program that sets itself up, evicts or is simply steady does not leak") {
  for (const char* file : {"programs/ffmpeg-placebo.json.zst", "programs/ffmpeg-nv12.json.zst",
                           "programs/rend-fif3.json.zst", "programs/chromium-webgl.json.zst",
                           "cases/evict-by-age.jsonl", "cases/leak-none.jsonl.zst"}) {
    INFO(std::string(file));
    CHECK_EQ(leak_profile(file)["verdict"]["leak"], false);
  }
}

TEST_CASE("PyTorch's own annotations are not steps") {
  const auto one_step = leak_profile("cases/one-step.pickle");
  CHECK(one_step["verdict"]["leak"].is_null());
  CHECK_HAS(one_step["verdict"].dump(), "has 1 repetition, and it takes 3 or more");
  CHECK_EQ(leak_profile("cases/ddp.pickle")["phases"].size(), 4);
}

TEST_CASE("--max-leak fails on a hidden leak and on an undecided verdict") {
  const auto gate = [](const std::string& file) {
    return shell("vkpool gate $DATA/" + file + " --baseline b.json --update --max-leak 0");
  };
  CHECK_EQ(gate("programs/wgpu-40.json.zst").exit_code, 0);
  const Ran hidden = gate("programs/wgpu-40-leak.json.zst");
  CHECK_EQ(hidden.exit_code, 1);
  CHECK_HAS(hidden.out, "weigh most: 'act1'");
  CHECK_HAS(gate("cases/leak-in-training.jsonl.zst").out, "leaked: 30.0 MB");
  const Ran undecided = gate("cases/one-step.pickle");
  CHECK_EQ(undecided.exit_code, 1);
  CHECK_HAS(undecided.out, "record three steps or more");
}

}  // namespace
}  // namespace vkpool::test
