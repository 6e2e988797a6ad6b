#include "verdict/next_step.h"

#include <fmt/core.h>

#include <algorithm>

#include "advice/caveats.h"
#include "core/options.h"
#include "core/text.h"
#include "policy/registry.h"
#include "verdict/torch_advice.h"
#include "verdict/wording.h"

namespace vkpool {
namespace {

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

std::string torch_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison,
                       const std::optional<TorchAdvice>& advice) {
  const PolicySummary& chosen = *comparison.recommended();
  const bool is_torchs = family_of(chosen.policy) == kTorchModel;
  if (is_torchs && !split_name(chosen.policy).settings.empty()) {
    const auto& check = traces.front()->results.front().model_check;
    const std::string conf =
        environment_for(chosen.policy, check ? check->conf : "").value().value.value_or("");
    return conf.empty() ? "unset PYTORCH_ALLOC_CONF and PYTORCH_CUDA_ALLOC_CONF"
                        : "set " + describe_conf(conf);
  }
  const std::string limit =
      is_torchs || comparison.keeps_yours()
          ? ""
          : fmt::format("PyTorch cannot run {}, so this shows what is possible; ", chosen.policy);
  const std::string tune = fmt::format("`vkpool tune {} -p {}`", files_of(traces), kTorchModel);
  if (!advice) return fmt::format("{}{} looks for a better PYTORCH_ALLOC_CONF", limit, tune);
  if (advice->kind == TorchAdvice::Kind::withheld) return limit + profile_step(traces);
  if (advice->names_a_setting())
    return fmt::format("{}try the setting above, or more of them with {}", limit, tune);
  return fmt::format("{}to need less memory, ask for less. {}", limit, profile_step(traces));
}

std::string step_for(const std::vector<const TraceRun*>& traces, const Comparison& comparison,
                     const std::optional<TorchAdvice>& torch) {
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
  if (all_run_on(Runtime::pytorch)) return torch_step(traces, comparison, torch);
  if (comparison.keeps_yours()) return "to need less memory, ask for less. " + profile_step(traces);
  if (all_run_on(Runtime::rmm)) {
    return fmt::format("RMM cannot run {}, so this shows what is possible. {}", chosen.policy,
                       profile_step(traces));
  }
  const std::string library =
      fmt::format("vkpool's library runs it in a Vulkan program: give vkpool::Pool{} the policy {}",
                  chosen.uses_sparse ? "::create_sparse" : "", quote(chosen.policy));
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

std::string next_step(const std::vector<const TraceRun*>& traces, const Comparison& comparison,
                      const std::optional<TorchAdvice>& torch) {
  return fmt::format("Next step: {}.", step_for(traces, comparison, torch));
}

}  // namespace vkpool
