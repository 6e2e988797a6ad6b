#include "backend/named_policy.h"

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "engine/recorded.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "policy/torch/model.h"

namespace vkpool {

PolicyFactory NamedPolicy::factory_for(const Trace& trace) const {
  return trace.torch && is_torch_model(name) ? torch_model_for(name, *trace.torch) : factory;
}

NamedPolicy parse_named_policy(const std::string& text) {
  const auto [name, settings] = split_name(text);
  if (to_lower(trim(text)) == kRecordedPolicy) return {text};
  if (to_lower(name) != kPlannedPolicy) return {text, parse_policy(text)};
  try {
    const Options options(kPlannedOptions, settings);
    return {text, {.handles_granularity = true}, planned_layout(options.size("steps"))};
  } catch (const InputError& error) {
    fail("policy {}: {}", kPlannedPolicy, error.what());
  }
}

}  // namespace vkpool
