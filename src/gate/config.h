#pragma once

#include <string>
#include <vector>

#include "gate/limits.h"

namespace vkpool {

/// A file of limits. docs/gate.md has the format.
struct LimitsFile {
  struct Override {
    /// `trace` and `policy` are wildcard patterns.
    std::string trace = "*";
    std::string policy = "*";
    Limits limits;

    bool applies_to(const std::string& trace_name, const std::string& policy_name) const;
  };

  std::string path;
  Limits everywhere;
  std::vector<Override> overrides;

  /// Later overrides win over earlier ones, and `flags` over all.
  Limits limits_for(const std::string& trace, const std::string& policy, const Limits& flags) const;
};

/// Throws an InputError.
LimitsFile read_limits_file(const std::string& path);

}  // namespace vkpool
