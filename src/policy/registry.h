#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"
#include "vkpool/policy.h"

namespace vkpool {

/// The environment variable that gives a policy's options to the real allocator that it models.
struct Environment {
  std::string name;
  /// An empty value leaves the variable unset. std::nullopt means that it cannot express the
  /// options.
  std::optional<std::string> value;
  /// What newer releases call the variable, if they have renamed it.
  std::string newer_name;
};

struct PolicyInfo {
  std::string_view name;
  std::string_view summary;
  std::vector<OptionSpec> options;
  PolicyFactory (*configure)(const Options& options) = nullptr;
  /// Says why this build cannot run the policy, and what to do. It is empty if the policy can run.
  std::string_view unavailable;
  Environment (*environment)(const Options& options, std::string_view current) = nullptr;
  /// True if the policy only does what it is for on a device with sparse binding.
  bool needs_sparse_binding = false;
  bool reads_keys = false;
};

/// The policy that stands for a PyTorch program's own allocator.
inline constexpr const char* kTorchModel = "torch-caching";

/// Every policy, in the order that `vkpool policies` shows.
const std::vector<PolicyInfo>& all_policies();

/// Returns the policies that this build can run.
std::vector<PolicyInfo> available_policies();

/// Returns the text after "plugin:", or std::nullopt if `text` does not name a plugin.
std::optional<std::string_view> plugin_settings(std::string_view text);

/// Reads "NAME[:key=value,...]", or "plugin:path=FILE,...". Throws an InputError with a suggestion.
PolicyFactory parse_policy(std::string_view text);

/// Returns false for a plugin, which cannot use it.
bool needs_sparse_binding(std::string_view text);

/// Hold this while running a policy whose instances may share state.
std::mutex& serial_policy_mutex();

/// Returns true if the policy may read `Request::key`.
bool reads_keys(std::string_view text);

/// Returns the options declared by the policy that `text` names.
std::vector<OptionSpec> options_of(std::string_view text);
/// Returns std::nullopt if the modelled allocator reads no variable. It loads no plugin.
/// The settings in the variable's `current` value are kept, unless `text` changes them.
std::optional<Environment> environment_for(std::string_view text, std::string_view current = {});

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
  POLICY(direct)                \
  POLICY(mnn_split)             \
  POLICY(halide_block)          \
  POLICY(ncnn_blob)             \
  POLICY(bfc)                   \
  POLICY(torch_caching)         \
  POLICY(vma)                   \
  POLICY(gpu_allocator)         \
  POLICY(tlsf)                  \
  POLICY(best_fit)              \
  POLICY(buddy)                 \
  POLICY(adaptive)              \
  POLICY(stitch)

#define VKPOOL_DECLARE_POLICY(name) PolicyInfo name##_policy();
VKPOOL_POLICIES(VKPOOL_DECLARE_POLICY)
#undef VKPOOL_DECLARE_POLICY

}  // namespace vkpool
