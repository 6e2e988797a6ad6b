#include "gate/measurement.h"

#include <fmt/format.h>

#include <array>

namespace vkpool {

std::string Gauge::name() const {
  constexpr std::array kNames{"reuse_rate",
                              "steady_reuse_rate",
                              "peak_reserved_bytes",
                              "overhead",
                              "peak_device_allocations",
                              "",
                              "final_live_bytes",
                              "leaked_bytes",
                              "peak_live_bytes",
                              "bind_rate",
                              "steady_bind_rate"};
  return metric == Metric::heap ? fmt::format("heap_{}_peak_bytes", heap)
                                : kNames.at(static_cast<size_t>(metric));
}

std::string Gauge::title() const {
  constexpr std::array kTitles{
      "reuse",           "steady reuse", "footprint", "overhead",  "device allocations", "",
      "live at the end", "leaked",       "live peak", "bind rate", "steady bind rate"};
  return metric == Metric::heap ? fmt::format("heap {} peak", heap)
                                : kTitles.at(static_cast<size_t>(metric));
}

std::optional<Fraction> Gauge::read(const Measurement& run) const {
  const Figures& figures = run.result.figures;
  const auto share = [](uint64_t part, uint64_t whole) {
    return whole == 0 ? std::nullopt : std::optional(Fraction{part, whole});
  };
  switch (metric) {
    case Metric::reuse: return share(figures.reuses(), figures.requests);
    case Metric::steady_reuse:
      return share(figures.steady_requests - figures.steady_allocations, figures.steady_requests);
    case Metric::bind: return share(run.result.binds.binds, figures.requests);
    case Metric::steady_bind: return share(run.result.binds.steady_binds, figures.steady_requests);
    case Metric::footprint: return Fraction{figures.peak_reserved_bytes};
    case Metric::overhead:
      if (run.widened_overhead) return run.widened_overhead;
      return share(figures.peak_reserved_bytes, figures.peak_live_bytes);
    case Metric::device_allocations: return Fraction{figures.peak_device_allocations};
    case Metric::heap:
      if (heap >= figures.heaps.size()) return std::nullopt;
      return Fraction{figures.heaps[heap].peak_reserved_bytes};
    case Metric::live_at_end: return Fraction{figures.final_live_bytes};
    case Metric::live_peak: return Fraction{figures.peak_live_bytes};
    case Metric::leak:
      return run.summary && run.summary->leaked_bytes
                 ? std::optional(Fraction{*run.summary->leaked_bytes})
                 : std::nullopt;
  }
  return std::nullopt;
}

std::string Gauge::format(Fraction value, bool exact) const {
  if (is_rate(metric))
    return exact ? fmt::format("{:.7f}%", value.value() * 100) : format_percent(value.value());
  if (metric == Metric::overhead) return fmt::format("{:.{}f}×", value.value(), exact ? 9 : 2);
  if (metric == Metric::device_allocations) return format_count(value.floor());
  return exact ? format_counted(value.floor(), "byte") : format_size(value.floor());
}

std::string Gauge::format_change(Fraction before, Fraction after) const {
  if (!(before < after) && !(after < before)) return "";
  if (is_rate(metric)) return fmt::format("{:+.2f} points", (after.value() - before.value()) * 100);
  if (before.part == 0) return "new";
  return fmt::format("{:+.1f}%", (after.value() / before.value() - 1) * 100);
}

std::vector<Gauge> all_gauges(size_t heaps) {
  std::vector<Gauge> gauges{{Metric::reuse},
                            {Metric::steady_reuse},
                            {Metric::bind},
                            {Metric::steady_bind},
                            {Metric::footprint},
                            {Metric::overhead},
                            {Metric::device_allocations}};
  for (size_t heap = 0; heap < heaps; ++heap) gauges.push_back({Metric::heap, heap});
  gauges.insert(gauges.end(), {{Metric::live_at_end}, {Metric::leak}, {Metric::live_peak}});
  return gauges;
}

}  // namespace vkpool
