#include <fmt/format.h>

#include <map>

#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

TEST_CASE("a policy that is much larger than the smallest is not called about as small") {
  const TempDir folder;
  folder.write("t.json",
               events("a=128KB b=128KB c=128KB d=128KB e=128KB f=128KB g=128KB h=128KB -a"));
  // Seven more allocations count as 1.75 MB.
  const std::string text = shell(folder, "vkpool compare t.json -p direct -p bump:chunk=2MB").out;
  CHECK_HAS(text, "It has fewer allocations than direct, which takes 1.0 MB less");
  CHECK_HAS(shell(folder, "vkpool what-if t.json --drop weights").err, "the trace has no tags");
}

TEST_CASE("compare gives replay's figures on any number of threads, and ends with advice") {
  const auto figures = [](const std::string& command) {
    auto results = shell(command +
                         " $TRACES/real/{unet-varsize,resnet18-infer}.json $TRACES/tiny.json"
                         " -p shape-pool -p bump --format json")
                       .json()["results"];
    for (auto& result : results) {
      for (const char* field : {"timing", "rank", "unbeaten", "churns", "trace_has_shapes"})
        result.erase(field);
    }
    return results;
  };
  const auto expected = figures("vkpool replay -d sim");
  CHECK_EQ(expected.size(), 6);
  CHECK_EQ(figures("vkpool compare -j 1"), expected);
  CHECK_EQ(figures("vkpool compare -j 5"), expected);

  const Ran ran = shell(
      "vkpool compare $TRACES/real/gpt2-decode.json -p shape-pool -p size-multimap -p bump "
      "--min-reuse-rate 95% | tail -8");
  CHECK_HAS(ran.out,
            "Use size-multimap. It has the smallest footprint of the policies that reach 95.00% "
            "reuse: 214.6 MB");
}

TEST_CASE("compare shows the floor, and says when shape-pool is keyed by size") {
  const TempDir folder;
  folder.write("sizes.json", events("a=3MB -a"));
  folder.write("shapes.json", events("a=2x3 -a"));
  const Ran sizes = shell(folder, "vkpool compare sizes.json | tr -s ' '");
  CHECK_HAS(sizes.out, "floor: live bytes 3.0 1.00×");
  CHECK_HAS(sizes.out, "shape-pool is keyed by size");
  CHECK_LACKS(shell(folder, "vkpool compare shapes.json").out, "keyed by size");
}

TEST_CASE("in compare, running out of memory is a finding that rules the policy out") {
  const TempDir folder;
  folder.write("t.json", events("a=1MB -a b=2MB -b"));
  const Ran ran = shell(folder, "vkpool compare t.json -p shape-pool -p direct --budget 2MB");
  CHECK_EQ(ran.exit_code, 0);
  CHECK_HAS(ran.out, "Use direct.");
  CHECK_HAS(ran.out, "shape-pool is ruled out");
}

TEST_CASE("one bad trace among many is named, and the others are reported") {
  const TempDir folder;
  folder.write("t/a.json", events("a=64"));
  folder.write("t/b.json", events("a=64 -b"));
  folder.write("t/c.json", events("a=64"));
  folder.write("t/c.jsonl", events("a=128"));
  const Ran ran = shell(folder, "vkpool compare t missing.json -p bump --format json");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_HAS(ran.err, "t/b.json:2");
  CHECK_HAS(ran.err, "missing.json");
  CHECK_HAS(ran.err, "both named 'c'");
  CHECK_EQ(ran.json()["results"].size(), 2);
  CHECK_EQ(ran.json()["errors"].size(), 3);
}

TEST_CASE("Markdown of many traces fits a comment, with the advice first") {
  const TempDir folder;
  for (int trace = 0; trace < 150; ++trace)
    folder.write(fmt::format("{}.json", trace), events("a=64"));
  const Ran ran = shell(folder, "vkpool compare . --format markdown");
  CHECK_LT(ran.out.size(), 65'536);
  CHECK(ran.out.starts_with("### Recommendation"));
  CHECK_HAS(ran.out, "Left out to fit");
}

TEST_CASE("a timeline has the counters, the phases and a span for each request and block") {
  const TempDir folder;
  folder.write("t.json", events("| a=640#x b=64#y -a | -b"));
  const Ran ran =
      shell(folder, "vkpool compare t.json -p direct -o r.txt --timeline l.json && cat l.json");
  std::map<std::string, std::string> seen;
  const auto timeline = ran.json();
  for (const auto& event : timeline["traceEvents"]) {
    const std::string kind = event["ph"];
    seen[event["name"]] += fmt::format("{}{}{} ", kind, event["ts"].dump(),
                                       kind == "C" ? "=" + event["args"]["bytes"].dump() : "");
  }
  CHECK_EQ(seen["live bytes"], "C0=0 C1=640 C2=704 C3=64 C5=0 C6=0 ");
  CHECK_EQ(seen["reserved bytes"], seen["live bytes"]);
  CHECK_EQ(seen["x"], "b1 e3 ");
  CHECK_EQ(seen["step 1"], "X4 ");
  CHECK_EQ(seen["device allocation"], "b1 e3 b2 e5 ");

  const Ran clash = shell(folder, "vkpool compare t.json --timeline t.json");
  CHECK_EQ(clash.exit_code, 2);
  CHECK_HAS(clash.err, "also an input");
}

}  // namespace
}  // namespace vkpool::test
