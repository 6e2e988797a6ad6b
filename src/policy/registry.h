#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"
#include "vkpool/policy.h"

namespace vkpool {

struct PolicyInfo {
  std::string_view name;
  std::string_view summary;
  std::vector<OptionSpec> options;
  PolicyFactory (*configure)(const Options& options) = nullptr;
};

/// Every policy, in the order that `vkpool policies` shows.
const std::vector<PolicyInfo>& all_policies();

/// Reads "NAME[:key=value,...]". Throws an InputError with a suggestion.
PolicyFactory parse_policy(std::string_view text);

/// A factory of `Pool(Backing&, const Options&)`.
template <typename Pool>
PolicyFactory factory_of(const Options& options) {
  return {[options](Backing& backing) { return std::make_unique<Pool>(backing, options); }};
}

// Each policy's file defines NAME_policy(), and has one line here.
#define VKPOOL_POLICIES(POLICY) \
  POLICY(shape_pool)            \
  POLICY(size_multimap)         \
  POLICY(bump)                  \
  POLICY(direct)

#define VKPOOL_DECLARE_POLICY(name) PolicyInfo name##_policy();
VKPOOL_POLICIES(VKPOOL_DECLARE_POLICY)
#undef VKPOOL_DECLARE_POLICY

}  // namespace vkpool
