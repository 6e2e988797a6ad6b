#include <span>

#include "advice/caveats.h"
#include "advice/comparison.h"
#include "core/text.h"
#include "core/units.h"
#include "verdict/profile/finding_writer.h"
#include "verdict/torch_advice.h"
#include "verdict/wording.h"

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
      add("empty", Severity::warning, "The trace has no requests{}.",
          index().trace().uncounted.empty() ? "" : " that count");
      return take_findings();
    }
    judge_peak(*peak);
    judge_owners(*peak);
    // A snapshot of one moment shows neither a leak nor what the program keeps.
    if (!has_caveat(index().trace().caveats, caveat_kind::kNoHistory)) {
      judge_leak();
      judge_growth();
      judge_other_survivors();
    }
    judge_recorded();
    if (const auto match = describe_match(index().trace().model_check))
      add("model_check", Severity::info, "{}", *match);
    return take_findings();
  }

 private:
  void judge_owners(const Moment& peak) {
    const Trace& trace = index().trace();
    if (!peak.by_role.empty()) {
      constexpr size_t kMostRoles = 8;
      std::vector<std::string> parts;
      for (const Share& role :
           std::span(peak.by_role).first(std::min(peak.by_role.size(), kMostRoles)))
        parts.push_back(fmt::format("{} {}",
                                    shorten(printable(name_or_unknown(trace.labels[role.key])), 40),
                                    format_size(role.bytes)));
      add("peak_by_role", Severity::info, "By role, that is: {}.{}", join(parts),
          peak.cache_bytes
              ? fmt::format(" The allocator's cache holds {} more.", format_size(*peak.cache_bytes))
              : "");
    }
    const auto line = std::ranges::find_if(
        peak.by_line, [&](const Share& share) { return !trace.line_of(share.key).empty(); });
    if (line != peak.by_line.end() && trace.runtime() == Runtime::pytorch) {
      uint64_t unknown = 0;
      for (const Share& share : peak.by_line)
        unknown += trace.line_of(share.key).empty() ? share.bytes : 0;
      // The profiler gives the line at which a function starts, and not the one that ran.
      add("peak_by_line", Severity::info, "The {} that holds the most is {}, with {}.{}",
          trace.comes_from(source_word::kTorchProfiler) ? "function" : "line",
          quote(trace.line_of(line->key)), format_size(line->bytes),
          unknown > line->bytes
              ? fmt::format(" Another {} has no known line.", format_size(unknown))
              : "");
    }
  }

  void judge_peak(const Moment& peak) {
    const Share& tag = peak.by_tag.front();
    const Share& shape = peak.by_shape.front();
    const uint64_t floor = report().run.traces.front().floor_bytes();
    add("peak", Severity::info,
        "The live peak is {} at event {}; no policy can do with less{}. {} of it is {}.",
        format_size(peak.live.bytes), peak.event,
        floor < peak.live.bytes
            ? fmt::format(" than the {} that are not lazily allocated", format_size(floor))
            : "",
        rough_percent(tag.key != 0 ? tag.bytes : shape.bytes, peak.live.bytes),
        tag.key != 0
            ? quote(index().tag_name(tag.key))
            : format_counted(shape.count, "request") + " of " + index().shape_name(shape.key));
    for (const Caveat& caveat : index().trace().caveats) {
      if (caveat.kind == caveat_kind::kCutShort)
        add("cut_short", Severity::warning, "{}", caveat.text);
    }
  }

  static uint32_t typical_of(const Pile& pile) { return pile.requests[pile.requests.size() / 2]; }

  std::string describe_origin(const Pile& pile) const {
    if (pile.by_tag.front().key != 0) return from_tags(pile.by_tag);
    if (pile.by_stack.empty()) {
      return fmt::format(", such as {} at event {}",
                         index().shape_name(index().shape(typical_of(pile))),
                         index().born(typical_of(pile)));
    }
    return ", from " + quote(index().trace().describe_stack(pile.by_stack.front().key));
  }

  std::string describe_outlook(const Pile& leaked) const {
    const std::optional<LeakOutlook> outlook = leak_outlook(report());
    if (!outlook) {
      return fmt::format(
          "It takes another GB every {}; --budget or -d says when memory runs out.",
          format_counted(divide_up(kGB, std::max<uint64_t>(leaked.bytes_per_repetition(), 1)),
                         "repetition"));
    }
    if (outlook->limit_bytes <= index().peak_bytes())
      return fmt::format("The live peak is already past {}.", format_size(outlook->limit_bytes));
    return fmt::format("At that rate the {} of {} runs out after {}.",
                       outlook->is_budget ? "budget" : "device's heap",
                       format_size(outlook->limit_bytes),
                       format_counted(outlook->repetitions_left, "more repetition"));
  }

  void judge_leak() {
    // A graph is one pass, and no program that could forget a return.
    if (index().trace().runtime() == Runtime::onnx_model) return;
    const Leaks& leaks = report().trace.leaks;
    const std::string repetitions =
        format_counted(leaks.repetitions.count(), "repetition") +
        (leaks.repetitions.from_events ? ", found from the requests" : "");
    if (const Pile& leaked = leaks.leaked; leaked.count > 0) {
      add("leak", Severity::bad,
          "Leak: {} pile up{}, and are {}. That is {} per repetition{}. {}{}",
          describe_amount(leaked), describe_origin(leaked),
          index().survives(typical_of(leaked)) ? "never returned" : "returned only at the end",
          format_size(leaked.bytes_per_repetition()),
          2 * leaked.adding < leaked.spanned
              ? fmt::format(", though only {} of {} add to it", format_count(leaked.adding),
                            format_count(leaks.repetitions.count()))
              : "",
          describe_outlook(leaked),
          leaks.repetitions.from_events
              ? " The repetitions were found from the requests, not from marks. If they are the "
                "layers of a single pass, this is no leak; mark each step to be sure."
              : "");
    } else if (leaks.slowing.count > 0) {
      add("undecided", Severity::warning,
          "Whether anything leaks is undecided: {} pile up{}, but ever more slowly, as in a cache "
          "that fills. Record {} or more to be sure.",
          describe_amount(leaks.slowing), describe_origin(leaks.slowing),
          format_counted(uint64_t{3} * leaks.repetitions.count(), "repetition"));
    } else if (!leaks.decided) {
      const FateSummary& kept = report().trace.survivors[Fate::undecided];
      const size_t preparing = leaks.repetitions.all.size() - leaks.repetitions.count();
      add("undecided", Severity::warning,
          "{}Whether anything leaks is undecided: the trace has {}, and it takes {} or more. {}",
          kept.count == 0 ? ""
                          : fmt::format("Never returned: {}{}. ", describe_amount(kept),
                                        from_tags(kept.by_tag)),
          repetitions, kLeastRepetitions,
          preparing < kLeastRepetitions
              ? "Record more steps, with a mark for each."
              : fmt::format("{} more count as loading or warm-up, by their names or by --warmup. "
                            "If they are the work itself, give their marks another name.",
                            format_count(preparing)));
    } else if (leaks.repetitions.count() < kLeastRepetitions) {
      add("no_leak", Severity::good, "Nothing leaks: {}.",
          report().trace.survivors.total.count == 0 ? "every request is returned"
                                                    : "nothing stays but what was loaded");
    } else {
      add("no_leak", Severity::good, "Nothing leaks: no requests keep piling up over {}.",
          repetitions);
    }
    if (const Pile& pile = leaks.levelled; pile.count > 0) {
      add("piled_up", Severity::info,
          "Piled up until event {}, and then stayed level: {}{}. A cache that fills looks so.",
          index().born(pile.requests.back()), describe_amount(pile), describe_origin(pile));
    }
  }

  void judge_growth() {
    const std::vector<Growth>& growing = report().trace.growing;
    if (growing.empty()) return;
    Ranking tags;
    for (const Growth& growth : growing) tags.emplace_back().key = growth.tag;
    const Growth& first = growing.front();
    const bool also_leaks = std::ranges::any_of(
        report().trace.leaks.leaked.by_tag,
        [&](const Share& leak) { return std::ranges::count(tags, leak.key, &Share::key) > 0; });
    add("growing", Severity::warning,
        "{}: {} are returned and replaced by ever larger ones{}. One run goes from {} to {}.",
        also_leaks ? "Also growing" : "Growing, not leaking",
        has_tensors(index().trace()) ? "tensors" : "resources", from_tags(tags),
        index().shape_name(index().shape(first.longest_run.front())),
        index().shape_name(index().shape(first.longest_run.back())));
  }

  void judge_other_survivors() {
    const Survivors& survivors = report().trace.survivors;
    if (const FateSummary& weights = survivors[Fate::weights]; weights.count > 0) {
      add("weights", Severity::info, "{} during warm-up and kept: {}{}.",
          has_tensors(index().trace()) ? "Weights and state, made" : "Made",
          describe_amount(weights), from_tags(weights.by_tag));
    }
    if (const FateSummary& strays = survivors[Fate::unreturned]; strays.count > 0) {
      add("unreturned", Severity::warning,
          "Made after warm-up and never returned, but not piling up: {}{}.",
          describe_amount(strays), from_tags(strays.by_tag));
    }
  }

  void judge_recorded() {
    const Result* recorded = report().run.traces.front().recorded();
    if (recorded == nullptr || recorded->failure) return;
    if (!supports_advice(report().run.traces.front())) {
      return add("recorded", Severity::info, "Your own allocator holds {}.",
                 format_size(recorded->figures.peak_reserved_bytes));
    }
    if (report().policies.empty()) {
      add("recorded", Severity::info,
          "Your own allocator's footprint is {}, {} the live peak. `vkpool compare` shows what "
          "other policies would need.",
          format_size(recorded->figures.peak_reserved_bytes),
          format_overhead(recorded->figures.overhead()));
    }
    for (const PolicyProfile& policy : report().policies) {
      if (!policy.result.failure)
        add("recorded", Severity::info, "On this trace, {}",
            describe_saving(*recorded, policy.result));
    }
  }
};

}  // namespace

std::vector<Finding> trace_findings(const ProfileReport& report) {
  return TraceJudge(report).judge();
}

}  // namespace vkpool
