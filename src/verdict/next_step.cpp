#include "verdict/next_step.h"

#include <fmt/core.h>

#include <algorithm>

#include "advice/caveats.h"
#include "core/options.h"
#include "core/text.h"
#include "policy/registry.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

/// Above this overhead, much of a footprint is due to the allocator and not the program.
constexpr double kRoomyOverhead = 1.25;

std::string family_of(const std::string& policy) {
  return replace_all(to_lower(split_name(policy).name), "_", "-");
}

/// Returns the traces as a command line would name them.
std::string files_of(const std::vector<const TraceRun*>& traces) {
  return traces.size() == 1 ? shell_word(traces.front()->path) : "TRACES";
}

std::string profile_step(const std::vector<const TraceRun*>& traces) {
  return fmt::format("`vkpool profile {}` shows what makes up the peak",
                     traces.size() == 1 ? files_of(traces) : "TRACE");
}

std::string torch_settings_step(const std::vector<const TraceRun*>& traces) {
  return fmt::format(
      "`vkpool tune {} -p {}` looks for a better PYTORCH_CUDA_ALLOC_CONF. Its "
      "expandable_segments:True often helps too, but vkpool does not model it",
      files_of(traces), kTorchModel);
}

std::string torch_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison) {
  const PolicySummary& chosen = *comparison.recommended();
  if (family_of(chosen.policy) == kTorchModel) {
    const std::string settings = environment_for(chosen.policy).value().value.value_or("");
    if (!settings.empty()) return "set PYTORCH_CUDA_ALLOC_CONF=" + shell_word(settings);
    if (comparison.yours) {
      return "that is PyTorch's own allocator with no settings. If you set "
             "PYTORCH_CUDA_ALLOC_CONF, try without it";
    }
    return fmt::format(
        "that is PyTorch's own CUDA allocator, with no settings, so keep it. To need less, {}",
        profile_step(traces));
  }
  const std::string limit =
      fmt::format("PyTorch cannot run {}, so this shows what is possible", chosen.policy);
  const auto model = std::ranges::find(comparison.policies, kTorchModel, &PolicySummary::policy);
  if (comparison.yours || model == comparison.policies.end() || !model->unfinished.empty())
    return fmt::format("{}. {}", limit, torch_settings_step(traces));
  const Candidate& own = model->candidate;
  if (!is_clearly_smaller(chosen.candidate.cost, own.cost) && own.longer.unfinished == 0 &&
      !is_clearly_smaller(chosen.candidate.longer, own.longer)) {
    return fmt::format("{}. Its own CUDA allocator takes {}, so there is little to gain; {}", limit,
                       describe_cost(own.cost), profile_step(traces));
  }
  return fmt::format("{}. Its own CUDA allocator takes {} here, and {}", limit,
                     describe_cost(own.cost), torch_settings_step(traces));
}

std::string step_for(const std::vector<const TraceRun*>& traces, const Comparison& comparison) {
  const PolicySummary& chosen = *comparison.recommended();
  const auto all_run_on = [&](Runtime runtime) {
    return std::ranges::all_of(traces,
                               [&](const TraceRun* trace) { return trace->runtime == runtime; });
  };
  if (const TraceRun* refused = first_refused(traces)) {
    return fmt::format(
        "`vkpool profile {}` says why it ran out, and which policy or setting would "
        "have survived",
        shell_word(refused->path));
  }
  if (comparison.keeps_yours()) {
    if (all_run_on(Runtime::pytorch) && chosen.overhead > kRoomyOverhead)
      return torch_settings_step(traces);
    return "to need less memory, ask for less. " + profile_step(traces);
  }
  if (all_run_on(Runtime::pytorch)) return torch_step(traces, comparison);
  if (all_run_on(Runtime::rmm)) {
    return fmt::format("RMM cannot run {}, so this shows what is possible. {}", chosen.policy,
                       profile_step(traces));
  }
  const std::string library =
      fmt::format("vkpool's library runs it in a Vulkan program: give vkpool::Pool the policy {}",
                  quote(chosen.policy));
  if (family_of(chosen.policy) == "vma") return "that is VMA itself, and " + library;
  return fmt::format(
      "{}. If you use VMA and would rather keep it, `vkpool tune {} -p vma` tries "
      "its block sizes",
      library, files_of(traces));
}

}  // namespace

const TraceRun* first_refused(const std::vector<const TraceRun*>& traces) {
  const auto found = std::ranges::find_if(traces, [](const TraceRun* trace) {
    return has_caveat(trace->results.front().caveats, caveat_kind::kFailedRequest);
  });
  return found == traces.end() ? nullptr : *found;
}

std::string refusal_warning(const TraceRun& trace) {
  return fmt::format(
      "The program ran out of memory on {}. What follows weighs only the requests that it got, and "
      "does not say what would have survived.",
      quote(trace.name));
}

std::string next_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison) {
  return fmt::format("Next step: {}.", step_for(traces, comparison));
}

}  // namespace vkpool
