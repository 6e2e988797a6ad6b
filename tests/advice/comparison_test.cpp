#include "advice/comparison.h"

#include "support/helpers.h"

namespace vkpool::test {
namespace {

/// Of 100 requests, on a live peak of 100 bytes.
Result scored(const char* policy, uint64_t footprint, uint64_t reuses, bool finished = true) {
  return {.policy = policy,
          .failure = finished ? std::nullopt : std::optional(Failure{}),
          .figures = {.requests = 100,
                      .allocations = 100 - reuses,
                      .peak_live_bytes = 100,
                      .peak_reserved_bytes = footprint}};
}

TraceRun run_of(std::vector<Result> results) {
  return {.name = "t", .requests = 100, .peak_live_bytes = 100, .results = std::move(results)};
}

std::string recommended(const std::vector<TraceRun>& runs, const char* wanted) {
  const Comparison comparison = compare_runs(runs, parse_rate(wanted));
  return comparison.recommended() != nullptr ? comparison.recommended()->policy : "none";
}

TEST_CASE("policies are ranked by footprint, and the unbeaten ones are marked") {
  const auto standings =
      rank_results({scored("big", 400, 99), scored("failed", 1, 100, false),
                    scored("beaten", 200, 90), scored("same", 200, 95), scored("small", 100, 0)});
  std::string order;
  for (const Standing& standing : standings) {
    order += std::to_string(standing.policy) + ':' + std::to_string(standing.rank.value_or(0)) +
             (standing.unbeaten ? "* " : " ");
  }
  CHECK_EQ(order, "4:1* 3:2* 2:2 0:4* 1:0 ");
}

TEST_CASE("the smallest policy with enough reuse is recommended, else the one with most") {
  const std::vector runs{run_of({scored("small", 100, 94), scored("exact", 200, 95),
                                 scored("big", 400, 99), scored("failed", 1, 100, false)})};
  CHECK_EQ(recommended(runs, "90%"), "small");
  CHECK_EQ(recommended(runs, "95%"), "exact");
  CHECK_EQ(recommended(runs, "100%"), "big");
  CHECK_EQ(recommended({run_of({scored("failed", 1, 100, false)})}, "0"), "none");
}

TEST_CASE("a trace on which nothing can be reused does not decide the recommendation") {
  CHECK_EQ(recommended({run_of({scored("none", 100, 0), scored("pool", 200, 99)}),
                        run_of({scored("none", 100, 0), scored("pool", 100, 0)})},
                       "95%"),
           "pool");
}

TEST_CASE("means are geometric, and one unfinished trace rules a policy out") {
  const std::vector runs{run_of({scored("a", 200, 25), scored("b", 100, 100)}),
                         run_of({scored("a", 800, 100), scored("b", 100, 100, false)})};
  const PolicySummary summary = compare_runs(runs, std::nullopt).policies[0];
  CHECK_EQ(summary.footprint_bytes, doctest::Approx(400));
  CHECK_EQ(summary.overhead, doctest::Approx(4));
  CHECK_EQ(summary.reuse_rate, doctest::Approx(0.5));
  CHECK_EQ(recommended(runs, "95%"), "a");
}

}  // namespace
}  // namespace vkpool::test
