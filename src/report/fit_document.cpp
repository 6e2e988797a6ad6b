#include "report/fit_document.h"

#include <fmt/format.h>

#include <map>

#include "core/interner.h"
#include "core/text.h"
#include "core/units.h"
#include "report/cells.h"

namespace vkpool {
namespace {

Cell fit_cell(const Result& result) {
  if (result.failure)
    return {fmt::format("{} at event {}", to_string(result.status()), result.failed_event),
            Tone::bad};
  if (const auto heap = result.overfull_heap()) {
    const HeapUse& use = result.figures.heaps[*heap];
    return {fmt::format("does not fit: {} in heap {} of {}", format_mb(use.peak_reserved_bytes),
                        *heap, format_mb(use.size)),
            Tone::bad};
  }
  std::vector<std::string> headroom;
  if (result.binds.binds > 0) headroom.push_back(format_percent(result.bind_rate()) + " binds");
  if (result.fallback_requests > 0) headroom.push_back(format_mb(result.spilled_bytes) + " spill");
  for (size_t heap = 0; heap < result.figures.heaps.size(); ++heap) {
    const auto left = result.headroom(heap);
    if (left && result.figures.heaps[heap].peak_reserved_bytes > 0)
      headroom.push_back(fmt::format("{} free in heap {}", format_mb(*left), heap));
  }
  Cell cell =
      mb_cell(result.figures.peak_reserved_bytes, result.fits() ? Tone::plain : Tone::warning);
  cell.text = fmt::format("{}{} at {}{}{}", result.estimate ? "≈" : "", cell.text,
                          format_percent(result.figures.reuse_rate()), headroom.empty() ? "" : "; ",
                          join(headroom));
  return cell;
}

}  // namespace

Document fit_document(const std::vector<Result>& results) {
  Interner<std::string> devices;
  for (const Result& result : results) devices.intern(result.device);
  if (devices.size() < 2) return {};

  Table table{{name_column("trace"), {"policy", Align::left}}};
  for (uint32_t device = 0; device < devices.size(); ++device)
    table.columns.push_back({devices[device], Align::left});
  Interner<std::pair<std::string, std::string>> rows;
  Interner<std::string> policies;
  std::map<std::string, bool> failed;
  std::map<std::string, bool> spilled;
  for (const Result& result : results) {
    const uint32_t row = rows.intern({result.trace, result.policy});
    if (row == table.rows.size())
      table.rows.emplace_back(std::vector<Cell>{result.trace, result.policy})
          .resize(table.columns.size());
    table.rows[row][2 + devices.intern(result.device)] =
        picking(fit_cell(result),
                {{"view", result.trace + " on " + result.device}, {"policy", result.policy}});
    policies.intern(result.policy);
    failed[result.policy] |= result.failure || result.overfull_heap();
    spilled[result.policy] |= result.fallback_requests > 0;
  }
  std::vector<std::string> fitting;
  std::vector<std::string> spilling;
  for (const std::string& policy : std::move(policies).release()) {
    if (!failed[policy]) (spilled[policy] ? spilling : fitting).push_back(policy);
  }
  std::string verdict = fitting.empty() ? "No policy fits everywhere."
                                        : "These fit everywhere: " + join(fitting) + '.';
  if (!spilling.empty())
    verdict += " These finish only by spilling to another heap: " + join(spilling) + '.';
  return {Heading{"What fits where"}, std::move(table),
          Paragraph{"Each cell has the footprint in MB, the reuse, and the MB left in each heap "
                    "that is used, or in the budget if that is less. ≈ marks an estimate.",
                    Tone::faint},
          Paragraph{verdict, Tone::strong}};
}

}  // namespace vkpool
