#include "analysis/page/outline.h"

#include <set>

#include "analysis/trace_profile.h"
#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

std::string draw_churn() {
  const uint64_t most_live = draw(1, 120);
  std::string script;
  std::vector<uint64_t> live;
  for (uint64_t id = draw(1, 400); id > 0; --id) {
    script += fmt::format("{}={} ", live.emplace_back(id), draw(1, 30));
    if (live.size() <= most_live) continue;
    std::swap(live[draw(0, live.size() - 1)], live.back());
    script += fmt::format("-{} ", live.back());
    live.pop_back();
  }
  return script;
}

TEST_CASE("an outline accounts for all that is live at its moments, and keeps the largest singly") {
  check_property(60, [] {
    const Trace trace = load_text(events(draw_churn()));
    const TraceIndex index(trace);
    const auto landmark = static_cast<uint32_t>(draw(0, trace.event_count - 1));
    const Outline outline(index, draw(10, 400), {landmark}, {});
    if (outline.is_whole()) {
      RC_ASSERT(outline.kept().size() == trace.requests.size());
      return;
    }
    RC_ASSERT(std::ranges::count(outline.moments(), landmark) == 1);
    RC_ASSERT(std::ranges::count(outline.moments(), index.peak_event().value()) == 1);
    const std::set<uint32_t> kept(outline.kept().begin(), outline.kept().end());
    const std::set<uint32_t> summed(outline.summed().begin(), outline.summed().end());
    for (const uint32_t event : outline.moments()) {
      const std::vector<uint32_t> largest_first = moment_at(index, event).requests;
      for (size_t rank = 0; rank < largest_first.size(); ++rank) {
        const uint32_t request = largest_first[rank];
        RC_ASSERT(kept.contains(request) != summed.contains(request));
        RC_ASSERT(rank >= kCertainRequests || kept.contains(request));
      }
    }
  });
}

}  // namespace
}  // namespace vkpool::test
