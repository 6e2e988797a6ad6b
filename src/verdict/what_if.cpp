#include "verdict/what_if.h"

#include <fmt/format.h>

#include <algorithm>

#include "advice/caveats.h"
#include "core/text.h"
#include "core/units.h"
#include "what_if/suggestion.h"

namespace vkpool {
namespace {

/// Returns text such as "falls from 4.0 MB to 3.0 MB, which saves 1.0 MB (25.00%)".
std::string describe_move(uint64_t before, uint64_t after) {
  if (before == after) return "stays at " + format_size(before);
  const uint64_t difference = std::max(before, after) - std::min(before, after);
  return fmt::format("{} from {} to {}, which {} {} ({})", after < before ? "falls" : "rises",
                     format_size(before), format_size(after), after < before ? "saves" : "costs",
                     format_size(difference), format_percent(fraction(difference, before)));
}

Severity severity_of_move(uint64_t before, uint64_t after) {
  if (before == after) return Severity::advice;
  return after < before ? Severity::good : Severity::warning;
}

class WhatIfJudge {
 public:
  explicit WhatIfJudge(const WhatIfReport& report) : report_(report) {}

  std::vector<Finding> judge() && {
    // A saving that the program cannot have must not be the first thing read.
    for (const Effect& effect : report_.effects) add_notes(effect, /*conflicts=*/true);
    judge_live_peak();
    if (report_.refusal) judge_refusal(*report_.refusal);
    for (const ResultPair& pair : report_.pairs()) judge_fit(pair);
    judge_footprints();
    for (const HeldAtRepack& held : report_.repacks) {
      add("repack", severity_of_move(held.before_bytes, held.after_bytes),
          "With {}, the memory held as {} starts {}.", where(held.policy, held.device),
          quote(held.phase), describe_move(held.before_bytes, held.after_bytes));
    }
    for (const Effect& effect : report_.effects) judge_effect(effect);
    return std::move(findings_);
  }

 private:
  template <typename... Values>
  void add(std::string kind, Severity severity, fmt::format_string<Values...> text,
           Values&&... values) {
    findings_.push_back(
        {fmt::format(text, std::forward<Values>(values)...), severity, std::move(kind)});
  }

  std::string where(const std::string& policy, const std::string& device) const {
    return report_.runs.size() > 1 ? fmt::format("{} on {}", policy, device) : policy;
  }

  void judge_live_peak() {
    const uint64_t before = report_.before.index.peak_bytes();
    const uint64_t after = report_.after.index.peak_bytes();
    const uint64_t left = report_.live_at_old_peak;
    std::string reason;
    if (after > left && before > left && is_worth_saying(after - left, before)) {
      const TraceIndex& index = report_.after.index;
      reason = fmt::format(
          " The change frees {} where the peak was, but another moment{} is now "
          "the peak.",
          format_size(before - left),
          index.phase_count() < 2
              ? ""
              : fmt::format(", in {},",
                            quote(index.phase_name(index.phase_at(report_.after.peak.event)))));
    } else if (after == before && report_.repacks.empty()) {
      reason = " The change makes no difference to what is live at that moment.";
    }
    add("live_peak", severity_of_move(before, after), "The live peak {}.{}",
        describe_move(before, after), reason);
  }

  void judge_refusal(const RefusalOutlook& refusal) {
    const std::string opening =
        fmt::format("When the refused request of {} comes, {} are live instead of {}.",
                    format_size(refusal.size), format_size(refusal.live_after),
                    format_size(refusal.live_before));
    if (!refusal.limit_bytes) {
      return add("refusal", Severity::info,
                 "{} The trace does not show how much memory the program had; give it as --budget.",
                 opening);
    }
    const std::string limit =
        fmt::format("the {} that the program had{}", format_size(*refusal.limit_bytes),
                    refusal.is_upper_bound ? " at most" : "");
    if (!refusal.newly_served_by.empty()) {
      add("refusal", Severity::good,
          "{} Within {}, it is now served by {}. What the program would need later is unknown.",
          opening, limit, join(refusal.newly_served_by));
    } else if (!refusal.already_served_by.empty()) {
      add("refusal", Severity::info,
          "{} Within {}, it is served by {} with or without the change, so the replay cannot tell "
          "whether the change is enough.",
          opening, limit, join(refusal.already_served_by));
    } else {
      add("refusal", Severity::bad, "{} It still does not fit in {}.", opening, limit);
    }
  }

  void judge_fit(const ResultPair& pair) {
    const auto& [before, after] = pair;
    const std::string subject = where(after.policy, after.device);
    if (after.fits()) {
      if (!before.fits())
        add("fits", Severity::good, "With {}, it now fits. Before, it {}.", subject,
            before.failure ? "did not" : "spilled to another heap");
    } else if (after.failure) {
      add("fits", Severity::bad, "With {}, it {}: {} at event {}. {}", subject,
          before.failure ? "still does not finish" : "no longer finishes",
          to_string(after.status()), after.failed_event, after.failure->message);
    } else {
      add("fits", Severity::warning, "With {}, {} {} to another heap.", subject,
          format_size(after.spilled_bytes),
          before.fallback_requests > 0 ? "still spill" : "now spill");
    }
    if (const uint64_t count = before.validation_count() + after.validation_count(); count > 0) {
      add("validation", Severity::bad, "With {}, the validation layer gave {}.", subject,
          format_counted(count, "message"));
    }
  }

  /// One policy gets a sentence. Several have the table, and a sentence only for a surprise.
  void judge_footprints() {
    const std::vector<ResultPair> pairs = report_.pairs();
    const bool live_falls = report_.after.index.peak_bytes() < report_.before.index.peak_bytes();
    std::vector<std::string> unmoved;
    for (const auto& [before, after] : pairs) {
      if (before.failure || after.failure) continue;
      const uint64_t from = before.figures.peak_reserved_bytes;
      const uint64_t to = after.figures.peak_reserved_bytes;
      if (pairs.size() == 1) {
        add("footprint", severity_of_move(from, to), "With {}, the footprint {}.", after.policy,
            describe_move(from, to));
      } else if (live_falls && to >= from) {
        unmoved.push_back(where(after.policy, after.device));
      }
    }
    if (!unmoved.empty())
      add("footprint", Severity::warning, "The footprint does not fall with {}.", join(unmoved));
  }

  void judge_effect(const Effect& effect) {
    const std::string words = printable(effect.change.words());
    if (effect.to_device_bytes && effect.changed > 0) {
      add("moved", Severity::info, "{} copies {} to the device, and at most {} from it, in {}.",
          words, format_size(*effect.to_device_bytes),
          format_size(effect.to_host_bytes.value_or(0)),
          format_counted(report_.before.index.phase_count(), "phase"));
    }
    if (effect.moved_bytes)
      add("moved", Severity::info, "{} moves at most {}.", words, format_size(*effect.moved_bytes));
    if (effect.changed == 0) add("no_effect", Severity::warning, "{} changes no request.", words);
    add_notes(effect, /*conflicts=*/false);
  }

  void add_notes(const Effect& effect, bool conflicts) {
    for (const Effect::Note& note : effect.notes) {
      if ((note.kind == kConflictNote) != conflicts) continue;
      add(note.kind, note.warns ? Severity::warning : Severity::aside, "{}: {}",
          printable(effect.change.words()), note.text);
    }
  }

  const WhatIfReport& report_;
  std::vector<Finding> findings_;
};

}  // namespace

Version::Version(Trace whole)
    : trace(std::make_unique<const Trace>(std::move(whole))), index(*trace) {
  if (const auto event = index.peak_event()) peak = moment_at(index, *event);
}

std::vector<ResultPair> WhatIfReport::pairs() const {
  std::vector<ResultPair> all;
  for (const RunReport& run : runs) {
    for (size_t policy = 0; policy < run.traces.front().results.size(); ++policy)
      all.push_back({run.traces.front().results[policy], run.traces.back().results[policy]});
  }
  return all;
}

std::string WhatIfReport::changes() const {
  std::vector<std::string> words;
  words.reserve(effects.size());
  for (const Effect& effect : effects) words.push_back(effect.change.words());
  return join(words, " ");
}

std::vector<Finding> verdict(const WhatIfReport& report) { return WhatIfJudge(report).judge(); }

std::vector<Caveat> what_if_caveats(const WhatIfReport& report) {
  std::vector<const Result*> results;
  for (const ResultPair& pair : report.pairs()) results.push_back(&pair.before);
  std::vector<Caveat> caveats = gather_caveats(results);
  // The verdict says what spills, on both sides.
  std::erase_if(caveats, [](const Caveat& caveat) { return caveat.kind == caveat_kind::kSpill; });
  return caveats;
}

}  // namespace vkpool
