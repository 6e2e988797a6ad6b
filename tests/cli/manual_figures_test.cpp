#include <fmt/format.h>

#include <map>
#include <regex>

#include "policy/registry.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// The manual wraps and aligns its text in its own way.
std::string with_single_spaces(const std::string& text) {
  return std::regex_replace(text, std::regex("\\s+"), " ");
}

std::string manual_page(const std::string& path) { return read_file(source_path(path)); }

/// The first block of output on a page.
std::string printed_output(const std::string& path) {
  const std::string page = manual_page(path);
  const std::string_view fence = "```text\n";
  const size_t start = page.find(fence) + fence.size();
  return page.substr(start, page.find("```", start) - start);
}

std::string overhead_cell(const nlohmann::json& value) {
  return fmt::format("{:.2f}×", value.get<double>());
}

std::string reuse_cell(const nlohmann::json& value) {
  return fmt::format("{:.2f}%", 100 * value.get<double>());
}

TEST_CASE("the README prints what the demo does") {
  const std::string demo = std::regex_replace(printed_output("README.md"), std::regex("Device: .*"),
                                              "Device: sim, the ideal device (simulated)");
  CHECK_HAS(demo, "footprint MB");
  CHECK_HAS(shell("vkpool replay $TRACES/real/gpt2-decode.json -d sim").out, demo);
}

TEST_CASE("the manual prints the verdict that profile gives") {
  const std::string verdict = with_single_spaces(printed_output("docs/profile.md"));
  CHECK_HAS(verdict, "The live peak is");
  CHECK_HAS(
      with_single_spaces(shell("vkpool profile $TRACES/real/gpt2-decode.json -p shape-pool").out),
      verdict);
}

TEST_CASE("the manual's figures for each policy are those that compare gives") {
  const std::string table = manual_page("docs/policies.md");
  const auto report = shell("vkpool compare $TRACES/real --format json").json();
  std::map<std::string, nlohmann::json> summaries;
  for (const auto& summary : report["summary"]) {
    const std::string policy = summary["policy"];
    if (policy == "vma" && parse_policy(policy).version != "VMA 3.3.0") continue;
    summaries[policy] = summary;
    CHECK_HAS(table, fmt::format("| `{}` | {} | {} | {} | {} |", policy,
                                 overhead_cell(summary["geomean_overhead"]),
                                 overhead_cell(summary["worst_overhead"]),
                                 reuse_cell(summary["geomean_reuse_rate"]),
                                 reuse_cell(summary["worst_reuse_rate"])));
  }

  const std::string readme = with_single_spaces(manual_page("README.md"));
  CHECK_HAS(readme, fmt::format("needs {} the live bytes on the bundled traces, where the best "
                                "of the other projects' allocators needs {}",
                                overhead_cell(summaries.at("adaptive")["geomean_overhead"]),
                                overhead_cell(summaries.at("ncnn-blob")["geomean_overhead"])));
  CHECK_HAS(readme,
            "(docs/stitch.md) needs " + overhead_cell(summaries.at("stitch")["geomean_overhead"]));
}

}  // namespace
}  // namespace vkpool::test
