#include <cmath>

#include "core/units.h"
#include "core/vulkan_flags.h"
#include "results/counts.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

uint64_t limit_at(const Json& json, const char* key) {
  return count_or_null(json, key).value_or(kUnlimited);
}

std::optional<Failure> read_failure(const Json& json) {
  const std::string name = text_at(json, "status");
  if (name == to_string(Status::ok)) return std::nullopt;
  for (auto number = uint8_t{1}; number <= static_cast<uint8_t>(Status::device_lost); ++number) {
    if (const auto status = static_cast<Status>(number); name == to_string(status)) {
      return Failure{status, text_at(json, "message"),
                     has_value(json, "refused_by") ? text_at(json, "refused_by") : ""};
    }
  }
  fail("the status {} is unknown", quote(name));
}

Figures read_gated_figures(const Json& json) {
  Figures figures{count_at(json, "requests"), count_at(json, "allocations")};
  for (const CountField& field : kCountFields) {
    if (field.gated) figures.*field.member = count_at(json, field.name);
  }
  if (figures.allocations > figures.requests) fail("it has more allocations than requests");
  if (has_value(json, "steady_reuse_rate")) {
    const Json& rate = json["steady_reuse_rate"];
    if (!rate.is_number() || rate < 0 || rate > 1) fail("'steady_reuse_rate' must be from 0 to 1");
    // A report has only the rate. Rounding it down cannot fail a run that equals its limit.
    figures.steady_requests = Ratio::kOne;
    figures.steady_allocations =
        Ratio::kOne - static_cast<uint64_t>(rate.get<double>() * Ratio::kOne);
  }
  if (json.contains("heaps")) {
    for (const Json& heap : list_at(json, "heaps"))
      figures.heaps.push_back({0, count_at(heap, "peak_reserved_bytes")});
  }
  return figures;
}

/// Returns the fewest binds that give the rate. A widened baseline's rate may be of another run
/// than its counts.
uint64_t binds_at(const Json& json, const char* key, uint64_t requests) {
  if (!has_value(json, key)) return 0;
  const Json& rate = json[key];
  if (!rate.is_number() || rate < 0 || rate > 1) fail("'{}' must be from 0 to 1", key);
  constexpr double kRoundingError = 1e-6;
  return whole_bytes(
      std::ceil(rate.get<double>() * static_cast<double>(requests) - kRoundingError));
}

void read_sparse_fields(const Json& json, Result& result) {
  result.binds = {};
  if (!has_value(json, "sparse_binding")) return;
  const Json& sparse = object_at(json, "sparse_binding");
  result.sparse = {sparse.at("on_device") == true, count_at(sparse, "stitchable_requests"),
                   count_at(sparse, "ordinary_requests"), sparse.value("refused_view", "")};
  result.binds = {count_at(json, "binds"), count_at(sparse, "steady_binds"),
                  count_at(sparse, "bound_pages"), count_at(sparse, "peak_views"),
                  count_at(sparse, "peak_address_space_bytes")};
}

void read_other_figures(const Json& json, Figures& figures) {
  for (const CountField& field : kCountFields) figures.*field.member = count_at(json, field.name);
  figures.steady_requests = count_at(json, "steady_requests");
  figures.steady_allocations = count_at(json, "steady_allocations");
  if (figures.steady_allocations > figures.steady_requests)
    fail("a result has more allocations than requests");
  figures.available = count_or_null(json, "available").value_or(0);
  figures.peak_reserved_event = count_or_null(json, "peak_reserved_event");
  if (has_value(json, "at_peak")) {
    const Json& split = json["at_peak"];
    figures.at_peak = {count_at(split, "live_bytes"), count_at(split, "padding_bytes"),
                       count_at(split, "stranded_bytes"), count_at(split, "idle_bytes")};
  }
  const Json& heaps = list_at(json, "heaps");
  for (size_t heap = 0; heap < heaps.size(); ++heap)
    figures.heaps[heap].size = limit_at(heaps[heap], "size_bytes");
}

std::vector<Caveat> read_caveats(const Json& json) {
  std::vector<Caveat> caveats;
  if (has_value(json, "caveats")) {
    for (const Json& each : list_at(json, "caveats")) {
      caveats.push_back(
          {text_at(each, "kind"), text_at(each, "text"), count_at(each, "unexplained_bytes")});
    }
  } else if (!json.contains("trace_requests")) {
    caveats.push_back({caveat_kind::kOldShard,
                       "An earlier vkpool ran this shard, without caveats or longer runs. Run it "
                       "again before you act on the advice."});
  }
  return caveats;
}

void read_torch_fields(const Json& json, Result& result) {
  if (has_value(json, "model_check")) {
    const Json& check = json["model_check"];
    result.model_check = {text_at(check, "conf"),
                          count_at(check, "requests"),
                          count_at(check, "matched_addresses"),
                          count_at(check, "recorded_bytes"),
                          count_at(check, "model_bytes"),
                          count_at(check, "older_bytes"),
                          text_at(check, "text")};
  }
  for (const Json& trial : json.value("settings_tried", Json::array()))
    result.torch_trials.push_back({text_at(trial, "policy"), text_at(trial, "conf"),
                                   count_at(trial, "peak_reserved_bytes"),
                                   trial.at("finished") == true});
}

LongerRun read_longer_run(const Json& json) {
  return {json.at("finished") == true,       count_at(json, "requests"),
          count_at(json, "allocations"),     count_at(json, "allocated_bytes"),
          count_at(json, "peak_live_bytes"), count_at(json, "peak_reserved_bytes"),
          count_at(json, "times"),           count_or_null(json, "binds").value_or(0)};
}

void read_real_device_fields(const Json& json, Result& result) {
  const Json& timing = json.at("timing");
  const Json& own = json["driver"];
  DriverReport& driver =
      result.driver.emplace(DriverReport{.seconds = timing.at("driver_seconds"),
                                         .work_seconds = timing.at("device_work_seconds"),
                                         .peak_host_bytes = count_at(own, "peak_host_bytes"),
                                         .host_allocations = count_at(own, "host_allocations"),
                                         .validated = json.contains("validation")});
  for (const auto& [name, count] : object_at(own, "calls").items())
    driver.calls.push_back({name, count, timing.at("call_seconds").at(name)});
  for (const Json& heap : json["heaps"]) {
    if (heap.contains("driver_budget_bytes"))
      driver.budgets.push_back(
          {count_at(heap, "driver_budget_bytes"), count_at(heap, "driver_peak_usage_bytes")});
  }
  if (driver.validated) {
    driver.validation_count = count_at(json["validation"], "count");
    json["validation"].at("messages").get_to(driver.validation_messages);
  }
  result.contents = {.filled_bytes = count_at(json, "filled_bytes"),
                     .unfilled_requests = count_at(json, "unfilled_requests")};
  if (!result.verified) return;
  const Json& verification = json.at("verification");
  result.contents.verified_requests = count_at(verification, "requests");
  result.contents.verified_bytes = count_at(verification, "bytes");
  result.contents.unverified_requests = count_at(verification, "unverified_requests");
}

}  // namespace

Result read_gated_result(const Json& json) {
  Result result{text_at(json, "trace"), text_at(json, "policy"), text_at(json, "device")};
  if (const std::string status = text_at(json, "status"); status != to_string(Status::ok))
    result.failure = {.message = status};
  result.figures = read_gated_figures(json);
  result.binds = {binds_at(json, "bind_rate", result.figures.requests),
                  binds_at(json, "steady_bind_rate", result.figures.steady_requests)};
  result.budget_bytes = count_or_null(json, "budget_bytes");
  result.half_precision = json.value("fp16", Json()) == true;
  if (has_value(json, "assume_memory")) result.assumed_memory = text_at(json, "assume_memory");
  result.cut_short = json.value("cut_short", Json()) == true;
  return result;
}

Result read_whole_result(const Json& json) {
  const Json& timing = object_at(json, "timing");
  Result result = read_gated_result(json);
  read_other_figures(json, result.figures);
  result.failure = read_failure(json);
  result.failed_event = static_cast<uint32_t>(count_or_null(json, "failed_event").value_or(0));
  result.placed = has_value(json, "at_peak");
  result.empty_requests = count_at(json, "empty_requests");
  result.skipped_returns = count_at(json, "skipped_returns");
  result.implied_returns = count_at(json, "implied_returns");
  result.cut_short = json.at("cut_short");
  result.trace_requests = count_or_null(json, "trace_requests").value_or(0);
  result.caveats = read_caveats(json);
  result.fallback_requests = count_at(json, "fallback_requests");
  result.spilled_bytes = count_or_null(json, "spilled_bytes").value_or(0);
  result.lazy_bytes = count_or_null(json, "lazy_bytes").value_or(0);
  result.swapchain_bytes = count_or_null(json, "swapchain_bytes");
  result.estimate = json.at("estimate");
  result.policy_version = json.value("policy_version", "");
  result.checked = json.at("checked");
  result.verified = json.at("verified");
  result.seconds = timing.at("total_seconds");
  result.policy_seconds = timing.at("policy_seconds");
  if (has_value(json, "longer_run")) result.longer_run = read_longer_run(json["longer_run"]);
  read_torch_fields(json, result);
  read_sparse_fields(json, result);
  if (has_value(json, "plan")) {
    result.plan = {count_at(json["plan"], "lower_bound_bytes"), json["plan"].at("optimal"),
                   timing.at("plan_seconds"), timing.at("setup_seconds")};
  }
  if (has_value(json, "handle_cache"))
    result.handles = {count_at(json["handle_cache"], "hits"),
                      count_at(json["handle_cache"], "misses")};
  if (has_value(json, "driver")) read_real_device_fields(json, result);
  return result;
}

DeviceInfo read_device(const Json& json) {
  const Json& limits = object_at(json, "limits");
  DeviceInfo device{
      .id = text_at(json, "id"),
      .name = text_at(json, "name"),
      .kind = text_at(json, "type"),
      .driver = text_at(json, "driver"),
      .limits = {limit_at(limits, "maxMemoryAllocationCount"),
                 limit_at(limits, "maxMemoryAllocationSize"), limit_at(limits, "maxBufferSize"),
                 count_at(limits, "bufferImageGranularity"),
                 count_at(limits, "nonCoherentAtomSize"),
                 count_at(limits, "minStorageBufferOffsetAlignment")},
      .estimate = json.at("estimate"),
      .source = json.value("source", ""),
      .sparse = read_sparse_limits(json)};
  for (const Json& heap : list_at(json, "heaps"))
    device.heaps.push_back({limit_at(heap, "size_bytes"), heap.at("device_local")});
  for (const Json& type : list_at(json, "memory_types")) {
    MemoryType& added = device.types.emplace_back(MemoryType{type.at("heap")});
    for (const Json& flag : list_at(type, "flags"))
      added.flags |= parse_flag(FlagSet::memory, flag.get<std::string>());
  }
  return device;
}

}  // namespace vkpool
