#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"
#include "vkpool/plugin.h"
#include "vkpool/policy.h"

namespace vkpool {

struct PluginSettings {
  /// This is empty if the settings give no path.
  std::string path;
  std::vector<std::string> others;
};

PluginSettings split_plugin_settings(std::string_view settings);

/// A user's policy behind the C ABI. Its library stays loaded for the life of the process.
class Plugin {
 public:
  /// `settings` is "path=FILE,key=value". Throws an InputError, as does `configure`.
  explicit Plugin(std::string_view settings);
  /// For a policy that is linked into the program. `settings` is "key=value".
  Plugin(const vkpool_policy_v1& table, std::string_view settings);

  const char* name() const { return table_->name != nullptr ? table_->name : ""; }
  const std::vector<OptionSpec>& options() const { return options_; }
  PolicyFactory configure() const;

 private:
  void load();
  void check_table() const;
  void read_options();
  /// Returns the option string that the plugin's `create` receives.
  std::string plain_settings() const;

  std::string path_;
  std::string settings_;
  const vkpool_policy_v1* table_ = nullptr;
  std::vector<OptionSpec> options_;
};

}  // namespace vkpool
