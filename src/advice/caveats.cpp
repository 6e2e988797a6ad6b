#include "advice/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/units.h"

namespace vkpool {
namespace {

Caveat spill_caveat(const std::vector<const Result*>& spilled) {
  const Result& most = *std::ranges::max(spilled, {}, &Result::spilled_bytes);
  const bool alone = spilled.size() == 1;
  return {caveat_kind::kSpill,
          fmt::format("On {}, {}{} spill from a full heap to another, such as system memory, under "
                      "{}{}. That works, but can be much slower.",
                      most.device, alone ? "" : "up to ", format_size(most.spilled_bytes),
                      most.policy, alone ? "" : fmt::format(" and {} more", spilled.size() - 1)),
          0, most.trace};
}

}  // namespace

bool has_caveat(const std::vector<Caveat>& caveats, std::string_view kind) {
  return std::ranges::find(caveats, kind, &Caveat::kind) != caveats.end();
}

std::vector<Caveat> gather_caveats(const std::vector<const Result*>& results) {
  std::vector<Caveat> caveats;
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> seen;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Result*>> spills;
  for (const Result* result : results) {
    for (const Caveat& caveat : result->caveats) {
      if (seen.emplace(result->trace, caveat.kind, caveat.text).second)
        caveats.emplace_back(caveat).trace = result->trace;
    }
    if (result->spilled_bytes > 0 && !result->overfull_heap())
      spills[{result->trace, result->device}].push_back(result);
  }
  for (const auto& [place, spilled] : spills) caveats.push_back(spill_caveat(spilled));
  return caveats;
}

std::vector<Caveat> gather_caveats(const std::vector<Result>& results) {
  std::vector<const Result*> all;
  all.reserve(results.size());
  for (const Result& result : results) all.push_back(&result);
  return gather_caveats(all);
}

std::vector<Caveat> gather_caveats(const std::vector<TraceRun>& traces) {
  std::vector<const Result*> all;
  for (const TraceRun& trace : traces) {
    for (const Result& result : trace.results) all.push_back(&result);
  }
  return gather_caveats(all);
}

std::vector<Caveat> gather_caveats(const Trace& trace) {
  std::vector<Caveat> caveats = trace.caveats;
  for (Caveat& caveat : caveats) caveat.trace = trace.name;
  return caveats;
}

}  // namespace vkpool
