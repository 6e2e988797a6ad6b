#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

using Report = nlohmann::json;

Ran in_data(const std::string& arguments) { return shell("cd $DATA && vkpool " + arguments); }
Report json_of(const std::string& arguments) {
  return in_data(arguments + " --format json").json();
}

Report row_of(const Report& report, const Report& policy) {
  return *std::ranges::find(report["results"], policy,
                            [](const Report& each) { return each["policy"]; });
}

TEST_CASE("a few allocations do not buy twice the memory") {
  const Report report = json_of("compare cases/few-large.jsonl");
  CHECK_LT(row_of(report, report["recommendation"]["policy"])["footprint_mb"], 4250);
  const std::string text = report["recommendation"]["text"];
  for (const char* part : {" MB ", " allocations", "The runner-up is", "Next step:"})
    CHECK_HAS(text, part);
}

TEST_CASE("a VMA user is told the steps to the advised policy") {
  const std::string recorded =
      json_of("compare programs/rend-fif2.json.zst")["recommendation"]["text"];
  for (const char* step : {"VMA_IMPLEMENTATION", "-lvkpool_vma", "VKPOOL_POLICY=adaptive"})
    CHECK_HAS(recorded, step);

  const TempDir folder;
  folder.write(
      "t.jsonl",
      R"({"format":"vkpool-trace","version":1,"meta":{"source":"libvkpool_vma with tlsf"}})"
      "\n" +
          events("a=1MB -a b=1MB"));
  const std::string linked = shell(folder, "vkpool compare t.jsonl -p bump:chunk=1MB --format json")
                                 .json()["recommendation"]["text"];
  CHECK_HAS(linked, "Next step: run it with VKPOOL_POLICY=bump:chunk=1MB.");
}

TEST_CASE("where no pool can help, the advice is to keep yours") {
  const Report advice = json_of("compare programs/llama-c8192.json.zst")["recommendation"];
  CHECK_EQ(advice["policy"], "recorded");
  CHECK_HAS(advice["text"].get<std::string>(), "Keep yours");
  CHECK_HAS(advice["text"].get<std::string>(), "no pool can help");
  CHECK_LACKS(advice["text"].get<std::string>(), "Use ");
}

TEST_CASE("over graphics programs, no trace makes a mean zero and the worst is named") {
  const Report report = json_of(
      "compare "
      "programs/{rend-fif2,chromium-webgl,glmark2-zink,vkcube,wgpu-40,ffmpeg-nv12}.json.zst");
  const Report& advice = report["recommendation"];
  for (const Report& policy : report["summary"]) {
    if (policy["policy"] != "direct") CHECK_GT(policy["geomean_reuse_rate"], 0);
    if (policy["policy"] != advice["policy"]) continue;
    CHECK_LT(policy["geomean_overhead"], 1.4);
    CHECK_LT(policy["allocations"], 350);
  }
  CHECK_HAS(advice["text"].get<std::string>(), quote(advice["worst_trace"].get<std::string>()));
  CHECK_HAS(advice["text"].get<std::string>(),
            "'chromium-webgl', 'vkcube' and 'ffmpeg-nv12', no policy");
}

TEST_CASE("the pick for 32 tokens holds up at 400") {
  const Report report = json_of("compare programs/hf-generate-32.json.zst");
  CHECK_HAS(report["caveats"].dump(), R"("kind":"growing")");
  const std::string pick = report["recommendation"]["policy"];
  CHECK_LE(json_of("replay -d sim programs/hf-generate-400.json.zst -p " +
                   pick)["results"][0]["overhead"],
           1.5);
  // A rate that is typed still decides, with a warning.
  const Report typed = json_of("compare programs/hf-generate-32.json.zst --min-reuse-rate 0.95");
  CHECK_EQ(typed["recommendation"]["policy"], "mnn-split");
  CHECK_HAS(typed["recommendation"]["text"].get<std::string>(), "Others hold up better");
}

TEST_CASE("no saving is claimed between figures that count different memory") {
  for (const char* file : {"no-history.pickle", "idle-cache.pickle", "recorded-below-live.pickle",
                           "cuda-graph.pickle", "sparse.json"}) {
    INFO(std::string(file));
    const std::string path = std::string("cases/") + file;
    const Report advice = json_of("compare " + path)["recommendation"];
    CHECK_EQ(advice["policy"].is_null(), true);
    CHECK(advice["saving_mb"].is_null());
    for (const char* command : {"compare ", "tune -p bump ", "profile -p adaptive "}) {
      const std::string text = in_data(command + path).out;
      CHECK_LACKS(text, "saves");
      CHECK_LACKS(text, "Keep yours");
    }
  }
  CHECK_HAS(in_data("compare cases/recorded-below-live.pickle").out, "the file is inconsistent");
}

TEST_CASE("nobody is told to keep an allocator that ran out of memory") {
  const std::string text = in_data("compare cases/oom.pickle").out;
  CHECK_LACKS(text, "Keep yours");
  CHECK_HAS(text, "`vkpool profile cases/oom.pickle` says why it ran out");
}

TEST_CASE("a program that ran out of memory is sent to the profile, not told that all is well") {
  for (const std::string command : {"compare", "tune -p torch-caching"}) {
    const std::string text = json_of(command + " cases/oom.pickle")["recommendation"]["text"];
    CHECK(text.starts_with("The program ran out of memory"));
    CHECK_HAS(text, "`vkpool profile cases/oom.pickle`");
    CHECK_LACKS(text, "no pool can help");
  }
}

TEST_CASE("a saving over several traces is a sum, however their sizes differ") {
  const auto saving = [](const std::string& traces) -> double {
    return json_of("compare -p adaptive programs/" + traces)["recommendation"]["saving_mb"];
  };
  // No more than the one trace wastes, and none on the other.
  CHECK_LT(saving("{llama-x140-scaled,wgpu-40}.json.zst"), 136);
}

TEST_CASE("the program's own allocator is judged against each heap too") {
  const std::string command =
      "compare programs/llama-x140-scaled.json.zst -d sim:rtx-3060 -d sim:adreno-730";
  const std::string text = in_data(command).out;
  CHECK_HAS(text, "does not fit: 9,139.8 in heap 0 of 7,220.9");
  CHECK_HAS(text, "No policy fits everywhere.");
  const Report report = json_of(command);
  CHECK_EQ(report["results"].back()["fits"], false);
  CHECK_EQ(report["results"].back()["headroom_bytes"], 0);
  CHECK(report["by_device"][1]["recommendation"]["policy"].is_null());
  CHECK_HAS(report["caveats"].dump(), R"("kind":"memory_guessed")");
}

TEST_CASE("bytes in another heap than they preferred are a spill, not a fit") {
  const std::string command =
      "compare cases/spill.jsonl -p direct -d sim:cases/card.json -d sim:cases/card-smaller.json";
  const Report report = json_of(command);
  CHECK_EQ(report["results"][0]["spilled_bytes"], 0);
  CHECK_EQ(report["results"][1]["spilled_bytes"], 2040 << 20);
  CHECK_EQ(report["caveats"].size(), 1);
  CHECK_EQ(report["caveats"][0]["kind"], "spill");
  CHECK_LACKS(in_data(command).out, "These fit everywhere");
}

TEST_CASE("a phone's heap is not all the app's, unless a budget says how much is") {
  const std::string command = "replay programs/vkcube.json.zst -p tlsf -d sim:";
  CHECK_HAS(in_data(command + "mali-g710").out, "an app gets only part of it");
  CHECK_HAS(in_data(command + "mali-g710").out, "--budget");
  CHECK_LACKS(in_data(command + "mali-g710 --budget 1GB").out, "only part");
  CHECK_LACKS(in_data(command + "rtx-3060").out, "only part");
}

TEST_CASE("a trace that no pool finishes is not said to have nothing to reuse") {
  const std::string text = in_data("compare $TRACES/real --budget 160MB").out;
  CHECK_LACKS(text, "No policy reuses anything");
  CHECK_HAS(text, "No policy finished 'bert-varseq'");
}

TEST_CASE("tune prefers a setting whose neighbours are good, and warns if it has none") {
  const std::string on_phone = " -d sim:adreno-730 ";
  const Report report = json_of("tune programs/rend-fif2.json.zst -p vma" + on_phone);
  const std::string winner = report["tune"]["winner"]["policy"];
  CHECK(report["tune"]["winner"]["bad_neighbour"].is_null());
  const Report next = json_of("replay programs/rend-fif3.json.zst -p vma -p " + winner + on_phone);
  CHECK_LT(next["results"][1]["footprint_mb"], next["results"][0]["footprint_mb"]);
  CHECK_HAS(in_data("tune programs/rend-fif2.json.zst -p vma --vary block=120MB,128MB --vary "
                    "strategy=min_memory" +
                    on_phone)
                .out,
            "Its neighbour block=120MB,strategy=min_memory needs 450.0 MB");
}

TEST_CASE("tune shows every setting that it was asked about, with its allocations") {
  const std::string text = in_data(
                               "tune cases/staging.jsonl.zst -p size-multimap --vary "
                               "max_cached=256MB,512MB,1GB | tr -s ' '")
                               .out;
  CHECK_HAS(text, "overhead allocations reuse");
  for (const char* value : {"256MB", "512MB", "1GB"}) {
    const std::string setting = std::string("max_cached=") + value;
    const Report result =
        json_of("replay -d sim cases/staging.jsonl.zst -p size-multimap:" + setting)["results"][0];
    const size_t row = text.find(setting + ' ');
    REQUIRE_NE(row, std::string::npos);
    CHECK_HAS(text.substr(row, text.find('\n', row) - row), format_count(result["allocations"]));
  }
}

TEST_CASE("shards carry all that the advice needs") {
  const TempDir folder;
  for (const std::string command :
       {"compare $DATA/programs/{hf-generate-32,rend-fif2}.json.zst $DATA/cases/idle-cache.pickle",
        "compare $DATA/programs/hf-generate-32.json.zst",
        "tune $DATA/programs/rend-fif2.json.zst -p bump --vary chunk=4MB,8MB,16MB"}) {
    const Ran merged =
        shell(folder, "for n in 1 2; do vkpool " + command +
                          " --shard $n/2 -o $n.json >/dev/null; done; vkpool merge 1.json 2.json");
    CHECK_EQ(merged.out, shell("vkpool " + command).out);
  }
}

}  // namespace
}  // namespace vkpool::test
