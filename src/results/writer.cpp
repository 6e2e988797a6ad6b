#include "advice/caveats.h"
#include "core/text.h"
#include "core/units.h"
#include "results/counts.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

Json heaps_json(const Result& result) {
  Json heaps = Json::array();
  for (size_t index = 0; index < result.figures.heaps.size(); ++index) {
    const HeapUse& use = result.figures.heaps[index];
    Json heap{{"index", index},
              {"size_bytes", limit_json(use.size)},
              {"peak_reserved_bytes", use.peak_reserved_bytes}};
    if (const auto headroom = result.headroom(index)) heap["headroom_bytes"] = *headroom;
    if (result.driver && index < result.driver->budgets.size()) {
      heap["driver_budget_bytes"] = result.driver->budgets[index].budget_bytes;
      heap["driver_peak_usage_bytes"] = result.driver->budgets[index].peak_usage_bytes;
    }
    heaps.push_back(heap);
  }
  return heaps;
}

Json least_headroom(const Result& result) {
  std::optional<uint64_t> least;
  for (size_t index = 0; index < result.figures.heaps.size(); ++index) {
    const auto headroom = result.headroom(index);
    if (headroom && result.figures.heaps[index].peak_reserved_bytes > 0)
      least = std::min(*headroom, least.value_or(kUnlimited));
  }
  return or_null(least);
}

void add_real_device_fields(const Result& result, const DriverReport& driver, Json& json) {
  json["filled_bytes"] = result.contents.filled_bytes;
  json["unfilled_requests"] = result.contents.unfilled_requests;
  if (result.verified) {
    json["verification"] = {{"requests", result.contents.verified_requests},
                            {"bytes", result.contents.verified_bytes},
                            {"unverified_requests", result.contents.unverified_requests}};
  }
  if (driver.validated) {
    json["validation"] = {{"count", driver.validation_count},
                          {"messages", driver.validation_messages}};
  }
  Json counts = Json::object();
  for (const DriverCall& call : driver.calls) counts[call.name] = call.count;
  json["driver"] = {{"calls", counts},
                    {"peak_host_bytes", driver.peak_host_bytes},
                    {"host_allocations", driver.host_allocations}};
}

Json sparse_json(const SparseUse& use, const BindFigures& binds) {
  return {{"on_device", use.on_device},
          {"stitchable_requests", use.stitchable_requests},
          {"ordinary_requests", use.ordinary_requests},
          {"refused_view", use.refused_view},
          {"steady_binds", binds.steady_binds},
          {"bound_pages", binds.bound_pages},
          {"peak_views", binds.peak_views},
          {"peak_address_space_bytes", binds.peak_address_space_bytes}};
}

Json timing_json(const Result& result) {
  Json timing{{"total_seconds", result.seconds}, {"policy_seconds", result.policy_seconds}};
  if (result.plan) {
    timing["plan_seconds"] = result.plan->plan_seconds;
    timing["setup_seconds"] = result.plan->setup_seconds;
  }
  if (result.driver) {
    timing["driver_seconds"] = result.driver->seconds;
    timing["device_work_seconds"] = result.driver->work_seconds;
    for (const DriverCall& call : result.driver->calls)
      timing["call_seconds"][call.name] = call.seconds;
  }
  return timing;
}

}  // namespace

Json to_json(const Breakdown& breakdown) {
  return {{"live_bytes", breakdown.live_bytes},
          {"padding_bytes", breakdown.padding_bytes},
          {"stranded_bytes", breakdown.stranded_bytes},
          {"idle_bytes", breakdown.idle_bytes}};
}

Json to_json(const Result& result) {
  const Figures& figures = result.figures;
  const std::optional<Failure>& failure = result.failure;
  Json json{
      {"trace", result.trace},
      {"policy", result.policy},
      {"device", result.device},
      {"status", to_string(result.status())},
      {"failed_event", failure ? Json(result.failed_event) : Json()},
      {"message", failure ? Json(failure->message) : Json()},
      {"refused_by", failure && !failure->limit.empty() ? Json(failure->limit) : Json()},
      {"requests", figures.requests},
      {"allocations", figures.allocations},
      {"reuses", figures.reuses()},
      {"reuse_rate", figures.reuse_rate()},
      {"steady_reuse_rate", or_null(figures.steady_reuse_rate())},
      {"binds", result.binds.binds},
      {"bind_rate", result.bind_rate()},
      {"steady_bind_rate", or_null(result.steady_bind_rate())},
      {"footprint_mb", to_mb(figures.peak_reserved_bytes)},
      {"overhead", or_null(figures.overhead())},
      {"available", result.placed ? Json(figures.available) : Json()},
  };
  for (const CountField& field : kCountFields) json[field.name] = figures.*field.member;
  json.update({
      {"peak_reserved_event", or_null(figures.peak_reserved_event)},
      {"at_peak", result.placed ? to_json(figures.at_peak) : Json()},
      {"heaps", heaps_json(result)},
      {"headroom_bytes", least_headroom(result)},
      {"empty_requests", result.empty_requests},
      {"skipped_returns", result.skipped_returns},
      {"implied_returns", result.implied_returns},
      {"cut_short", result.cut_short},
      {"budget_bytes", or_null(result.budget_bytes)},
      {"fallback_requests", result.fallback_requests},
      {"spilled_bytes", result.spilled_bytes},
      {"fits", result.fits()},
      {"trace_requests", result.trace_requests},
      {"estimate", result.estimate},
      {"checked", result.checked},
      {"verified", result.verified},
      {"fp16", result.half_precision},
      {"broken_limits", result.broken_limits},
  });
  if (!result.policy_version.empty()) json["policy_version"] = result.policy_version;
  if (result.sparse) json["sparse_binding"] = sparse_json(*result.sparse, result.binds);
  if (result.lazy_bytes > 0) json["lazy_bytes"] = result.lazy_bytes;
  if (result.swapchain_bytes) json["swapchain_bytes"] = *result.swapchain_bytes;
  if (!result.assumed_memory.empty()) json["assume_memory"] = result.assumed_memory;
  if (result.half_precision)
    json["fp32_peak_reserved_bytes"] = or_null(result.full_precision_peak_bytes);
  if (const auto& run = result.longer_run) {
    json["longer_run"] = {{"times", run->times},
                          {"finished", run->finished},
                          {"requests", run->requests},
                          {"allocations", run->allocations},
                          {"binds", run->binds},
                          {"allocated_bytes", run->allocated_bytes},
                          {"peak_live_bytes", run->peak_live_bytes},
                          {"peak_reserved_bytes", run->peak_reserved_bytes},
                          {"overhead", fraction(run->peak_reserved_bytes, run->peak_live_bytes)}};
  }
  if (const auto& check = result.model_check) {
    json["model_check"] = {{"conf", check->conf},
                           {"requests", check->requests},
                           {"matched_addresses", check->matched},
                           {"recorded_bytes", check->recorded_bytes},
                           {"model_bytes", check->model_bytes},
                           {"older_bytes", check->older_bytes},
                           {"text", check->text}};
  }
  for (const TorchTrial& trial : result.torch_trials) {
    json["settings_tried"].push_back({{"policy", trial.policy},
                                      {"conf", trial.conf},
                                      {"peak_reserved_bytes", trial.peak_reserved_bytes},
                                      {"finished", trial.finished}});
  }
  if (result.plan)
    json["plan"] = {{"lower_bound_bytes", result.plan->lower_bound_bytes},
                    {"optimal", result.plan->optimal}};
  if (result.handles)
    json["handle_cache"] = {{"hits", result.handles->hits}, {"misses", result.handles->misses}};
  if (result.driver) add_real_device_fields(result, *result.driver, json);
  json["timing"] = timing_json(result);
  return json;
}

Json to_whole_json(const Result& result) {
  Json json = to_json(result);
  json["steady_requests"] = result.figures.steady_requests;
  json["steady_allocations"] = result.figures.steady_allocations;
  for (const Caveat& caveat : result.caveats) {
    json["caveats"].push_back({{"kind", caveat.kind},
                               {"text", caveat.text},
                               {"unexplained_bytes", caveat.unexplained_bytes}});
  }
  return json;
}

Json to_repeatable_json(const Result& result) {
  Json json = to_json(result);
  for (const char* key : {"timing", "driver", "handle_cache", "verification", "validation",
                          "verified", "checked", "broken_limits"})
    json.erase(key);
  for (Json& heap : json["heaps"]) {
    for (const char* key : {"driver_budget_bytes", "driver_peak_usage_bytes"}) heap.erase(key);
  }
  return json;
}

Json caveats_json(const std::vector<Caveat>& caveats) {
  Json list = Json::array();
  for (const Caveat& caveat : caveats)
    list.push_back({{"trace", caveat.trace}, {"kind", caveat.kind}, {"text", caveat.text}});
  return list;
}

Json to_json(const RunReport& report) {
  Json results = Json::array();
  for (const TraceRun& trace : report.traces) {
    for (const Result& result : trace.results) results.push_back(to_json(result));
  }
  Json devices = Json::array({to_json(report.device)});
  for (const DeviceInfo& device : report.other_devices) devices.push_back(to_json(device));
  return {{"format", "vkpool-report"},
          {"version", 1},
          {"results", results},
          {"devices", devices},
          {"caveats", caveats_json(gather_caveats(report.traces))}};
}

}  // namespace vkpool
