// The promises of docs/compare.md, checked on a report's own results and with none of the code
// that keeps them.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>

#include "support/program.h"

namespace vkpool::test {
namespace {

using Report = nlohmann::json;

uint64_t bytes_of(const Report& result) { return result["peak_reserved_bytes"]; }

uint64_t calls_of(const Report& result) {
  return result["allocations"].get<uint64_t>() + result["binds"].get<uint64_t>();
}

bool churns(const Report& result) {
  const uint64_t most =
      std::max(result["allocations"].get<uint64_t>(), result["binds"].get<uint64_t>());
  return result["allocated_bytes"] > 3 * bytes_of(result) ||
         (calls_of(result) > 32 && 2 * most > result["requests"]);
}

bool clearly_beats(const Report& one, const Report& other) {
  const uint64_t spare = std::max<uint64_t>(32, other["requests"].get<uint64_t>() / 100);
  return !churns(one) && 10 * bytes_of(one) <= 9 * bytes_of(other) &&
         bytes_of(one) + (4 << 20) <= bytes_of(other) && calls_of(one) <= calls_of(other) + spare;
}

bool has_caveat(const Report& report, std::initializer_list<const char*> kinds) {
  return std::ranges::any_of(report["caveats"], [&](const Report& caveat) {
    return std::ranges::count(kinds, caveat["kind"].get<std::string>()) > 0;
  });
}

/// For a report on one trace. Empty if it keeps them all.
std::string broken_promise(const Report& report) {
  std::map<std::string, Report> finished;
  for (const Report& result : report["results"]) {
    if (result["status"] == "ok" && result["requests"] > 0) finished[result["policy"]] = result;
  }
  const auto is_beaten = [&](const Report& result) {
    return std::ranges::any_of(
        finished, [&](const auto& other) { return clearly_beats(other.second, result); });
  };
  const Report& name = report["recommendation"]["policy"];
  if (has_caveat(report, {"no_history"})) return name.is_null() ? "" : "advice without lifetimes";
  if (name.is_null()) {
    const bool has_reason =
        has_caveat(report, {"inconsistent", "older_memory", "uncounted", "private_pools"});
    return finished.empty() || has_reason ? "" : "no advice";
  }
  const auto yours = finished.find("recorded");
  if (yours != finished.end() && !churns(yours->second) && !is_beaten(yours->second))
    return name == "recorded" ? "" : "yours is not kept";
  if (!finished.contains(name)) return "the pick did not finish";
  const Report& pick = finished[name];
  if (churns(pick) &&
      !std::ranges::all_of(finished, [](const auto& other) { return churns(other.second); }))
    return "the pick churns";
  return is_beaten(pick) && !has_caveat(report, {"growing"}) ? "the pick is clearly beaten" : "";
}

/// Gives how many were traces.
size_t check_folder(const std::string& folder) {
  size_t traces = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!has_trace_extension(entry.path().string())) continue;
    const Ran ran =
        shell("vkpool compare --no-check --format json " + entry.path().generic_string());
    if (ran.exit_code == 2) continue;
    CHECK_MESSAGE(broken_promise(ran.json()).empty(), entry.path(), ": ",
                  broken_promise(ran.json()));
    ++traces;
  }
  return traces;
}

/// Every other one has an allocator of its own, which takes blocks and keeps some.
std::string random_trace(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](uint64_t limit) { return random() % limit; };
  std::vector<uint64_t> sizes(1 + below(40));
  for (uint64_t& size : sizes) size = (1 + below(1024)) << (4 + below(1 + seed % 17));
  const uint64_t block = uint64_t{1} << (16 + below(13));
  const uint64_t most_live = 2 + below(60);
  const bool gives_back = below(2) == 0;
  std::vector<std::pair<uint64_t, uint64_t>> live;
  uint64_t live_bytes = 0;
  uint64_t blocks = 0;
  std::vector<uint64_t> held;
  std::string text;
  for (uint64_t id = 0, count = 10 + below(600); id < count; ++id) {
    while (live.size() > below(most_live) + 1) {
      const auto gone = live.begin() + static_cast<ptrdiff_t>(below(live.size()));
      text += fmt::format("{{\"op\":\"return\",\"id\":{}}}\n", gone->first);
      live_bytes -= gone->second;
      live.erase(gone);
    }
    for (; gives_back && !held.empty() && blocks - held.back() >= live_bytes; held.pop_back()) {
      text += fmt::format("{{\"op\":\"release\",\"id\":\"b{}\"}}\n", held.size());
      blocks -= held.back();
    }
    const uint64_t size = live.emplace_back(id, sizes[below(sizes.size())]).second;
    live_bytes += size;
    if (seed % 2 == 0 && blocks < live_bytes) {
      blocks += held.emplace_back(std::max(size, block));
      text += fmt::format("{{\"op\":\"reserve\",\"id\":\"b{}\",\"size\":{}}}\n", held.size(),
                          held.back());
    }
    text += fmt::format("{{\"op\":\"alloc\",\"id\":{},\"size\":{}}}\n", id, size);
  }
  return text;
}

TEST_CASE("the check of the promises catches each kind of wrong advice") {
  const auto with_pick = [](const char* file, const Report& pick) {
    Report report = shell(fmt::format("vkpool compare --format json $DATA/{}", file)).json();
    report["recommendation"]["policy"] = pick;
    return broken_promise(report);
  };
  CHECK_EQ(with_pick("cases/few-large.jsonl", "bfc"), "the pick is clearly beaten");
  CHECK_EQ(with_pick("cases/few-large.jsonl", "direct"), "the pick churns");
  CHECK_EQ(with_pick("cases/few-large.jsonl", nullptr), "no advice");
  CHECK_EQ(with_pick("cases/no-history.pickle", "vma"), "advice without lifetimes");
  CHECK_EQ(with_pick("programs/llama-c8192.json.zst", "tlsf"), "yours is not kept");
}

TEST_CASE("the advice keeps its promises on every bundled trace") {
  const size_t traces =
      check_folder(source_path("traces")) + check_folder(source_path("tests/data"));
  MESSAGE("traces: ", traces);
  CHECK_GE(traces, 70);
}

TEST_CASE("the advice keeps its promises on every shared trace") {
  const std::string shared = source_path("../shared/");
  SKIP_UNLESS(std::filesystem::exists(shared), "../shared is not there");
  size_t traces = 0;
  for (const char* folder : {"traces", "cases", "public/snapshots", "public/profiler"})
    traces += check_folder(shared + folder);
  MESSAGE("traces: ", traces);
  CHECK_GE(traces, 100);
}

TEST_CASE("compare and tune keep the promises on random traces") {
  const TempDir folder;
  std::map<bool, int> picks_of_yours;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    folder.write("t.jsonl", random_trace(seed));
    const Report report = shell(folder, "vkpool compare t.jsonl --format json").json();
    CHECK_MESSAGE(broken_promise(report).empty(), "seed ", seed, ": ", broken_promise(report));
    if (seed % 2 == 0) ++picks_of_yours[report["recommendation"]["policy"] == "recorded"];
    if (seed % 8 != 1) continue;
    const Report tuned =
        shell(folder, "vkpool tune t.jsonl -p bump --trials 24 --format json").json();
    CHECK_MESSAGE(broken_promise(tuned).empty(), "tune, seed ", seed, ": ", broken_promise(tuned));
  }
  CHECK_GE(picks_of_yours[true], 10);
  CHECK_GE(picks_of_yours[false], 10);
}

}  // namespace
}  // namespace vkpool::test
