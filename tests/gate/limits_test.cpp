#include "gate/checks.h"
#include "gate/config.h"
#include "gate/explanation.h"
#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

Limits limits_of(std::initializer_list<std::pair<std::string_view, const char*>> settings) {
  Limits limits;
  for (const auto& [name, value] : settings)
    limits.set(*std::ranges::find(all_limits(), name, &LimitSpec::name), value);
  return limits;
}

const Figures kUsual{.requests = 300,
                     .allocations = 100,
                     .steady_requests = 200,
                     .steady_allocations = 20,
                     .peak_live_bytes = 1000,
                     .final_live_bytes = 200,
                     .peak_reserved_bytes = 2000,
                     .peak_device_allocations = 10,
                     .heaps = {{0, 1000}, {0, 1000}}};

/// The names of the checks that fail once `change` is made to the baseline's figures.
std::string failures(const std::function<void(Figures&)>& change, const Limits& limits = {}) {
  const Measurement baseline{{.figures = kUsual}};
  Measurement run = baseline;
  change(run.result.figures);
  std::string names;
  for (const Check& check : check_limits(run, &baseline, limits))
    names += check.failed() ? check.gauge.name() : "";
  return names;
}

TEST_CASE("fractions compare exactly, however large their terms") {
  check_property(500, [] {
    const auto term = [] { return draw(1, draw(0, 1) == 0 ? 6 : UINT64_MAX - 1); };
    const Fraction a{term() - 1, term()};
    const Fraction b{term() - 1, term()};
    RC_ASSERT((a < b) == (a.part * b.whole < b.part * a.whole));
    RC_ASSERT(!(a.grown_by({}) < a) && !(a < a.grown_by({})));
  });
}

TEST_CASE("a value equal to its limit passes, and one step more fails") {
  struct Case {
    uint64_t Figures::*figure;
    uint64_t most;
    const char* name;
    Limits limits;
  };
  for (const Case& each : std::vector<Case>{
           {&Figures::allocations, 103, "reuse_rate"},
           {&Figures::peak_reserved_bytes, 2100, "peak_reserved_bytes"},
           {&Figures::final_live_bytes, 210, "final_live_bytes"},
           {&Figures::final_live_bytes, 300, "final_live_bytes",
            limits_of({{"max-footprint-growth", "0.5"}})},
           {&Figures::final_live_bytes, 205, "final_live_bytes",
            limits_of({{"max-live-at-end", "205"}})},
           {&Figures::allocations, 120, "reuse_rate",
            limits_of({{"min-reuse-rate", "60%"}, {"max-reuse-drop", "off"}})},
           {&Figures::steady_allocations, 24, "steady_reuse_rate",
            limits_of({{"max-steady-reuse-drop", "2%"}})},
           {&Figures::steady_allocations, 40, "steady_reuse_rate",
            limits_of({{"min-steady-reuse-rate", "0.8"}})},
           {&Figures::peak_reserved_bytes, 2020, "overhead",
            limits_of({{"max-overhead-growth", "1%"}})},
           {&Figures::peak_reserved_bytes, 2050, "overhead", limits_of({{"max-overhead", "2.05"}})},
           {&Figures::peak_device_allocations, 12, "peak_device_allocations",
            limits_of({{"max-device-allocations-growth", "20%"}})},
           {&Figures::peak_device_allocations, 11, "peak_device_allocations",
            limits_of({{"max-device-allocations", "11"}})}}) {
    CAPTURE(each.most);
    CHECK_EQ(failures([&](Figures& figures) { figures.*each.figure = each.most; }, each.limits),
             "");
    CHECK_EQ(failures([&](Figures& figures) { figures.*each.figure = each.most + 1; }, each.limits),
             each.name);
  }
}

TEST_CASE("bytes that move between heaps fail, though the total stays") {
  const auto spill = [](Figures& figures) { figures.heaps = {{0, 800}, {0, 1200}}; };
  CHECK_EQ(failures(spill), "heap_1_peak_bytes");
  CHECK_EQ(failures(spill, limits_of({{"max-heap-peak-growth", "1=20%"}})), "");
  CHECK_EQ(failures(spill,
                    limits_of({{"max-heap-peak-growth", "off"}, {"max-heap-peak", "0=799,1=2KB"}})),
           "heap_0_peak_bytes");
  CHECK_EQ(failures([](Figures&) {}, limits_of({{"max-heap-peak", "2=1GB"}})), "heap_2_peak_bytes");
}

TEST_CASE("in a file of limits later overrides win, and flags win over all") {
  const TempDir folder;
  const LimitsFile file = read_limits_file(folder.write("limits.json",
                                                        "\xEF\xBB\xBF"
                                                        R"({
    "Max_Footprint": "1KB", // every trace
    "overrides": [{"trace": "gpt*", "max-footprint": 2048}, {"trace": "gpt2", "policy": "bump", "max-footprint": "off"}]})"));
  const auto limit = [&](const char* trace, const char* policy, const Limits& flags = {}) {
    return file.limits_for(trace, policy, flags)
        .find(Metric::footprint, false)
        .value_or(Limit{})
        .value;
  };
  CHECK_EQ(limit("bert", "bump"), 1024);
  CHECK_EQ(limit("gpt2", "direct"), 2048);
  CHECK_EQ(limit("gpt2", "bump"), 0);
  CHECK_EQ(limit("gpt2", "bump", limits_of({{"max-footprint", "5"}})), 5);
}

TEST_CASE("a bad file of limits is refused with the right spelling") {
  const auto error = [](const std::string& text) {
    return error_of([&] { read_limits_file(TempDir().write("limits.json", text)); });
  };
  CHECK_HAS(error(R"({"min-reuse-rate": 90})"),
            "limits.json: min-reuse-rate: '90' is ambiguous: write 90%");
  CHECK_HAS(error(R"({"overrides": [{"max-fotprint": 1}]})"),
            "override 1: unknown key 'max-fotprint': did you mean 'max-footprint'?");
  CHECK_HAS(error(R"({"max-footprint": 1, "max-footprint": 2})"), "given twice");
  CHECK_HAS(error("{\n\"max-footprint\": }"), "line 2");
  CHECK_HAS(error(std::string(100'000, '[')), "nested more than");
}

TEST_CASE("a name that the baseline left out is blamed only for what it must have gained") {
  const Contributions all{{{"a", {.requests = 9, .misses = 9}},
                           {"b", {.requests = 5, .misses = 5}},
                           {"c", {.requests = 1, .misses = 1}}}};
  const Measurement before{.summary = Summary{.tags = all.largest(1)}};
  Measurement after{.summary = Summary{.tags = all}};
  CHECK(explain(before, after).tags.empty());

  after.summary->tags.named["c"].misses = 8;
  const auto blamed = suspects(explain(before, after).tags, Metric::reuse);
  REQUIRE_EQ(blamed.size(), 1);
  CHECK_EQ(blamed[0].name, "c");
  CHECK_EQ(blamed[0].rise(&Contribution::misses), 3);
}

}  // namespace
}  // namespace vkpool::test
