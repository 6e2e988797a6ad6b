#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/units.h"
#include "report/profile_report.h"
#include "report/result_cells.h"

namespace vkpool {
namespace {

/// Up to this much over the live peak, a policy is as good as any.
constexpr double kNearFloor = 1.05;

std::string describe_amount(const Amount& amount) {
  return fmt::format("{} ({})", format_counted(amount.count, "request"), format_size(amount.bytes));
}

std::string rough_percent(uint64_t part, uint64_t whole) {
  return fmt::format("{:.0f}%", 100 * fraction(part, whole));
}

class Verdict {
 public:
  explicit Verdict(const ProfileReport& report) : report_(report), index_(report.index) {}

  std::vector<Finding> reach() && {
    if (!report_.trace.peak) return {{"empty", "", "The trace has no requests.", Tone::warning}};
    judge_peak(*report_.trace.peak);
    judge_leak();
    judge_growth();
    judge_other_survivors();
    judge_recorded();
    for (const PolicyProfile& policy : report_.policies) {
      policy_ = policy.result.policy;
      if (policy.result.failure) judge_failure(policy, *policy.result.failure);
      if (policy.peak) judge_footprint(policy, *policy.peak);
      if (!policy.result.failure) judge_holding_on(policy);
      judge_misses(policy);
    }
    return std::move(findings_);
  }

 private:
  template <typename... Args>
  void add(const char* kind, Tone tone, fmt::format_string<Args...> format, Args&&... args) {
    findings_.push_back({kind, policy_, fmt::format(format, std::forward<Args>(args)...), tone});
  }

  /// ", from 'a' and 'b'", or nothing for requests without tags.
  template <typename Entry>
  std::string from_tags(const std::vector<Entry>& ranking) const {
    if (ranking.empty() || (ranking.size() == 1 && ranking.front().key == 0)) return "";
    std::vector<std::string> names;
    for (size_t place = 0; place < std::min<size_t>(ranking.size(), 3); ++place) {
      names.push_back(index_.tag_name(ranking[place].key));
    }
    return ", from " + list_names(names, ranking.size());
  }

  void judge_peak(const Moment& peak) {
    const Share& tag = peak.by_tag.front();
    const Share& shape = peak.by_shape.front();
    add("peak", Tone::plain,
        "The live peak is {} at event {}; no policy can do with less. {} of it is {}.",
        format_size(peak.live.bytes), peak.event,
        rough_percent(tag.key != 0 ? tag.bytes : shape.bytes, peak.live.bytes),
        tag.key != 0
            ? quote(index_.tag_name(tag.key))
            : format_counted(shape.count, "request") + " of " + index_.shape_name(shape.key));
    if (index_.trace().cut_short) {
      add("cut_short", Tone::warning,
          "The recording was cut short, so the peak may be higher, and what is live at its end may "
          "have been returned later.");
    }
  }

  void judge_leak() {
    const Survivors& survivors = report_.trace.survivors;
    const FateSummary& leak = survivors[Fate::leak];
    const FateSummary& undecided = survivors[Fate::undecided];
    if (leak.count > 0) {
      add("leak", Tone::bad,
          "Leak: {} pile up from {} and are never returned{}. That is {} more with each of them.",
          describe_amount(leak), format_counted(leak.phases, "phase"), from_tags(leak.by_tag),
          format_size(leak.bytes / leak.phases));
    }
    if (const FateSummary& piled = survivors[Fate::piled_up]; piled.count > 0) {
      add("piled_up", Tone::warning,
          "Piled up from {} to {}, then stopped: {}{}. That is a leak in that part of the run, or "
          "a cache that filled; if it is loading, use --warmup {}.",
          quote(index_.phase_name(piled.first_phase)), quote(index_.phase_name(piled.last_phase)),
          describe_amount(piled), from_tags(piled.by_tag), piled.last_phase + 1);
    }
    if (!survivors.hoarded.empty()) {
      Amount all;
      for (const Share& tag : survivors.hoarded) all += tag;
      add("hoarded", Tone::warning,
          "Live memory climbs all through the run: {} pile up from phase to phase, and are "
          "returned only at the end{}. A longer run would need more.",
          describe_amount(all), from_tags(survivors.hoarded));
    }
    if (undecided.count > 0) {
      add("undecided", Tone::warning,
          "Never returned: {}{}.{} To tell a leak from weights, the trace needs a mark for each "
          "step, and {} phases or more.",
          describe_amount(undecided), from_tags(undecided.by_tag),
          survivors.spread_like_a_leak ? " They were made all along one phase, as a leak's are."
                                       : "",
          kLeastPhasesForTrend);
    }
    if (survivors.leaks() == false) {
      add("no_leak", Tone::good, "Nothing leaks: {}.",
          survivors.total.count == 0 ? "every request is returned"
                                     : "no survivors keep piling up from phase to phase");
    }
  }

  void judge_growth() {
    const std::vector<Growth>& growing = report_.trace.growing;
    if (growing.empty()) return;
    Ranking tags;
    for (const Growth& growth : growing) tags.emplace_back().key = growth.tag;
    const Growth& first = growing.front();
    const bool also_leaks = std::ranges::any_of(
        report_.trace.survivors[Fate::leak].by_tag,
        [&](const Share& leak) { return std::ranges::count(tags, leak.key, &Share::key) > 0; });
    add("growing", Tone::warning,
        "{}: tensors are returned and replaced by ever larger ones{}. One run goes from {} to {}.",
        also_leaks ? "Also growing" : "Growing, not leaking", from_tags(tags),
        index_.shape_name(index_.shape(first.first_request)),
        index_.shape_name(index_.shape(first.last_request)));
  }

  void judge_other_survivors() {
    const Survivors& survivors = report_.trace.survivors;
    if (const FateSummary& weights = survivors[Fate::weights]; weights.count > 0) {
      add("weights", Tone::plain, "Weights and state, made during warm-up and kept: {}{}.",
          describe_amount(weights), from_tags(weights.by_tag));
    }
    if (const FateSummary& strays = survivors[Fate::unreturned]; strays.count > 0) {
      add("unreturned", Tone::warning,
          "Made after warm-up and never returned, but too seldom or too early for a leak: {}{}.",
          describe_amount(strays), from_tags(strays.by_tag));
    }
  }

  void judge_recorded() {
    const Result* recorded = report_.run.traces.front().recorded();
    if (recorded == nullptr || recorded->failure) return;
    if (report_.policies.empty()) {
      add("recorded", Tone::plain,
          "Your own allocator's footprint is {}, {} the live peak. `vkpool compare` shows what "
          "other policies would need.",
          format_size(recorded->figures.peak_reserved_bytes),
          format_overhead(recorded->figures.overhead()));
    }
    for (const PolicyProfile& policy : report_.policies) {
      if (!policy.result.failure)
        add("recorded", Tone::plain, "On this trace, {}",
            describe_saving(*recorded, policy.result));
    }
  }

  void judge_failure(const PolicyProfile& policy, const Failure& failure) {
    const Snapshot& end = policy.end;
    std::string reason;
    if (failure.status == Status::out_of_memory && policy.failed_request) {
      reason = fmt::format(" {} were free in its blocks, and the largest hole was {}.",
                           format_size(end.free_bytes()), format_size(end.largest_hole));
      const uint64_t budget = policy.result.budget_bytes.value_or(kUnlimited);
      const bool hopeless = end.split.live_bytes + index_.bytes(*policy.failed_request) > budget;
      if (hopeless) {
        reason += " No policy could help: the live bytes alone are above the budget.";
      } else if (!end.pinned.empty() && end.split.stranded_bytes >= end.split.idle_bytes) {
        const PinnedBlock& block = end.pinned.front();
        reason += fmt::format(" A block of {} with {} free is pinned by {}.",
                              format_size(block.size), format_size(block.free_bytes),
                              index_.trace().describe_request(block.pins.front()));
      } else if (end.split.idle_bytes > 0) {
        reason += fmt::format(" {} were idle, and could have been given back.",
                              format_size(end.split.idle_bytes));
      }
      if (!hopeless && index_.peak_bytes() > budget) {
        reason += fmt::format(" Even so, no policy could finish: event {} needs {}.",
                              index_.peak_event().value_or(0), format_size(index_.peak_bytes()));
      }
    }
    add("failure", Tone::bad, "{} at event {}: {}.{}", to_string(failure.status),
        policy.result.failed_event, failure.message, reason);
  }

  uint64_t idle_bytes_of_growing(const Snapshot& peak, Ranking& tags) const {
    std::vector<uint32_t> grower_by_shape(index_.shape_count(), kNone);
    for (const Growth& growth : report_.trace.growing) {
      for (const uint32_t shape : growth.shapes) {
        if (grower_by_shape[shape] == kNone) grower_by_shape[shape] = growth.tag;
      }
    }
    Tally by_tag;
    uint64_t bytes = 0;
    for (const Share& idle : peak.idle_by_shape) {
      if (grower_by_shape[idle.key] == kNone) continue;
      by_tag.add(grower_by_shape[idle.key], idle.bytes);
      bytes += idle.bytes;
    }
    tags = by_tag.ranked();
    return bytes;
  }

  void judge_footprint(const PolicyProfile& policy, const Snapshot& peak) {
    const auto overhead = policy.result.figures.overhead();
    const Breakdown& split = peak.split;
    const std::string opening =
        fmt::format("the footprint is {}, {} the live peak.", format_size(peak.reserved_bytes),
                    format_overhead(overhead));
    if (!overhead || *overhead <= kNearFloor) {
      if (policy.result.failure) return;
      add("at_floor", Tone::good,
          "{} No policy could help much: only asking for less would lower it.", opening);
    } else if (split.idle_bytes >= std::max(split.stranded_bytes, split.padding_bytes)) {
      judge_idle(policy, peak, opening);
    } else if (peak.alignment_bytes > split.stranded_bytes / 2 &&
               split.stranded_bytes >= split.padding_bytes) {
      add("alignment", Tone::warning,
          "{} The cause is alignment: {} lie in gaps that align the next request. Fewer and larger "
          "requests would help.",
          opening, format_size(peak.alignment_bytes));
    } else if (split.stranded_bytes >= split.padding_bytes) {
      add("stranded", Tone::warning,
          "{} The cause is {} stranded in {} that live requests pin{}; the largest hole is {}.",
          opening, format_size(split.stranded_bytes), format_counted(peak.pinned.size(), "block"),
          from_tags(peak.stranded_by_tag), format_size(peak.largest_hole));
    } else {
      add("padding", Tone::warning,
          "{} The cause is {} of padding that the device requires, so no policy could help; fewer "
          "and larger resources would.",
          opening, format_size(split.padding_bytes));
    }
  }

  void judge_idle(const PolicyProfile& policy, const Snapshot& peak, const std::string& opening) {
    const uint64_t idle = peak.split.idle_bytes;
    Ranking growing_tags;
    const uint64_t growing = idle_bytes_of_growing(peak, growing_tags);
    if (2 * growing >= idle) {
      add("idle_from_growth", Tone::warning,
          "{} The cause is the growing tensors: {} of the {} that lie idle are blocks they have "
          "outgrown{}.",
          opening, format_size(growing), format_size(idle), from_tags(growing_tags));
    } else if (2 * policy.misses[static_cast<size_t>(Cause::separate)].bytes >
               policy.result.figures.allocated_bytes) {
      add("idle_from_separate", Tone::warning,
          "{} The cause is \"separate\": each such request takes new memory, while {} lie idle{}.",
          opening, format_size(idle), from_tags(peak.idle_by_tag));
    } else if (policy.keyed) {
      const uint64_t dead = policy.never_hit_again().bytes;
      add("idle_by_shape", Tone::warning,
          "{} The cause is that each shape keeps blocks of its own: {} lie idle under {}{}.{}",
          opening, format_size(idle), format_counted(peak.idle_by_shape.size(), "shape"),
          from_tags(peak.idle_by_tag),
          dead == 0 ? ""
                    : " Shapes that are never hit again hold " + format_size(dead) + " of that.");
    } else {
      add("idle", Tone::warning,
          "{} The cause is {} of idle blocks, kept while it took more{}; the largest hole is {}.",
          opening, format_size(idle), from_tags(peak.idle_by_tag), format_size(peak.largest_hole));
    }
  }

  void judge_holding_on(const PolicyProfile& policy) {
    const Snapshot& end = policy.end;
    if (end.split.idle_bytes == 0 || end.split.idle_bytes < end.reserved_bytes / 4) return;
    add("pool_holds_on", Tone::plain,
        "the pool holds on: at the end it keeps {} while {} is live. The {} that lie idle are "
        "cached, and can be given back.",
        format_size(end.reserved_bytes), format_size(end.split.live_bytes),
        format_size(end.split.idle_bytes));
  }

  void judge_misses(const PolicyProfile& policy) {
    const Figures& figures = policy.result.figures;
    if (figures.allocations == 0) return;
    const auto* most = std::ranges::max_element(policy.misses, {}, &Amount::count);
    const std::string opening =
        fmt::format("it misses on {} of {}", format_count(figures.allocations),
                    format_counted(figures.requests, "request"));
    const auto cause = static_cast<Cause>(most - policy.misses.begin());
    if (cause == Cause::dropped && figures.reuses() == 0 && policy.end.split.idle_bytes == 0) {
      add("misses", Tone::plain, "{}, because it keeps nothing cached.", opening);
    } else if (policy.keyed && cause != Cause::separate && index_.phase_count() > 1 &&
               2 * policy.new_shape_misses > figures.allocations) {
      add("misses", Tone::plain, "{}; {} of those are for a shape that no earlier phase had.",
          opening, format_count(policy.new_shape_misses));
    } else {
      add("misses", Tone::plain, "{}; the commonest cause is \"{}\" ({}).", opening,
          describe_cause(cause), format_count(most->count));
    }
  }

  const ProfileReport& report_;
  const TraceIndex& index_;
  std::string policy_;
  std::vector<Finding> findings_;
};

}  // namespace

std::string describe_cause(Cause cause) {
  constexpr std::array<const char*, kCauseCount> kTexts{
      "first of its kind",           "all of its kind in use",
      "larger than anything cached", "enough free bytes but no hole",
      "a hole was passed over",      "separate",
      "dropped by clear or eviction"};
  return kTexts[static_cast<size_t>(cause)];
}

std::vector<Finding> verdict(const ProfileReport& report) { return Verdict(report).reach(); }

}  // namespace vkpool
