#include "advice/comparison.h"
#include "core/text.h"
#include "core/units.h"
#include "report/cost_words.h"
#include "report/profile/findings.h"

namespace vkpool {
namespace {

std::string describe_amount(const Amount& amount) {
  return fmt::format("{} ({})", format_counted(amount.count, "request"), format_size(amount.bytes));
}

std::string rough_percent(uint64_t part, uint64_t whole) {
  return fmt::format("{:.0f}%", 100 * fraction(part, whole));
}

class TraceJudge : FindingWriter {
 public:
  using FindingWriter::FindingWriter;

  std::vector<Finding> judge() && {
    const std::optional<Moment>& peak = report().trace.peak;
    if (!peak) {
      add("empty", Tone::warning, "The trace has no requests{}.",
          index().trace().uncounted.empty() ? "" : " that count");
      return take_findings();
    }
    judge_peak(*peak);
    // One moment shows neither a leak nor what is kept.
    if (std::ranges::count(index().trace().caveats, caveat_kind::kNoHistory, &Caveat::kind) == 0) {
      judge_leak();
      judge_growth();
      judge_other_survivors();
    }
    judge_recorded();
    return take_findings();
  }

 private:
  void judge_peak(const Moment& peak) {
    const Share& tag = peak.by_tag.front();
    const Share& shape = peak.by_shape.front();
    add("peak", Tone::plain,
        "The live peak is {} at event {}; no policy can do with less. {} of it is {}.",
        format_size(peak.live.bytes), peak.event,
        rough_percent(tag.key != 0 ? tag.bytes : shape.bytes, peak.live.bytes),
        tag.key != 0
            ? quote(index().tag_name(tag.key))
            : format_counted(shape.count, "request") + " of " + index().shape_name(shape.key));
    for (const Caveat& caveat : index().trace().caveats) {
      if (caveat.kind == caveat_kind::kCutShort) add("cut_short", Tone::warning, "{}", caveat.text);
    }
  }

  void judge_leak() {
    const Survivors& survivors = report().trace.survivors;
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
          quote(index().phase_name(piled.first_phase)), quote(index().phase_name(piled.last_phase)),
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
          "Never returned: {}{}.{} To tell a leak from {}, the trace needs a mark for each "
          "step, and {} phases or more.",
          describe_amount(undecided), from_tags(undecided.by_tag),
          survivors.spread_like_a_leak ? " They were made all along one phase, as a leak's are."
                                       : "",
          has_tensors(index().trace()) ? "weights" : "what is meant to stay", kLeastPhasesForTrend);
    }
    if (survivors.leaks() == false && !survivors.kept_until_exit.empty()) {
      Amount all;
      for (const Share& tag : survivors.kept_until_exit) all += tag;
      add("no_leak", Tone::plain,
          "No leak outlives the program, but {} from several phases are returned only at its "
          "exit{}. If those are not meant to stay, they leak while it runs.",
          describe_amount(all), from_tags(survivors.kept_until_exit));
    } else if (survivors.leaks() == false) {
      add("no_leak", Tone::good, "Nothing leaks: {}.",
          survivors.total.count == 0 ? "every request is returned"
                                     : "no survivors keep piling up from phase to phase");
    }
  }

  void judge_growth() {
    const std::vector<Growth>& growing = report().trace.growing;
    if (growing.empty()) return;
    Ranking tags;
    for (const Growth& growth : growing) tags.emplace_back().key = growth.tag;
    const Growth& first = growing.front();
    const bool also_leaks = std::ranges::any_of(
        report().trace.survivors[Fate::leak].by_tag,
        [&](const Share& leak) { return std::ranges::count(tags, leak.key, &Share::key) > 0; });
    add("growing", Tone::warning,
        "{}: {} are returned and replaced by ever larger ones{}. One run goes from {} to {}.",
        also_leaks ? "Also growing" : "Growing, not leaking",
        has_tensors(index().trace()) ? "tensors" : "resources", from_tags(tags),
        index().shape_name(index().shape(first.longest_run.front())),
        index().shape_name(index().shape(first.longest_run.back())));
  }

  void judge_other_survivors() {
    const Survivors& survivors = report().trace.survivors;
    if (const FateSummary& weights = survivors[Fate::weights]; weights.count > 0) {
      add("weights", Tone::plain, "{} during warm-up and kept: {}{}.",
          has_tensors(index().trace()) ? "Weights and state, made" : "Made",
          describe_amount(weights), from_tags(weights.by_tag));
    }
    if (const FateSummary& strays = survivors[Fate::unreturned]; strays.count > 0) {
      add("unreturned", Tone::warning,
          "Made after warm-up and never returned, but too seldom or too early for a leak: {}{}.",
          describe_amount(strays), from_tags(strays.by_tag));
    }
  }

  void judge_recorded() {
    const Result* recorded = report().run.traces.front().recorded();
    if (recorded == nullptr || recorded->failure) return;
    if (!supports_advice(report().run.traces.front())) {
      return add("recorded", Tone::plain, "Your own allocator holds {}.",
                 format_size(recorded->figures.peak_reserved_bytes));
    }
    if (report().policies.empty()) {
      add("recorded", Tone::plain,
          "Your own allocator's footprint is {}, {} the live peak. `vkpool compare` shows what "
          "other policies would need.",
          format_size(recorded->figures.peak_reserved_bytes),
          format_overhead(recorded->figures.overhead()));
    }
    for (const PolicyProfile& policy : report().policies) {
      if (!policy.result.failure)
        add("recorded", Tone::plain, "On this trace, {}",
            describe_saving(*recorded, policy.result));
    }
  }
};

}  // namespace

std::vector<Finding> trace_findings(const ProfileReport& report) {
  return TraceJudge(report).judge();
}

}  // namespace vkpool
