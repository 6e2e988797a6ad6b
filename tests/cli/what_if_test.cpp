#include <fmt/format.h>

#include "core/units.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

Ran on_script(const std::string& script, const std::string& command) {
  const TempDir folder;
  folder.write("t.jsonl", events(script));
  return shell(folder, command);
}

nlohmann::json what_if_on(const std::string& program, const std::string& options) {
  return shell(fmt::format("vkpool what-if $DATA/programs/{}.json.zst {} --format json", program,
                           options))
      .json();
}

nlohmann::json recorded_peak_of(const std::string& program) {
  return shell(fmt::format("vkpool profile $DATA/programs/{}.json.zst --format json", program))
      .json()["peak_live_bytes"];
}

TEST_CASE("what-if predicts the recordings of a renderer that was really changed") {
  CHECK_EQ(what_if_on("rend-fif2", "--delay '*=1'")["after"]["peak_live_bytes"],
           recorded_peak_of("rend-fif3"));
  CHECK_EQ(what_if_on("rend-fif3", "--delay '*=-1'")["after"]["peak_live_bytes"],
           recorded_peak_of("rend-fif2"));
  CHECK_EQ(what_if_on("rend-fif2", "--alias ssao,bloom,dof,taa")["after"]["peak_live_bytes"],
           recorded_peak_of("rend-alias"));
}

TEST_CASE("a repack holds what VMA's own defragmentation came to") {
  SKIP_UNLESS(shell("vkpool replay $TRACES/tiny.json -d sim -p vma").exit_code == 0, "needs VMA");
  CHECK_EQ(
      what_if_on("rend-defrag",
                 "--repack 'submit 61' -p vma:block=64MB")["repacks"][0]["reserved_bytes_after"],
      208 * kMB);
}

TEST_CASE("what-if reports the true saving when another moment becomes the peak") {
  const std::string script = "| a=10MB#big -a | b=8MB#next -b";
  const Ran ran = on_script(script, "vkpool what-if t.jsonl --scale big=0.5 -p direct");
  CHECK_HAS(ran.out, "falls from 10.0 MB to 8.0 MB, which saves 2.0 MB (20.00%)");
  CHECK_HAS(ran.out, "frees 5.0 MB where the peak was, but another moment, in 'step 1', is now");
  CHECK_HAS(on_script(script, "vkpool what-if t.jsonl --drop next").out,
            "stays at 10.0 MB. The change makes no difference to what is live at that moment");
}

TEST_CASE("what-if says what fits before and after, on each device") {
  const auto json = on_script("a=10MB#t",
                              "vkpool what-if t.jsonl --scale t=0.5 -p direct --budget 8MB -d sim "
                              "-d sim:mali-g710 --format json")
                        .json();
  REQUIRE_EQ(json["results"].size(), 2);
  CHECK_EQ(json["saving_bytes"], 5 * kMB);
  CHECK_EQ(json["results"][1]["device"], "sim:mali-g710");
  CHECK_EQ(json["results"][1]["before"]["status"], "out_of_memory");
  CHECK_EQ(json["results"][1]["after"]["peak_reserved_bytes"], 5 * kMB);
  CHECK_HAS(json["findings"].dump(), "With direct on sim, it now fits");
  const Ran grown =
      on_script("a=6MB#t", "vkpool what-if t.jsonl --scale t=2 -p direct --budget 8MB");
  CHECK_EQ(grown.exit_code, 0);
  CHECK_HAS(grown.out, "no longer finishes");
}

TEST_CASE("what-if says whether the request that the program was refused would now be served") {
  const TempDir folder;
  folder.write("t.jsonl", events("a=6MB#cache") +
                              R"({"op":"uncounted","name":"refused","size":4194304,"tag":"big"})");
  const auto verdict = [&](const std::string& options) {
    return shell(folder, "vkpool what-if t.jsonl -p direct " + options).out;
  };
  CHECK_HAS(verdict("--scale cache=0.5 --budget 8MB"), "now served by direct");
  CHECK_HAS(verdict("--scale big=0.5 --budget 8MB"), "now served by direct");
  CHECK_HAS(verdict("--scale cache=0.9 --budget 8MB"), "still does not fit");
  CHECK_HAS(verdict("--scale cache=0.5"), "give it as --budget");
}

TEST_CASE("a saved trace is marked as changed, and replays to the figures that what-if gave") {
  for (const auto& [trace, options] :
       {std::pair("$DATA/programs/rend-fif2.json.zst", "--delay '*=1' --scale 'L?/tex_*=1/4'"),
        {"$DATA/programs/llama-c8192.json.zst", "--scale '*=2'"},
        {"$TRACES/uses/llama-train.json.zst", "--offload 'saved activations' --repack 'step 2'"},
        {"$DATA/cases/oom.pickle", "--scale '*=0.75'"}}) {
    const std::string file = trace;
    CAPTURE(file);
    const TempDir folder;
    const std::string setting = " -p torch-caching -p tlsf -d sim:rtx-3060 --format json";
    const auto said = shell(folder, fmt::format("vkpool what-if {} {} --save c.json.zst{}", trace,
                                                options, setting))
                          .json();
    const auto replayed = shell(folder, "vkpool replay c.json.zst" + setting).json();
    for (const size_t policy : {0U, 1U}) {
      for (const char* figure : {"peak_live_bytes", "peak_reserved_bytes", "allocations",
                                 "steady_reuse_rate", "heaps", "trace"})
        CHECK_EQ(replayed["results"][policy].at(figure), said["results"][policy]["after"][figure]);
    }
    CHECK_HAS(replayed["caveats"].dump(), "This is not a recording");
    CHECK_HAS(shell(folder, "vkpool convert c.json.zst --anonymize").out, "what_if");
  }
}

TEST_CASE("what-if has every format, and a user's text stays text in each") {
  const TempDir folder;
  folder.write("t.json", R"([{"op":"alloc","id":1,"size":64,"tag":"=<b>\u001b[31m|x"}])");
  const auto shown = [&](const char* format) {
    const Ran ran =
        shell(folder, fmt::format("vkpool what-if t.json --scale '=<b>*=2' --format {}", format));
    CHECK_EQ(ran.exit_code, 0);
    CHECK_LACKS(ran.out, "\x1b");
    return ran.out;
  };
  CHECK_HAS(shown("text"), "rises from 64 B to 128 B");
  CHECK_HAS(shown("json"), "vkpool-what-if");
  CHECK_HAS(shown("csv"), ",64,128,");
  CHECK_LACKS(shown("markdown"), "=<b>");
  CHECK_LACKS(shown("html"), "=<b>");
}

TEST_CASE("what-if refuses what it cannot do, and writes nothing") {
  for (const auto& [options, cause] : {std::pair("", "name a change"),
                                       {"--drop Tag", "did you mean 'tag'"},
                                       {"--delay tag=0.5", "whole number"},
                                       {"--offload tag", "no `use` events"},
                                       {"--drop tag -p recorded", "no answer"},
                                       {"--drop tag -o c.json", "two outputs"}}) {
    const Ran ran = on_script(
        "a=1#tag", fmt::format("vkpool what-if t.jsonl --save c.json {}; echo $?; ls", options));
    CHECK_EQ(ran.out, "2\nt.jsonl\n");
    CHECK_HAS(ran.err, cause);
  }
  CHECK_HAS(on_script("a=1#tag", "vkpool what-if t.jsonl --drop tag --save t.jsonl").err,
            "also an input");
  CHECK_EQ(on_script("a=1#tag",
                     "vkpool what-if t.jsonl --scale tag=2 --save - | vkpool profile - "
                     "--format json")
               .json()["peak_live_bytes"],
           2);
}

TEST_CASE("driver: a changed trace passes verification on a real device") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran = shell(
      "vkpool what-if $TRACES/images-and-buffers.json --scale '*=0.5' --delay '*=1' -d vulkan "
      "--verify --validate -p tlsf --format json");
  CHECK_EQ(ran.exit_code, 0);
  CHECK_EQ(ran.json()["results"][0]["after"]["verified"], true);
}

}  // namespace
}  // namespace vkpool::test
