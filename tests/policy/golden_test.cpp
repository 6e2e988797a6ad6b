#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "policy/registry.h"
#include "support/helpers.h"

namespace vkpool::test {

namespace {

/// Gives how many it checked.
int check_expected_rows(const std::string& file,
                        const std::function<bool(const std::string&)>& wanted) {
  std::map<std::string, Trace> traces;
  for (const std::string& path :
       expand_folders({source_path("traces/real"), source_path("tests/data/golden")})) {
    Trace trace = load_trace(path);
    traces.emplace(trace.name, std::move(trace));
  }

  int rows_checked = 0;
  const std::string rows = read_file(source_path("tests/data/" + file));
  for (const std::string_view line : split(rows, "\n")) {
    const auto row = nlohmann::json::parse(line);
    const std::string policy = row["policy"];
    if (!wanted(policy)) continue;
    SimDevice device;
    const Figures figures = replay(traces.at(row["trace"]), parse_policy(policy), device).figures;
    const nlohmann::json measured{{"trace", row["trace"]},
                                  {"policy", policy},
                                  {"requests", figures.requests},
                                  {"allocations", figures.allocations},
                                  {"reuses", figures.reuses()},
                                  {"peak_reserved_bytes", figures.peak_reserved_bytes},
                                  {"final_reserved_bytes", figures.final_reserved_bytes},
                                  {"peak_live_bytes", figures.peak_live_bytes}};
    CHECK_EQ(measured.dump(), row.dump());
    ++rows_checked;
  }
  return rows_checked;
}

}  // namespace

TEST_CASE("each model equals all of its expected rows on sim") {
  CHECK_EQ(check_expected_rows("expected.jsonl",
                               [](const std::string& policy) { return policy != "vma"; }),
           330);
}

TEST_CASE("expandable segments equal all of their expected rows on sim") {
  CHECK_EQ(check_expected_rows("expandable.jsonl", [](const std::string&) { return true; }), 9);
}

TEST_CASE("vma equals all of its expected rows on sim") {
  SKIP_UNLESS(vma_policy().unavailable.empty() && parse_policy("vma").version == "VMA 3.3.0",
              "built without VMA 3.3.0");
  CHECK_EQ(check_expected_rows("expected.jsonl",
                               [](const std::string& policy) { return policy == "vma"; }),
           40);
}

TEST_CASE("the policies that have no upstream keep their released figures") {
  CHECK_EQ(check_expected_rows("pinned.jsonl", [](const std::string&) { return true; }), 200);
}

TEST_CASE("the copy of the expected rows is current") {
  const std::string original = source_path("../shared/expected/policies.jsonl");
  SKIP_UNLESS(std::filesystem::exists(original), "no ../shared");
  CHECK(read_file(original) == read_file(source_path("tests/data/expected.jsonl")));
}

}  // namespace vkpool::test
