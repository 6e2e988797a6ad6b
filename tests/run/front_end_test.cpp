#include "run/gate.h"
#include "run/profile.h"
#include "run/sweep.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

struct WarningLog final : Observer {
  void warn(std::string_view text) override { warnings += text; }
  std::string warnings;
};

TEST_CASE("a front end can compare, profile and gate without the command line") {
  const TempDir folder;
  const RunOptions options{.traces = {folder.write("t.json", events("a=8MB -a b=6MB -b c=4MB"))},
                           .policies = {"shape-pool", "size-multimap"}};
  WarningLog log;

  // One block of 8 MB serves all three requests, unless each shape keeps its own.
  const SweepConclusion compared = conclude(run_comparison(options, {}, log));
  CHECK_EQ(compared.comparisons.at(0).recommended()->policy, "size-multimap");
  const ProfileReport profile = run_profile(options, {}, log);
  CHECK_EQ(profile.policies.at(0).result.figures.peak_reserved_bytes, 18 * kMB);
  CHECK_HAS(verdict(profile).front().text, "The live peak is 8.0 MB");

  GateRequest gate{.baseline = folder.path("baseline.json")};
  CHECK_EQ(run_gate(options, gate, log).problems.at(0).kind, "no_baseline");
  CHECK(run_gate(options, {.baseline = gate.baseline, .update = true}, log).passed());
  folder.write("t.json", events("a=16MB -a b=6MB -b c=4MB"));
  const GateReport grown = run_gate(options, gate, log);
  CHECK_FALSE(grown.passed());
  CHECK_EQ(grown.judgements.at(1).baseline->result.figures.peak_reserved_bytes, 8 * kMB);
  CHECK_EQ(log.warnings, "");

  run_profile({.traces = options.traces, .replay = {.budget = kMB}}, {}, log);
  CHECK_HAS(log.warnings, "--budget limits only a policy");
}

}  // namespace
}  // namespace vkpool::test
