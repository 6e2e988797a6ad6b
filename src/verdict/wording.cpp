#include "verdict/wording.h"

#include <fmt/format.h>

#include <cmath>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {

std::vector<std::string> describe_sparse_limits(const Result& result) {
  if (!result.sparse) return {};
  const SparseUse& use = *result.sparse;
  if (!use.on_device) {
    const bool is_file =
        result.device.starts_with("sim:") && result.device.find('.') != std::string::npos;
    return {fmt::format(
        "{} has no sparse binding{}, so every request got an ordinary placement", result.device,
        is_file ? " (a profile that an older vkpool exported never shows it)" : "")};
  }
  std::vector<std::string> limits;
  if (use.ordinary_requests > 0) {
    limits.push_back(fmt::format(
        "{} of {} got ordinary placements, because only unmapped buffers in shared blocks of a "
        "memory type with sparse binding are stitched",
        format_count(use.ordinary_requests),
        format_counted(use.ordinary_requests + use.stitchable_requests, "request")));
  }
  if (!use.refused_view.empty())
    limits.push_back("views were refused, which costs binds and memory: " + use.refused_view);
  return limits;
}

std::string describe_calls(const Cost& cost) {
  const std::string allocations = format_counted(cost.allocations, "allocation");
  return cost.binds == 0 ? allocations
                         : allocations + " with " + format_counted(cost.binds, "bind");
}

std::string describe_rates(double reuse_rate, double bind_rate) {
  return format_percent(reuse_rate) + " reuse" +
         (bind_rate == 0 ? "" : " and " + format_percent(bind_rate) + " binds");
}

std::string describe_cost(const Cost& cost) {
  return fmt::format("{} and {}", format_size(whole_bytes(cost.footprint())), describe_calls(cost));
}

std::string describe_churn(const Cost& cost) {
  return fmt::format("{} that take {} from the device", describe_calls(cost),
                     format_size(whole_bytes(cost.allocated_bytes)));
}

std::string describe_saving(const Cost& yours, const Candidate& other) {
  const double today = yours.total_footprint;
  const double then = other.comparable.total_footprint;
  const bool counts_the_same = then == other.cost.total_footprint;
  if (then == today) {
    return counts_the_same ? "takes as much memory"
                           : "shows no saving, because the two do not count the same memory";
  }
  const std::string amount =
      fmt::format("{} ({:.1f}%)", format_size(whole_bytes(std::abs(today - then))),
                  100 * std::abs(today - then) / today);
  // Traces of very different sizes make a difference of means meaningless.
  const char* scope = yours.traces > 1 ? ", summed over the traces" : "";
  if (then > today) return "takes " + amount + " more" + scope;
  return "saves " + amount + (counts_the_same ? "" : " of the memory that both count") + scope;
}

std::string describe_saving(const Result& recorded, const Result& other) {
  const Candidate candidate = candidate_of(other, &recorded);
  return fmt::format("yours today: {}; with policy {}: {}, which {}.",
                     describe_cost(cost_of(recorded)), other.policy, describe_cost(candidate.cost),
                     describe_saving(cost_of(recorded), candidate));
}

std::string describe_coverage(const Result& result) {
  if (result.trace_requests == 0) return "Its figures stop there.";
  return fmt::format("Its figures cover the first {} of {}.", format_count(result.figures.requests),
                     format_counted(result.trace_requests, "request"));
}

}  // namespace vkpool
