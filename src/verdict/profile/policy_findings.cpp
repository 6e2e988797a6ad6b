#include "core/text.h"
#include "core/units.h"
#include "verdict/profile/finding_writer.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

/// Up to this much over the live peak, a policy is as small as any.
constexpr double kNearFloor = 1.05;

class PolicyJudge : FindingWriter {
 public:
  PolicyJudge(const ProfileReport& report, const PolicyProfile& policy)
      : FindingWriter(report, policy.result.policy), policy_(policy), result_(policy.result) {}

  std::vector<Finding> judge() && {
    if (result_.failure) judge_failure(*result_.failure);
    if (report().survival) judge_refusal(*report().survival);
    for (const std::string& limit : describe_sparse_limits(result_))
      add("sparse_binding", Severity::info, "{}.", limit);
    if (policy_.peak && !is_near_floor()) judge_footprint(*policy_.peak);
    if (policy_.unloaded) judge_unload(*policy_.unloaded);
    if (policy_.peak && is_near_floor() && !result_.failure) judge_floor();
    if (!result_.failure) judge_holding_on();
    judge_misses();
    return take_findings();
  }

 private:
  bool is_near_floor() const { return result_.figures.overhead().value_or(1) <= kNearFloor; }
  uint64_t bytes_missed_by(Cause cause) const {
    return policy_.misses[static_cast<size_t>(cause)].bytes;
  }

  std::string describe_footprint() const {
    const Figures& figures = result_.figures;
    if (result_.failure) {
      return fmt::format("up to the failure it held {}, while at most {} was live.",
                         format_size(figures.peak_reserved_bytes),
                         format_size(figures.peak_live_bytes));
    }
    return fmt::format("the footprint is {}, {} the live peak.",
                       format_size(figures.peak_reserved_bytes),
                       format_overhead(figures.overhead()));
  }

  std::string explain_free_bytes() const {
    const Snapshot& end = policy_.end;
    if (policy_.failed_request_had_hole) {
      return fmt::format(" A hole would have held the {}, but the policy passed it over.",
                         format_size(policy_.failed_request_size));
    }
    if (!end.pinned.empty() && end.split.stranded_bytes >= end.split.idle_bytes) {
      const PinnedBlock& block = end.pinned.front();
      return fmt::format(" A block of {} with {} free is pinned by {}.", format_size(block.size),
                         format_size(block.free_bytes), describe_pin(block.pins.front()));
    }
    if (end.split.idle_bytes == 0) return "";
    return fmt::format(" {} were idle, and could have been given back.",
                       format_size(end.split.idle_bytes));
  }

  void judge_failure(const Failure& failure) {
    const Snapshot& end = policy_.end;
    std::string reason;
    if (failure.status == Status::out_of_memory && policy_.failed_request) {
      reason = fmt::format(" {} were free in its blocks, and the largest hole was {}.",
                           format_size(end.free_bytes()), format_size(end.largest_hole));
      const uint64_t budget = result_.budget_bytes.value_or(kUnlimited);
      const bool hopeless = end.split.live_bytes + index().bytes(*policy_.failed_request) > budget;
      reason += hopeless ? " No policy could help: the live bytes alone are above the budget."
                         : explain_free_bytes();
      if (!hopeless && index().peak_bytes() > budget) {
        reason += fmt::format(" Even so, no policy could finish: event {} needs {}.",
                              index().peak_event().value_or(0), format_size(index().peak_bytes()));
      }
    }
    add("failure", Severity::bad, "{} at event {}: {}.{} {}", to_string(failure.status),
        result_.failed_event, failure.message, reason, describe_coverage(result_));
  }

  void judge_refusal(const Survival& survival) {
    const auto attempt =
        std::ranges::find(survival.attempts, result_.policy, &Survival::Attempt::policy);
    if (attempt == survival.attempts.end() || result_.failure) return;
    add("refused_request", attempt->survives ? Severity::info : Severity::bad,
        "within {}, it {}. Its figures leave that request out.", format_size(survival.limit_bytes),
        attempt->survives ? "gets the request that the program was refused"
                          : "is refused the same request as the program");
  }

  /// A policy with a small footprint may still churn, so that is checked too.
  void judge_floor() {
    const Cost cost = cost_of(result_);
    if (cost.churning > 0) {
      add("at_floor", Severity::warning,
          "{} But it churns: {}. `vkpool compare` shows which policies need fewer.",
          describe_footprint(), describe_churn(cost));
    } else if (policy_.unloaded || index().trace().refusal_count() > 0) {
      add("at_floor", Severity::info, "{}", describe_footprint());
    } else {
      add("at_floor", Severity::good,
          "{} No policy could help much: only asking for less would lower it.",
          describe_footprint());
    }
  }

  void judge_footprint(const Snapshot& peak) {
    const Breakdown& split = peak.split;
    const std::string opening = describe_footprint();
    if (split.idle_bytes >= std::max(split.stranded_bytes, split.padding_bytes)) {
      judge_idle(peak, opening);
    } else if (split.padding_bytes > split.stranded_bytes) {
      const bool only_padding =
          fraction(peak.reserved_bytes, split.live_bytes + split.padding_bytes) <= kNearFloor;
      add("padding", Severity::warning, "{} The cause is {} of padding that the device requires{}.",
          opening, format_size(split.padding_bytes),
          only_padding ? ", so no policy could help; fewer and larger resources would"
                       : fmt::format(", which fewer and larger resources would cut. Another {} are "
                                     "free in its blocks",
                                     format_size(peak.free_bytes())));
    } else if (peak.alignment_bytes > split.stranded_bytes / 2) {
      add("alignment", Severity::warning,
          "{} The cause is alignment: {} lie in gaps that align the next request. Fewer and larger "
          "requests would help.",
          opening, format_size(peak.alignment_bytes));
    } else if (const Rounding& rounding = peak.rounding;
               rounding.bytes > split.stranded_bytes / 2) {
      const uint64_t size = index().bytes(rounding.example);
      add("rounding", Severity::warning,
          "{} The cause is rounding: the policy rounds sizes up, such as {} to {}, and {} are lost "
          "that way.",
          opening, format_size(size), format_size(size + rounding.example_bytes),
          format_size(rounding.bytes));
    } else {
      add("stranded", Severity::warning,
          "{} The cause is {} stranded in {} that live requests pin{}; the largest hole is {}.{}",
          opening, format_size(split.stranded_bytes), format_counted(peak.pinned.size(), "block"),
          from_tags(peak.stranded_by_tag), format_size(peak.largest_hole),
          is_due_to(Cause::other_stream) ? " Each stream has its own pool." : "");
    }
  }

  bool is_due_to(Cause cause) const {
    const uint64_t excess = result_.figures.peak_reserved_bytes - result_.figures.peak_live_bytes;
    return 2 * bytes_missed_by(cause) > std::max(excess, result_.figures.allocated_bytes / 2);
  }

  void judge_unload(const Snapshot& shot) {
    uint64_t pins = 0;
    for (const PinnedBlock& block : shot.pinned) pins += block.live_requests;
    add("stranded_after_unload", Severity::warning,
        "{}, at event {}, it holds {} for the {} that are live. {} stranded in {} "
        "cannot be given back, pinned by {}{}. Smaller blocks, or a pool of their own for those, "
        "could free it.",
        index().phase_count() > 1 ? "after the unload" : "once live memory has fallen", shot.event,
        format_size(shot.reserved_bytes), format_size(shot.split.live_bytes),
        format_size(shot.split.stranded_bytes), format_counted(shot.pinned.size(), "block"),
        format_counted(pins, "survivor"), from_tags(shot.stranded_by_tag));
  }

  uint64_t idle_bytes_of_growing(const Snapshot& peak, Ranking& tags) const {
    std::vector<uint32_t> grower_by_shape(index().shape_count(), kNone);
    for (const Growth& growth : report().trace.growing) {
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

  void judge_idle(const Snapshot& peak, const std::string& opening) {
    const uint64_t idle = peak.split.idle_bytes;
    Ranking growing_tags;
    const uint64_t growing = idle_bytes_of_growing(peak, growing_tags);
    if (2 * growing >= idle) {
      add("idle_from_growth", Severity::warning,
          "{} The cause is the growing {}: {} of the {} that lie idle are blocks they have "
          "outgrown{}.",
          opening, has_tensors(index().trace()) ? "tensors" : "resources", format_size(growing),
          format_size(idle), from_tags(growing_tags));
    } else if (is_due_to(Cause::other_stream)) {
      add("idle_by_stream", Severity::warning,
          "{} The cause is that each stream has its own pool: {} lie idle that other streams may "
          "not use{}. Fewer streams, or clearing the cache between them, would help.",
          opening, format_size(idle), from_tags(peak.idle_by_tag));
    } else if (2 * bytes_missed_by(Cause::separate) > result_.figures.allocated_bytes) {
      add("idle_from_separate", Severity::warning,
          "{} The cause is \"separate\": each such request takes new memory, while {} lie idle{}.",
          opening, format_size(idle), from_tags(peak.idle_by_tag));
    } else if (policy_.keyed) {
      const uint64_t dead = policy_.never_hit_again().bytes;
      add("idle_by_shape", Severity::warning,
          "{} The cause is that each shape keeps blocks of its own: {} lie idle under {}{}.{}",
          opening, format_size(idle), format_counted(peak.idle_by_shape.size(), "shape"),
          from_tags(peak.idle_by_tag),
          dead == 0 || index().phase_count() < 2
              ? ""
              : " Shapes that are never hit again hold " + format_size(dead) + " of that.");
    } else {
      add("idle", Severity::warning,
          "{} The cause is {} of idle blocks, kept while it took more{}; the largest hole is {}.",
          opening, format_size(idle), from_tags(peak.idle_by_tag), format_size(peak.largest_hole));
    }
  }

  void judge_holding_on() {
    const Snapshot& end = policy_.end;
    if (end.split.idle_bytes == 0 || end.split.idle_bytes < end.reserved_bytes / 4) return;
    add("pool_holds_on", Severity::info,
        "the pool holds on: at the end it keeps {} while {} is live. The {} that lie idle are "
        "cached, and can be given back.",
        format_size(end.reserved_bytes), format_size(end.split.live_bytes),
        format_size(end.split.idle_bytes));
  }

  void judge_misses() {
    const Figures& figures = result_.figures;
    if (figures.allocations == 0) return;
    const auto most = std::ranges::max_element(policy_.misses, {}, &Amount::count);
    const std::string opening =
        fmt::format("it misses on {} of {}", format_count(figures.allocations),
                    format_counted(figures.requests, "request"));
    const auto cause = static_cast<Cause>(most - policy_.misses.begin());
    if (cause == Cause::dropped && figures.reuses() == 0 && policy_.end.split.idle_bytes == 0) {
      add("misses", Severity::info, "{}, because it keeps nothing cached.", opening);
    } else if (policy_.keyed && cause != Cause::separate && index().phase_count() > 1 &&
               2 * policy_.new_shape_misses > figures.allocations) {
      add("misses", Severity::info, "{}; {} of those are for a shape that no earlier phase had.",
          opening, format_count(policy_.new_shape_misses));
    } else {
      add("misses", Severity::info, "{}; the commonest cause is \"{}\" ({}).", opening,
          describe_cause(cause), format_count(most->count));
    }
  }

  const PolicyProfile& policy_;
  const Result& result_;
};

}  // namespace

std::vector<Finding> policy_findings(const ProfileReport& report, const PolicyProfile& policy) {
  return PolicyJudge(report, policy).judge();
}

}  // namespace vkpool
