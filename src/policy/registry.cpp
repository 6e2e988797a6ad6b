#include "policy/registry.h"

#include <algorithm>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "policy/plugin.h"

namespace vkpool {

const std::vector<PolicyInfo>& all_policies() {
#define VKPOOL_LIST_POLICY(name) name##_policy(),
  static const std::vector<PolicyInfo> policies{VKPOOL_POLICIES(VKPOOL_LIST_POLICY)};
#undef VKPOOL_LIST_POLICY
  return policies;
}

std::vector<PolicyInfo> available_policies() {
  std::vector<PolicyInfo> policies = all_policies();
  std::erase_if(policies, [](const PolicyInfo& policy) { return !policy.unavailable.empty(); });
  return policies;
}

std::optional<std::string_view> plugin_settings(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  if (to_lower(trim(text.substr(0, colon))) != "plugin") return std::nullopt;
  return text.substr(std::min(colon + 1, text.size()));
}

PolicyFactory parse_policy(std::string_view text) {
  if (const auto settings = plugin_settings(text)) return Plugin(*settings).configure();
  const size_t colon = text.find(':');
  const std::string_view typed = trim(text.substr(0, colon));
  std::string name = to_lower(typed);
  std::ranges::replace(name, '_', '-');

  const std::string_view settings = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const auto& policies = all_policies();
  const auto policy = std::ranges::find(policies, name, &PolicyInfo::name);
  if (policy == policies.end()) {
    if (name.find_first_of("./") != std::string::npos && name.find('=') == std::string::npos)
      fail("{} is not a policy; to load a file, write plugin:path={}", quote(text),
           printable(text));
    if (name.find_first_of(",= ") != std::string::npos) {
      fail(
          "{} is not a policy: repeat -p for each policy, and put options after a colon, as in "
          "-p bump:chunk=16MB -p direct",
          quote(text));
    }
    throw InputError(unknown_name("policy", typed, names_of(policies)));
  }
  try {
    if (!policy->unavailable.empty()) throw InputError(std::string(policy->unavailable));
    return policy->configure(Options(policy->options, settings));
  } catch (const InputError& error) {
    fail("policy {}: {}", name, error.what());
  }
}

}  // namespace vkpool
