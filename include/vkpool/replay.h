#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vkpool/figures.h"
#include "vkpool/policy.h"
#include "vkpool/status.h"

// The engine behind `vkpool replay`. Nothing here throws, prints or exits.

namespace vkpool {

/// Each means what the command line's option of that name does.
struct ReplaySettings {
  std::string device = "sim";
  std::optional<uint64_t> budget{};
  uint64_t warmup = 2;
  bool check = true;
  bool verify = false;
};

struct Replayed {
  /// After a failure, they cover the events before it.
  Figures figures;
  /// Why the policy did not finish, if it did not.
  std::optional<Failure> failure;
  uint32_t failed_event = 0;
  std::string device;
};

struct Trace;

/// Copies share the trace, and any number of threads may replay it.
class LoadedTrace {
 public:
  /// Takes any file that the command line does.
  static Outcome<LoadedTrace> load(const std::string& path, bool lenient = false);

  const std::string& name() const;
  const std::vector<std::string>& warnings() const;

  /// `policy` is as `-p` takes it.
  Outcome<Replayed> replay(const std::string& policy, const ReplaySettings& settings = {}) const;
  Outcome<Replayed> replay(const PolicyFactory& policy, const ReplaySettings& settings = {}) const;

 private:
  explicit LoadedTrace(std::shared_ptr<const Trace> trace) : trace_(std::move(trace)) {}

  std::shared_ptr<const Trace> trace_;
};

}  // namespace vkpool
