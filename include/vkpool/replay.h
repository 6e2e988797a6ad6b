#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vkpool/figures.h"
#include "vkpool/policy.h"
#include "vkpool/status.h"

// The engine behind `vkpool replay`. No function here throws, prints or exits.

namespace vkpool {

/// Each field means the same as the command-line option of that name.
struct ReplaySettings {
  std::string device = "sim";
  std::optional<uint64_t> budget{};
  uint64_t warmup = 2;
  bool check = true;
  bool verify = false;
};

struct Replayed {
  /// After a failure, the figures cover only the events before it.
  Figures figures;
  /// Says why the policy did not finish. It is std::nullopt if the policy finished.
  std::optional<Failure> failure;
  uint32_t failed_event = 0;
  std::string device;
  BindFigures binds{};
};

struct Trace;

/// Copies share the trace, and any number of threads may replay it.
class VKPOOL_API LoadedTrace {
 public:
  /// Reads a trace in any format that the command line accepts.
  static Outcome<LoadedTrace> load(const std::string& path, bool lenient = false);

  const std::string& name() const;
  const std::vector<std::string>& warnings() const;

  /// `policy` is written as for the command line's `-p`.
  Outcome<Replayed> replay(const std::string& policy, const ReplaySettings& settings = {}) const;
  Outcome<Replayed> replay(const PolicyFactory& policy, const ReplaySettings& settings = {}) const;

 private:
  explicit LoadedTrace(std::shared_ptr<const Trace> trace) : trace_(std::move(trace)) {}

  std::shared_ptr<const Trace> trace_;
};

}  // namespace vkpool
