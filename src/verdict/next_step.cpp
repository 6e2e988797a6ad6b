#include "verdict/next_step.h"

#include <fmt/format.h>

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
  return traces.size() == 1 ? traces.front()->words() : "TRACES";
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
        refused->words());
  }
  if (all_run_on(Runtime::pytorch)) return torch_step(traces, comparison, torch);
  if (all_run_on(Runtime::onnx_model)) {
    return fmt::format(
        "a model's lifetimes are known ahead, so it needs no allocator. `vkpool plan {}` lays its "
        "tensors out in one arena",
        traces.size() == 1 ? files_of(traces) : "MODEL");
  }
  if (comparison.keeps_yours()) return "to need less memory, ask for less. " + profile_step(traces);
  if (all_run_on(Runtime::rmm)) {
    return fmt::format("RMM cannot run {}, so this shows what is possible. {}", chosen.policy,
                       profile_step(traces));
  }
  const bool all_on_the_drop_in = all_run_on(Runtime::vma_drop_in);
  if (family_of(chosen.policy) == "vma") {
    return all_on_the_drop_in
               ? "that is VMA itself, so link it in place of libvkpool_vma"
               : fmt::format(
                     "that is VMA itself, and `vkpool tune {} -p vma` tries its block sizes",
                     files_of(traces));
  }
  std::string library = fmt::format(
      "vkpool's library runs it in a Vulkan program: give {} the policy {}",
      chosen.uses_sparse ? "vkpool::Pool::create_sparse" : "vkpool_create or vkpool::Pool",
      quote(chosen.policy));
  // The drop-in cannot stitch a buffer that the program has described.
  const PolicySummary* plain = comparison.recommended_without_sparse();
  if (plain == nullptr || (comparison.yours && plain == &*comparison.yours) ||
      family_of(plain->policy) == "vma")
    return library;
  const std::string run = "run it with VKPOOL_POLICY=" + shell_word(plain->policy);
  if (all_on_the_drop_in)
    return run + (chosen.uses_sparse
                      ? fmt::format(", because libvkpool_vma cannot run {}", chosen.policy)
                      : "");
  return fmt::format(
      "{}. If your program uses VMA, keep its source and vk_mem_alloc.h, remove the definition of "
      "VMA_IMPLEMENTATION, link -lvkpool_vma (vkpool::vma in CMake), and {}",
      library, run);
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
