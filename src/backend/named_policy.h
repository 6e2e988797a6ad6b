#pragma once

#include <string>

#include "engine/layout.h"
#include "trace/trace.h"
#include "vkpool/policy.h"

namespace vkpool {

/// A policy as the user typed it.
struct NamedPolicy {
  std::string name;
  /// The factory is empty for `recorded` and `planned`.
  PolicyFactory factory;
  /// This is set only for `planned`.
  MakeLayout layout;

  /// On a snapshot, the model of PyTorch starts from its state. The result serves one replay.
  PolicyFactory factory_for(const Trace& trace) const;
  bool is_recorded() const { return !factory.create && !layout; }
};

/// Throws an InputError.
NamedPolicy parse_named_policy(const std::string& text);

}  // namespace vkpool
