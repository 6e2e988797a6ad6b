#include "verdict/plan.h"

#include <fmt/format.h>

#include "advice/caveats.h"
#include "analysis/tally.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

std::string how_it_stopped(const PlanReport& report) {
  if (report.stopped_by == "interrupt") return "before Ctrl-C";
  return report.stopped_by == "steps" ? "within --steps" : "within --time-limit";
}

}  // namespace

PlanReport::Verdict PlanReport::verdict() const {
  if (fault) return Verdict::illegal;
  if (!capacity) return Verdict::ok;
  if (plan.size() <= *capacity) return Verdict::fits;
  if (only_checked) return Verdict::too_large;
  return plan.bound > *capacity ? Verdict::impossible : Verdict::not_found;
}

std::vector<Caveat> PlanReport::caveats() const {
  if (trace == nullptr) return {};
  std::vector<Caveat> all = gather_caveats(*trace);
  // A model's outputs are meant to outlive its run.
  if (outside.outliving_requests == 0 || transient || initializer_bytes) return all;
  Tally tally;
  for (uint32_t request = 0; request < plan.buffers.size(); ++request) {
    const uint32_t tag = trace->requests[request].tag;
    if (tag != 0 && outlives_phase(plan.buffers[request]))
      tally.add(tag, trace->spec_of(request).bytes);
  }
  std::vector<std::string> tags;
  for (const Share& share : tally.ranked()) tags.push_back(trace->labels[share.key]);
  all.push_back(
      {caveat_kind::kOutlivesPhase,
       fmt::format("The arena holds {} ({}{}) that the program still needs after this phase. Using "
                   "the arena again overwrites them, so copy them out first, or leave them out of "
                   "the plan with --transient.",
                   format_counted(outside.outliving_requests, "request"),
                   format_size(outside.outliving_bytes),
                   tags.empty() ? "" : ", from " + list_names(tags, tags.size())),
       0, trace->name});
  return all;
}

std::string PlanReport::message() const {
  const std::string limit = format_exact_size(capacity.value_or(0));
  switch (verdict()) {
    case Verdict::illegal: return "The plan is illegal: " + fault.value_or("") + '.';
    case Verdict::fits:
      if (initializer_bytes.value_or(0) > 0)
        return fmt::format("The arena fits in {}. The initializers come on top of that.", limit);
      return fmt::format("{} fits in {}.", only_checked ? "The plan is legal, and" : "It", limit);
    case Verdict::too_large:
      return fmt::format("The plan is legal, but does not fit in {}.", limit);
    case Verdict::impossible:
      return fmt::format("Proven impossible: no plan fits in {}; each needs at least {}.", limit,
                         format_exact_size(plan.bound));
    case Verdict::not_found:
      return fmt::format("Not found{}: a plan that fits in {} may still exist.",
                         stopped_by.empty() ? "" : " " + how_it_stopped(*this), limit);
    case Verdict::ok: break;
  }
  if (only_checked)
    return plan.is_optimal() ? "The plan is legal, and proven optimal." : "The plan is legal.";
  if (plan.is_optimal()) return "Proven optimal: no plan is smaller.";
  if (stopped_by.empty())
    return "Not proven optimal: for split arenas, and for images beside buffers, the search does "
           "not try every plan.";
  return fmt::format("The best found {}. It is not proven optimal.", how_it_stopped(*this));
}

}  // namespace vkpool
