#include "advice/choice.h"

#include "core/units.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

using Yours = Choice::Yours;

/// Of 1,000 requests. It takes its footprint from the device once, unless `taken_mb` says more.
Result costing(uint64_t mb, uint64_t allocations, uint64_t taken_mb = 0) {
  return {.figures = {.requests = 1000,
                      .allocations = allocations,
                      .allocated_bytes = std::max(mb, taken_mb) * kMB,
                      .peak_reserved_bytes = mb * kMB}};
}

Result growing_to(Result result, uint64_t mb) {
  result.longer_run = {true, 9000, result.figures.allocations, mb * kMB, 100 * kMB, mb * kMB, 9};
  return result;
}

Choice choice_of(const std::vector<Result>& results, const Result* yours = nullptr) {
  std::vector<Candidate> candidates;
  candidates.reserve(results.size());
  for (const Result& result : results) candidates.push_back(candidate_of(result, yours));
  return choose(candidates, yours != nullptr ? std::optional(cost_of(*yours)) : std::nullopt);
}

TEST_CASE("churning starts past three footprints, or past half the requests and 32") {
  CHECK_EQ(cost_of(costing(100, 10, 300)).churning, 0);
  CHECK_EQ(cost_of(costing(100, 10, 301)).churning, 1);
  CHECK_EQ(cost_of(costing(100, 500)).churning, 0);
  CHECK_EQ(cost_of(costing(100, 501)).churning, 1);
  CHECK_EQ(cost_of({.figures = {.requests = 32, .allocations = 32}}).churning, 0);
  CHECK_EQ(cost_of({.figures = {.requests = 33, .allocations = 33}}).churning, 1);
}

TEST_CASE("the smallest wins, unless it churns or a near tie needs far fewer allocations") {
  CHECK_EQ(choice_of({costing(8194, 5), costing(4202, 7)}).best, 1);
  CHECK_EQ(choice_of({costing(100, 900), costing(300, 5)}).best, 1);
  CHECK_EQ(choice_of({costing(100, 900), costing(300, 800)}).best, 0);
  CHECK_EQ(choice_of({costing(100, 400), costing(105, 5)}).best, 1);
  CHECK_EQ(choice_of({costing(100, 400), costing(120, 5)}).best, 0);
  CHECK_EQ(choice_of({costing(100, 400), costing(120, 5), costing(90, 900)}).runner_up, 1);
}

TEST_CASE("yours stays until another is a tenth and 4 MB smaller for 32 more allocations at most") {
  const Result yours = costing(100, 10);
  CHECK_EQ(choice_of({costing(91, 10)}, &yours).yours, Yours::kept);
  CHECK_EQ(choice_of({costing(90, 42)}, &yours).yours, Yours::beaten);
  CHECK_EQ(choice_of({costing(90, 43)}, &yours).yours, Yours::kept);
  CHECK_EQ(choice_of({costing(50, 10, 200)}, &yours).yours, Yours::kept);
  const Result small = costing(10, 10);
  CHECK_EQ(choice_of({costing(7, 10)}, &small).yours, Yours::kept);
  CHECK_EQ(choice_of({costing(6, 10)}, &small).yours, Yours::beaten);
  const Result churner = costing(100, 900);
  CHECK_EQ(choice_of({costing(200, 10)}, &churner).yours, Yours::churns);
}

TEST_CASE("a bind counts as a device call") {
  const auto binding = [](Result result, uint64_t binds) {
    result.binds.binds = binds;
    return result;
  };
  CHECK_EQ(cost_of(binding(costing(100, 10), 500)).churning, 0);
  CHECK_EQ(cost_of(binding(costing(100, 10), 501)).churning, 1);
  CHECK_EQ(choice_of({binding(costing(100, 5), 395), costing(105, 5)}).best, 1);
  const Result yours = costing(100, 10);
  CHECK_EQ(choice_of({binding(costing(90, 10), 32)}, &yours).yours, Yours::beaten);
  CHECK_EQ(choice_of({binding(costing(90, 10), 33)}, &yours).yours, Yours::kept);
}

TEST_CASE("memory that only the program's own allocator counts is no saving") {
  Result yours = costing(1000, 10);
  yours.caveats = {{caveat_kind::kOlderMemory, "", 700 * kMB}};
  CHECK_EQ(comparable_footprint(costing(100, 1), yours), 700 * kMB);
  CHECK_EQ(comparable_footprint(costing(800, 1), yours), 800 * kMB);
  CHECK_EQ(choice_of({costing(100, 1)}, &yours).yours, Yours::beaten);
  yours.caveats = {{caveat_kind::kPrivatePools, "", 850 * kMB}};
  CHECK_EQ(comparable_footprint(costing(100, 1), yours), 950 * kMB);
  CHECK_EQ(choice_of({costing(100, 1)}, &yours).yours, Yours::in_doubt);
  yours.caveats = {{caveat_kind::kUncounted, "", UINT64_MAX}};
  CHECK_EQ(comparable_footprint(costing(100, 1), yours), 1000 * kMB);
  CHECK_EQ(comparable_footprint(costing(2000, 1), yours), 2000 * kMB);
}

TEST_CASE("holding up in the longer run outranks being smallest now") {
  const Choice choice =
      choice_of({growing_to(costing(100, 5), 900), growing_to(costing(150, 5), 160)});
  CHECK_EQ(choice.best, 1);
  CHECK_EQ(choice.marks[0], Choice::Mark::falls_behind);
}

}  // namespace
}  // namespace vkpool::test
