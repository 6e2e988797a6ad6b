#include "verdict/suggestions.h"

#include <fmt/format.h>

#include <array>

#include "advice/caveats.h"
#include "core/text.h"
#include "core/units.h"
#include "what_if/family.h"

namespace vkpool {
namespace {

/// Returns text such as "the 'aten::mm' tensors of 'lm_head' from train.py:41".
std::string describe_family(const Trace& trace, const Family& family, const char* noun = nullptr) {
  if (!family.role.empty()) return "the " + family.role;
  if (noun == nullptr) noun = has_tensors(trace) ? "tensors" : "requests";
  if (family.bytes) return fmt::format("the untagged {} of {}", noun, format_size(*family.bytes));
  if (family.tag == kNoTag) return fmt::format("the untagged {}", noun);
  return fmt::format("the {}{}{}{}{}", family.tag.empty() ? "" : quote(family.tag) + " ", noun,
                     family.shape.empty() ? "" : fmt::format(" ({})", family.shape),
                     family.module.empty() ? "" : " of " + quote(family.module),
                     family.line.empty() ? "" : " from " + printable(family.line));
}

std::string describe_targets(const Suggestion& suggestion) {
  return fmt::format("the {} equal targets {}", suggestion.change.subjects.size(),
                     printable(join(suggestion.change.subjects)));
}

std::string describe_edit(const Trace& trace, const Suggestion& suggestion) {
  const std::string family = describe_family(trace, suggestion.family);
  const Effect& effect = suggestion.effect;
  switch (suggestion.waste) {
    case Waste::held_after_use:
      if (suggestion.family.role == kUnusedGraphRole)
        return "Keep no autograd graph for the forward passes that no backward pass follows";
      return fmt::format("Free {} after their last use{}", family,
                         suggestion.line_of_last_use.empty()
                             ? ""
                             : ", which is at " + printable(suggestion.line_of_last_use));
    case Waste::kept_staging:
      return fmt::format("Free {} after the uploads",
                         describe_family(trace, suggestion.family, "buffers"));
    case Waste::made_early: return fmt::format("Make {} just before their first use", family);
    case Waste::old_and_new: return fmt::format("Write {} over their old copies", family);
    case Waste::growing_cache:
      return fmt::format("Let the growing cache grow once, to its final size, instead of {} for {}",
                         format_counted(divide_up(effect.changed, effect.buffers), "time"),
                         effect.buffers == 1 ? family
                                             : fmt::format("each of {} of {}",
                                                           format_count(effect.buffers), family));
    case Waste::equal_targets:
      return fmt::format("Let {} share memory", describe_targets(suggestion));
  }
  return "";
}

/// Returns what the program's owner must know to be true, because the trace cannot.
std::string describe_condition(const Trace& trace, const Suggestion& suggestion) {
  switch (suggestion.waste) {
    case Waste::equal_targets:
      return suggestion.is_supported ? "none keeps its contents from one phase to the next"
                                     : "no two are needed at once and none keeps its contents";
    case Waste::old_and_new:
      return suggestion.is_supported ? ""
                                     : "no part of an old copy is needed once it is written over";
    case Waste::kept_staging:
      if (!suggestion.is_supported) return "this staging memory is needed only while loading";
      [[fallthrough]];
    case Waste::held_after_use:
      if (suggestion.has_survivors) return "nothing needs them after the trace ends";
      // PyTorch waits for its streams itself.
      return trace.runtime() == Runtime::pytorch ? "" : "the device has finished with them by then";
    case Waste::growing_cache:
      return suggestion.is_supported ? "" : "each is filled from the one before";
    case Waste::made_early: break;
  }
  return "";
}

std::string describe_gain(const Suggestion& suggestion) {
  const std::string amount =
      fmt::format("{} ({})", format_size(suggestion.saving()),
                  format_percent(fraction(suggestion.saving(), suggestion.whole())));
  if (suggestion.rests_on_policy())
    return fmt::format("{} of the footprint with {}", amount,
                       suggestion.with_policy.value().policy);
  return amount + " of the live peak";
}

/// Says where the other figure, or the peak that comes next, takes away from the gain.
std::string describe_limits(const Suggestion& suggestion) {
  std::string text;
  const auto& policy = suggestion.with_policy;
  if (suggestion.rests_on_policy()) {
    const auto [lower, higher] = std::minmax(suggestion.peak_before, suggestion.peak_after);
    if (!is_worth_saying(higher - lower, suggestion.peak_before)) return "";
    return fmt::format(" The live peak {} to {}.", suggestion.live_saving() > 0 ? "falls" : "rises",
                       format_size(suggestion.peak_after));
  }
  if (is_worth_saying(suggestion.freed_at_peak - suggestion.live_saving(),
                      suggestion.peak_before)) {
    text = fmt::format(" It frees {}, but another moment then becomes the peak.",
                       format_size(suggestion.freed_at_peak));
  }
  if (policy && policy->footprint_after == policy->footprint_before) {
    text += fmt::format(" With {}, the footprint stays the same.", policy->policy);
  } else if (policy) {
    text +=
        fmt::format(" With {}, the footprint {} from {} to {}.", policy->policy,
                    policy->bytes() > 0 ? "falls" : "rises", format_size(policy->footprint_before),
                    format_size(policy->footprint_after));
  }
  return text;
}

std::string_view torch_hint(const Suggestion& suggestion) {
  if (suggestion.family.role == kGradientsRole)
    return " Call optimizer.zero_grad(set_to_none=True) right after optimizer.step().";
  if (suggestion.family.role == kUnusedGraphRole)
    return " Run them under torch.no_grad(), and `del` their outputs after their last use.";
  switch (suggestion.waste) {
    case Waste::held_after_use:
      return " Use `del` on every name, list or output that holds them, a view of them, or a loss "
             "that carries their graph.";
    case Waste::old_and_new: return " Use an in-place operator or `out=`.";
    case Waste::growing_cache:
      return suggestion.family.tag == kConcatenationTag
                 ? " Write into slices of one tensor instead of calling torch.cat."
                 : " Write into slices of one tensor.";
    default: return "";
  }
}

}  // namespace

std::string_view to_string(Waste waste) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"held_after_use", "kept_staging", "made_early",
                                       "old_and_new", "growing_cache", "equal_targets"});
  return kNames.at(static_cast<size_t>(waste));
}

std::string describe_suggestion(const ProfileReport& report, const Suggestion& suggestion,
                                bool brief) {
  const Trace& trace = report.index.trace();
  const std::string condition = describe_condition(trace, suggestion);
  std::string text = fmt::format("{}{}. That {} {}.{}", describe_edit(trace, suggestion),
                                 condition.empty() ? "" : ", if " + condition,
                                 suggestion.is_supported ? "saves" : "would save",
                                 describe_gain(suggestion), describe_limits(suggestion));
  for (const Effect::Note& note : suggestion.effect.notes) {
    if (note.kind == kFromTheStartNote) text += ' ' + note.text;
  }
  if (!brief && trace.runtime() == Runtime::pytorch) text += torch_hint(suggestion);
  return text;
}

std::string command_for(const ProfileReport& report, const Suggestion& suggestion) {
  return fmt::format("{} {}{}", report.what_if_command, suggestion.change.words(),
                     suggestion.with_policy ? report.what_if_policy_words : "");
}

std::string describe_all_suggestions(const ProfileReport& report) {
  const uint64_t peak = report.index.peak_bytes();
  const uint64_t saving = peak - report.suggestions.peak_after_all.value();
  return fmt::format("Savings do not simply add up. Together these save {} ({}) of the live peak.",
                     format_size(saving), format_percent(fraction(saving, peak)));
}

std::string command_for_all(const ProfileReport& report) {
  std::string command = report.what_if_command;
  for (const Suggestion& suggestion : report.suggestions.supported)
    command += ' ' + suggestion.change.words();
  return command;
}

std::string describe_missing_evidence(const ProfileReport& report) {
  const Trace& trace = report.index.trace();
  if (has_caveat(trace.caveats, caveat_kind::kUnseenUses))
    return "The trace lacks some uses, so it cannot show what is held longer than it is needed.";
  if (!trace.uses.empty()) return "";
  return fmt::format(
      "The trace has no `use` events, so it cannot show what is held longer than it is needed. {}",
      trace.runtime() == Runtime::pytorch ? "vkpool.torch.Recorder writes them."
                                          : "docs/what-if.md says how to write them.");
}

}  // namespace vkpool
