#include "policy/registry.h"

#include <algorithm>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "policy/plugin.h"
#include "system/environment.h"

namespace vkpool {
namespace {

const PolicyInfo& policy_named_in(std::string_view text) {
  const std::string_view typed = split_name(text).name;
  std::string name = to_lower(typed);
  std::ranges::replace(name, '_', '-');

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
  return *policy;
}

}  // namespace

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
  const auto [name, settings] = split_name(text);
  if (to_lower(name) != "plugin") return std::nullopt;
  return settings;
}

PolicyFactory parse_policy(std::string_view text) {
  if (const auto settings = plugin_settings(text)) return Plugin(*settings).configure();
  const PolicyInfo& policy = policy_named_in(text);
  try {
    if (!policy.unavailable.empty()) throw InputError(std::string(policy.unavailable));
    return policy.configure(Options(policy.options, split_name(text).settings));
  } catch (const InputError& error) {
    fail("policy {}: {}", policy.name, error.what());
  }
}

bool needs_sparse_binding(std::string_view text) {
  return !plugin_settings(text) && policy_named_in(text).needs_sparse_binding;
}

std::mutex& serial_policy_mutex() {
  static std::mutex mutex;
  return mutex;
}

bool reads_keys(std::string_view text) {
  return plugin_settings(text) || policy_named_in(text).reads_keys;
}

std::vector<OptionSpec> options_of(std::string_view text) {
  const auto settings = plugin_settings(text);
  return settings ? Plugin(*settings).options() : policy_named_in(text).options;
}

std::optional<Environment> environment_for(std::string_view text, std::string_view current) {
  if (plugin_settings(text)) return std::nullopt;
  const PolicyInfo& policy = policy_named_in(text);
  if (policy.environment == nullptr) return std::nullopt;
  return policy.environment(Options(policy.options, split_name(text).settings), current);
}

}  // namespace vkpool
