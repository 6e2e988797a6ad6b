// Files for services that chart a figure from commit to commit.

#include "report/gate/explaining.h"
#include "report/gate_report.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

std::string benchmark_name(const Result& result) {
  constexpr size_t kMostColumnsInPart = 300;  // Bencher takes 1,024 characters.
  const auto part = [](const std::string& text) {
    return shorten(printable(text), kMostColumnsInPart);
  };
  return fmt::format("{}/{}/{}", part(result.trace), part(result.policy), part(result.device));
}

const char* unit_of(Metric metric) {
  if (is_rate(metric)) return "share of requests";
  if (metric == Metric::overhead) return "times the live peak";
  return metric == Metric::device_allocations ? "allocations" : "bytes";
}

}  // namespace

// A run that did not finish has no checks, so its partial figures are never charted.
std::string gate_benchmark(const GateReport& report, bool bigger_is_better) {
  Json entries = Json::array();
  for (const Judgement& judgement : report.judgements) {
    for (const Check& check : judgement.checks) {
      if (!check.value || is_reuse(check.gauge.metric) != bigger_is_better) continue;
      entries.push_back({{"name", benchmark_name(judgement.run.result) + '/' + check.gauge.name()},
                         {"unit", unit_of(check.gauge.metric)},
                         {"value", to_json(check.gauge, check.value)},
                         {"extra", "vkpool " VKPOOL_VERSION}});
    }
  }
  return dump_json(entries);
}

std::string gate_bencher(const GateReport& report) {
  Json benchmarks = Json::object();
  for (const Judgement& judgement : report.judgements) {
    for (const Check& check : judgement.checks) {
      if (!check.value) continue;
      benchmarks[benchmark_name(judgement.run.result)][replace_all(check.gauge.name(), "_", "-")]
                ["value"] = to_json(check.gauge, check.value);
    }
  }
  return dump_json(benchmarks);
}

}  // namespace vkpool
