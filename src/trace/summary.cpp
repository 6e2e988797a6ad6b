#include "trace/summary.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {

std::string describe_contents(const Trace& trace) {
  std::string text = fmt::format(
      "{} in {}, live peak {}", format_counted(trace.requests.size(), "request"),
      format_counted(trace.phases.size(), "phase"), format_size(trace.peak_live_bytes()));
  if (!trace.reservations.empty())
    text += "; " + format_counted(trace.reservations.size(), "device allocation");
  if (trace.swapchain_bytes) text += "; swapchain about " + format_size(*trace.swapchain_bytes);
  const std::map<std::string, std::string> reasons{
      {"aliased", "aliased"},          {"imported", "in imported memory"},
      {"unbound", "never bound"},      {"sparse", "sparse (not supported)"},
      {"swapchain", "in a swapchain"}, {"unknown_memory", "in memory older than the capture"}};
  std::vector<std::string> uncounted;
  for (const auto& [reason, count] : trace.uncounted) {
    uncounted.push_back(fmt::format("{} {}", format_count(count),
                                    reasons.contains(reason) ? reasons.at(reason) : reason));
  }
  return uncounted.empty() ? text : text + "; not counted: " + join(uncounted);
}

}  // namespace vkpool
