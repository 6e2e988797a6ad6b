#include "gate/explanation.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace vkpool {
namespace {

double signed_change(uint64_t before, uint64_t after) {
  return after >= before ? static_cast<double>(after - before)
                         : -static_cast<double>(before - after);
}

std::vector<Shift> find_shifts(const Contributions& before, const Contributions& after) {
  std::vector<Shift> shifts;
  for (const auto& [name, now] : after.named) {
    Shift shift{name, {}, now};
    if (const auto known = before.named.find(name); known != before.named.end()) {
      shift.before = known->second;
    } else {
      shift.estimated = before.ceiling != Contribution{};
      for (const ContributionField& field : kContributionFields) {
        shift.before.*field.member = std::min(now.*field.member, before.ceiling.*field.member);
      }
    }
    if (shift.before != shift.after) shifts.push_back(std::move(shift));
  }
  for (const auto& [name, then] : before.named) {
    if (!after.named.contains(name)) shifts.push_back({name, then, {}});
  }
  return shifts;
}

/// Ranks each shift by the largest share of the run's misses or footprint that it moved.
void rank_shifts(const Figures& before, const Figures& after, std::vector<Shift>& shifts) {
  const auto moved = [](const Shift& shift, uint64_t Contribution::*member, uint64_t whole) {
    return std::abs(signed_change(shift.before.*member, shift.after.*member)) /
           static_cast<double>(std::max<uint64_t>(whole, 1));
  };
  const uint64_t bytes = std::max(before.peak_reserved_bytes, after.peak_reserved_bytes);
  std::ranges::stable_sort(shifts, std::greater(), [&](const Shift& shift) {
    return std::max(
        {moved(shift, &Contribution::misses, std::max(before.allocations, after.allocations)),
         moved(shift, &Contribution::reserved_at_peak, bytes),
         moved(shift, &Contribution::most_live, bytes),
         moved(shift, &Contribution::live_at_end, bytes)});
  });
}

uint64_t harm(const Shift& shift, Metric metric) {
  switch (metric) {
    case Metric::reuse:
    case Metric::steady_reuse:
    case Metric::device_allocations: return shift.rise(&Contribution::misses);
    case Metric::live_at_end: return shift.rise(&Contribution::live_at_end);
    case Metric::bind:
    case Metric::steady_bind: return shift.rise(&Contribution::binds);
    case Metric::leak: return shift.rise(&Contribution::leaked);
    default:
      return std::max(shift.rise(&Contribution::most_live),
                      shift.rise(&Contribution::reserved_at_peak));
  }
}

}  // namespace

bool Shift::asks_for_more() const {
  return rise(&Contribution::most_live) > 0 || rise(&Contribution::shapes) > 0 ||
         rise(&Contribution::live_at_end) > 0 || rise(&Contribution::leaked) > 0;
}

bool Shift::asks_differently() const {
  return asks_for_more() || before.requests != after.requests ||
         before.requested != after.requested || before.shapes != after.shapes;
}

Explanation explain(const Measurement& before, const Measurement& after) {
  const Figures& then = before.result.figures;
  const Figures& now = after.result.figures;
  Explanation explanation{signed_change(then.peak_live_bytes, now.peak_live_bytes)};
  explanation.waste_bytes =
      signed_change(then.peak_reserved_bytes, now.peak_reserved_bytes) - explanation.demand_bytes;
  explanation.requests_before = then.requests;
  explanation.requests_after = now.requests;
  if (!before.summary || !after.summary) return explanation;

  explanation.has_names = true;
  explanation.trace_changed = before.summary->fingerprint != after.summary->fingerprint;
  explanation.tags = find_shifts(before.summary->tags, after.summary->tags);
  explanation.shapes = find_shifts(before.summary->shapes, after.summary->shapes);
  rank_shifts(then, now, explanation.tags);
  rank_shifts(then, now, explanation.shapes);
  return explanation;
}

std::vector<Shift> suspects(const std::vector<Shift>& shifts, Metric metric) {
  constexpr size_t kMostSuspects = 3;
  std::vector<Shift> found = shifts;
  const auto prefer = [&](const auto& wanted) {
    if (std::ranges::any_of(found, wanted)) std::erase_if(found, std::not_fn(wanted));
  };
  const auto harmful = [&](const Shift& shift) { return harm(shift, metric) > 0; };
  if (std::ranges::none_of(found, harmful)) return {};
  prefer([](const Shift& shift) { return shift.asks_differently() && shift.after.requests > 0; });
  prefer(harmful);
  const uint64_t worst = harm(
      std::ranges::max(found, {}, [&](const Shift& shift) { return harm(shift, metric); }), metric);
  prefer([&](const Shift& shift) { return harm(shift, metric) > worst / 10; });
  prefer([](const Shift& shift) { return shift.asks_for_more(); });
  std::ranges::stable_sort(found, std::greater(),
                           [&](const Shift& shift) { return harm(shift, metric); });
  found.resize(std::min(found.size(), kMostSuspects));
  return found;
}

}  // namespace vkpool
