#include <algorithm>
#include <array>

#include "core/text.h"
#include "report/caveats.h"
#include "report/profile_report.h"
#include "results/result_json.h"
#include "verdict/suggestions.h"

namespace vkpool {
namespace {

Json amount_json(const Amount& amount) {
  return {{"count", amount.count}, {"bytes", amount.bytes}};
}

Json index_json(uint32_t index) { return index == kNone ? Json() : Json(index); }

Json histogram_json(const Histogram& histogram) {
  Json buckets = Json::array();
  for (size_t power = 0; power < histogram.size(); ++power) {
    if (histogram[power].count == 0) continue;
    buckets.push_back({{"from", uint64_t{1} << power}, {"below", uint64_t{2} << power}});
    buckets.back().update(amount_json(histogram[power]));
  }
  return buckets;
}

Json stage_json(const Stage& stage) {
  return {{"requests", stage.requested.count},
          {"requested_bytes", stage.requested.bytes},
          {"new_shapes", stage.new_shapes},
          {"peak_live_bytes", stage.peak_live_bytes},
          {"end_live_bytes", stage.end_live_bytes}};
}

class ProfileJson {
 public:
  explicit ProfileJson(const ProfileReport& report)
      : report_(report), index_(report.index), rows_(report.top.value_or(1000)) {}

  Json build() const {
    const TraceProfile& trace = report_.trace;
    const Moment peak = trace.peak.value_or(Moment{});
    Json json{{"format", "vkpool-profile"},
              {"version", 1},
              {"trace", index_.trace().name},
              {"events", index_.trace().event_count},
              {"requests", trace.requested.count},
              {"requested_bytes", trace.requested.bytes},
              {"empty_requests", index_.trace().empty_requests},
              {"cut_short", index_.trace().cut_short},
              {"shapes", trace.shapes.size()},
              {"peak_live_bytes", index_.peak_bytes()},
              {"peak_event", or_null(index_.peak_event())},
              {"peak_live_requests", peak.live.count}};
    add_moment(peak, "peak_", json);
    if (trace.chosen) {
      json["at"] = {{"event", trace.chosen->event},
                    {"live_bytes", trace.chosen->live.bytes},
                    {"live_requests", trace.chosen->live.count}};
      add_moment(*trace.chosen, "", json["at"]);
    }
    json["size_histogram"] = histogram_json(trace.sizes);
    json["lifetime_histogram"] = histogram_json(trace.lifetimes);
    json["most_requested_shapes"] = by_shape(trace.shapes);
    json["warmup"] = stage_json(trace.warmup);
    json["steady"] = stage_json(trace.steady);
    json["phases"] = phases();
    json["live_at_end"] = survivors(trace.survivors);
    json["hoarded"] = by_label("tag", returned_at_the_end(trace.leaks.leaked));
    json["leak"] = leak(trace.leaks);
    json["growing"] = list(trace.growing, [&](const Growth& growth) {
      return Json{{"tag", label(growth.tag)},
                  {"rises", growth.rises},
                  {"from", request(growth.longest_run.front())},
                  {"to", request(growth.longest_run.back())}};
    });
    json["verdict"] = {{"leak", or_null(trace.leaks.verdict())}, {"findings", findings()}};
    add_suggestions(json);
    json["caveats"] = caveats_json(profile_caveats(report_));
    const auto& refused = index_.trace().refused;
    json["failed_request"] =
        refused && report_.survival ? refusal(*refused, *report_.survival) : Json();
    const Result* recorded = report_.run.traces.front().recorded();
    json["recorded"] = recorded != nullptr ? to_json(*recorded) : Json();
    json["policies"] = Json::array();
    for (const PolicyProfile& each : report_.policies) json["policies"].push_back(policy(each));
    if (!report_.policies.empty()) json["devices"] = Json::array({to_json(report_.run.device)});
    return json;
  }

 private:
  template <typename Item, typename Make>
  Json list(const std::vector<Item>& items, Make make, bool whole = false) const {
    Json json = Json::array();
    for (size_t row = 0; row < items.size() && (whole || row < rows_); ++row)
      json.push_back(make(items[row]));
    return json;
  }

  const std::string& label(uint32_t text) const { return index_.trace().labels[text]; }

  Json by_label(const char* name, const Ranking& ranking, bool whole = false) const {
    const auto make = [&](const Share& share) {
      return Json{{name, label(share.key)}, {"bytes", share.bytes}, {"count", share.count}};
    };
    return list(ranking, make, whole);
  }

  void add_suggestions(Json& json) const {
    const auto make = [&](const Suggestion& suggestion) {
      const auto& policy = suggestion.with_policy;
      return Json{{"kind", to_string(suggestion.waste)},
                  {"text", describe_suggestion(report_, suggestion, /*brief=*/false)},
                  {"option", option_of(suggestion.change.kind).name},
                  {"value", suggestion.change.value},
                  {"command", command_for(report_, suggestion)},
                  {"saving_bytes", suggestion.saving()},
                  {"saving_of", suggestion.rests_on_policy() ? "footprint" : "live_peak"},
                  {"peak_live_bytes_after", suggestion.peak_after},
                  {"policy", policy ? Json(policy->policy) : Json()},
                  {"peak_reserved_bytes_before", policy ? Json(policy->footprint_before) : Json()},
                  {"peak_reserved_bytes_after", policy ? Json(policy->footprint_after) : Json()}};
    };
    json["suggestions"] = list(report_.suggestions.supported, make, /*whole=*/true);
    json["worth_checking"] = list(report_.suggestions.unsupported, make, /*whole=*/true);
    json["peak_live_bytes_after_suggestions"] = or_null(report_.suggestions.peak_after_all);
  }

  Json by_shape(const Ranking& ranking) const {
    return list(ranking, [&](const Share& share) {
      return Json{
          {"shape", index_.shape_name(share.key)}, {"bytes", share.bytes}, {"count", share.count}};
    });
  }

  Json request(uint32_t number) const {
    const TraceRequest& record = index_.trace().requests[number];
    return {{"id", record.id < kTextId ? Json(record.id) : Json(index_.trace().id_text(record.id))},
            {"tag", label(record.tag)},
            {"shape", index_.shape_name(index_.shape(number))},
            {"bytes", index_.bytes(number)},
            {"event", index_.born(number)},
            {"line", record.line}};
  }

  void add_moment(const Moment& moment, const std::string& prefix, Json& json) const {
    json[prefix + "by_tag"] = by_label("tag", moment.by_tag, /*whole=*/true);
    json[prefix + "by_shape"] = by_shape(moment.by_shape);
    json[prefix + "by_stack"] = by_label("stack", moment.by_stack);
    const auto by_name = [&](const char* key, const Ranking& ranking, auto name_of, bool whole) {
      const auto make = [&](const Share& share) {
        return Json{{key, name_or_unknown(name_of(share.key))},
                    {"bytes", share.bytes},
                    {"count", share.count}};
      };
      json[prefix + "by_" + key] = list(ranking, make, whole);
    };
    const auto label_of = [&](uint32_t text) { return label(text); };
    by_name("role", moment.by_role, label_of, /*whole=*/true);
    by_name("module", moment.by_module, label_of, /*whole=*/true);
    by_name(
        "line", moment.by_line, [&](uint32_t number) { return index_.trace().line_of(number); },
        /*whole=*/false);
    json[prefix + "cache_bytes"] = or_null(moment.cache_bytes);
    json[prefix + "largest_requests"] =
        list(moment.requests, [&](uint32_t number) { return request(number); });
  }

  Json phases() const {
    Json json = Json::array();
    for (size_t phase = 0; phase < report_.trace.phases.size(); ++phase) {
      const Phase& mark = index_.trace().phases[phase];
      json.push_back({{"name", label(mark.name)}, {"first_event", mark.first_event}});
      json.back().update(stage_json(report_.trace.phases[phase]));
    }
    return json;
  }

  Json survivors(const Survivors& all) const {
    Json json = amount_json(all.total);
    for (size_t fate = 0; fate < kFateCount; ++fate) {
      Json& entry = json["by_fate"][std::string(to_string(static_cast<Fate>(fate)))];
      entry = amount_json(all.fates[fate]);
      entry["by_tag"] = by_label("tag", all.fates[fate].by_tag);
    }
    json["requests"] = list(all.requests, [&](const Survivor& survivor) {
      Json entry = request(survivor.request);
      entry["phase"] = survivor.phase;
      entry["fate"] = to_string(survivor.fate);
      return entry;
    });
    return json;
  }

  Json refusal(const RefusedRequest& refused, const Survival& survival) const {
    constexpr std::array kLimits{"budget", "recorded", "upper_bound", "unknown"};
    const auto& held = refused.held;
    const bool has_limit = survival.limit != Survival::Limit::unknown;
    Json json{
        {"bytes", refused.size},
        {"tag", refused.tag},
        {"stack", refused.stack},
        {"refusals", index_.trace().refusal_count()},
        {"later_requests", survival.later_requests},
        {"live_bytes", survival.live_bytes},
        {"device_free_bytes", or_null(refused.device_free_bytes)},
        {"reserved_bytes", held ? Json(held->reserved_bytes) : Json()},
        {"free_bytes", held ? Json(held->free_bytes) : Json()},
        {"largest_hole_bytes", held ? Json(held->largest_hole) : Json()},
        {"pinned_by", held && held->pin ? request(static_cast<uint32_t>(*held->pin)) : Json()},
        {"limit", kLimits.at(static_cast<size_t>(survival.limit))},
        {"limit_bytes", has_limit ? Json(survival.limit_bytes) : Json()},
        {"surviving_policies", Json::array()},
        {"surviving_setting", or_null(survival.setting)}};
    for (const Survival::Attempt& attempt : survival.attempts) {
      if (attempt.survives) json["surviving_policies"].push_back(attempt.policy);
    }
    return json;
  }

  Ranking returned_at_the_end(const Pile& pile) const {
    Tally tags;
    for (const uint32_t each : pile.requests) {
      if (!index_.survives(each)) tags.add(index_.tag(each), index_.bytes(each));
    }
    return tags.ranked();
  }

  Json leak(const Leaks& leaks) const {
    const auto outlook = leak_outlook(report_);
    Json json = amount_json(leaks.leaked);
    json.update({{"by_tag", by_label("tag", leaks.leaked.by_tag)},
                 {"by_stack", by_label("stack", leaks.leaked.by_stack)},
                 {"bytes_per_repetition", leaks.leaked.bytes_per_repetition()},
                 {"repetitions", leaks.repetitions.count()},
                 {"repetitions_from_events", leaks.repetitions.from_events},
                 {"repetitions_left", outlook ? Json(outlook->repetitions_left) : Json()}});
    return json;
  }

  Json findings() const {
    const auto make = [](const Finding& finding) {
      return Json{{"kind", finding.kind},
                  {"policy", finding.policy.empty() ? Json() : Json(finding.policy)},
                  {"text", finding.text}};
    };
    return list(verdict(report_), make, /*whole=*/true);
  }

  Json snapshot(const PolicyProfile& policy, const Snapshot& shot) const {
    Json json{
        {"event", shot.event}, {"reserved_bytes", shot.reserved_bytes}, {"blocks", shot.blocks}};
    json.update(to_json(shot.split));
    json["free_bytes"] = shot.free_bytes();
    json["largest_hole_bytes"] = shot.largest_hole;
    json["alignment_gap_bytes"] = shot.alignment_bytes;
    json["rounding_bytes"] = shot.rounding.bytes;
    json["idle_by_key"] = list(shot.idle_by_shape, [&](const Share& idle) {
      const ShapeUse& use = policy.shapes[idle.key];
      return Json{{"shape", index_.shape_name(idle.key)},
                  {"bytes", idle.bytes},
                  {"blocks", idle.count},
                  {"requests", use.requests},
                  {"hits", use.hits},
                  {"hit_again", use.hit_again}};
    });
    json["idle_by_tag"] = by_label("tag", shot.idle_by_tag);
    json["stranded_by_tag"] = by_label("tag", shot.stranded_by_tag);
    json["pinned_blocks"] = list(shot.pinned, [&](const PinnedBlock& block) {
      return Json{{"bytes", block.size},
                  {"event", block.acquired_event},
                  {"free_bytes", block.free_bytes},
                  {"largest_hole_bytes", block.largest_hole},
                  {"live_requests", block.live_requests},
                  {"pinned_by", list(
                                    block.pins, [&](uint32_t pin) { return request(pin); }, true)}};
    });
    return json;
  }

  Json misses(const PolicyProfile& policy) const {
    const auto entry = [](const char* key, const std::string& name, const MissShare& share) {
      return Json{{key, name},
                  {"bytes", share.bytes},
                  {"count", share.count},
                  {"main_cause", to_string(share.main_cause())}};
    };
    Json json;
    for (size_t cause = 0; cause < kCauseCount; ++cause) {
      json["by_cause"][std::string(to_string(static_cast<Cause>(cause)))] =
          amount_json(policy.misses[cause]);
    }
    json["on_new_shapes"] = policy.new_shape_misses;
    json["by_tag"] = list(policy.misses_by_tag, [&](const MissShare& share) {
      return entry("tag", label(share.key), share);
    });
    json["by_shape"] = list(policy.misses_by_shape, [&](const MissShare& share) {
      return entry("shape", index_.shape_name(share.key), share);
    });
    return json;
  }

  Json policy(const PolicyProfile& profile) const {
    Json json = to_json(profile.result);
    json["peak"] = profile.peak ? snapshot(profile, *profile.peak) : Json();
    if (report_.trace.chosen)
      json["at"] = profile.chosen ? snapshot(profile, *profile.chosen) : Json();
    json["after_unload"] = profile.unloaded ? snapshot(profile, *profile.unloaded) : Json();
    Json& end = json[profile.result.failure ? "failure" : "end"] = snapshot(profile, profile.end);
    if (profile.failed_request) {
      end["request"] = request(*profile.failed_request);
      end["required_bytes"] = profile.failed_request_size;
    }
    json["misses"] = misses(profile);
    json["keys_never_hit_again"] = amount_json(profile.never_hit_again());
    json["device_allocations"] = list(profile.allocations, [&](const DeviceAllocation& allocation) {
      const bool caused = allocation.request != kNone;
      return Json{{"bytes", allocation.size},
                  {"event", allocation.event},
                  {"released_event", index_json(allocation.released_event)},
                  {"cause", caused ? Json(to_string(allocation.cause)) : Json()},
                  {"required_bytes", caused ? Json(allocation.required) : Json()},
                  {"request", caused ? request(allocation.request) : Json()}};
    });
    const auto phase = [](const PhaseCost& cost) {
      return Json{{"misses", cost.misses},
                  {"peak_reserved_bytes", cost.peak_reserved_bytes},
                  {"end_reserved_bytes", cost.end_reserved_bytes}};
    };
    json["phases"] = list(profile.phases, phase, /*whole=*/true);
    return json;
  }

  const ProfileReport& report_;
  const TraceIndex& index_;
  uint64_t rows_;
};

/// The cells are empty without a policy, and for a phase that the policy did not reach.
void add_policy_cells(const PolicyProfile* policy, size_t phase, std::vector<std::string>& cells) {
  cells.push_back(policy != nullptr ? policy->result.policy : "");
  const bool reached = policy != nullptr && phase < policy->phases.size();
  const PhaseCost cost = reached ? policy->phases[phase] : PhaseCost{};
  for (const uint64_t value : {cost.misses, cost.peak_reserved_bytes, cost.end_reserved_bytes})
    cells.push_back(reached ? std::to_string(value) : "");
}

}  // namespace

std::string profile_json(const ProfileReport& report) {
  return dump_json(ProfileJson(report).build());
}

std::string profile_csv(const ProfileReport& report) {
  std::string out = csv_row({"phase", "first_event", "requests", "requested_bytes", "new_shapes",
                             "peak_live_bytes", "end_live_bytes", "policy", "misses",
                             "peak_reserved_bytes", "end_reserved_bytes", "caveats"});
  const std::string caveats = caveats_text(profile_caveats(report));
  const Trace& trace = report.index.trace();
  for (size_t policy = 0; policy < std::max<size_t>(report.policies.size(), 1); ++policy) {
    for (size_t phase = 0; phase < trace.phases.size(); ++phase) {
      const Stage& stage = report.trace.phases[phase];
      std::vector<std::string> cells{trace.labels[trace.phases[phase].name]};
      for (const uint64_t value :
           {uint64_t{trace.phases[phase].first_event}, stage.requested.count, stage.requested.bytes,
            stage.new_shapes, stage.peak_live_bytes, stage.end_live_bytes}) {
        cells.push_back(std::to_string(value));
      }
      add_policy_cells(report.policies.empty() ? nullptr : &report.policies[policy], phase, cells);
      cells.push_back(phase == 0 ? caveats : "");
      out += csv_row(cells);
    }
  }
  return out;
}

}  // namespace vkpool
