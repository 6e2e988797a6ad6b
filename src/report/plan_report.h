#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plan/plan.h"
#include "report/document.h"
#include "trace/trace.h"

// The output of `vkpool plan`.

namespace vkpool {

struct PlanReport {
  enum class Verdict : uint8_t { ok, fits, impossible, not_found, too_large, illegal };

  struct Greedy {
    uint64_t size = 0;
    double seconds = 0;
  };

  std::string name;
  Plan plan;
  /// Null for a file of lifetimes. Otherwise its requests are the plan's buffers.
  const Trace* trace = nullptr;
  DeviceInfo device;
  std::optional<std::string> phase;
  /// Live when the phase starts, and so not in its plan.
  uint64_t earlier_bytes = 0;
  std::optional<uint64_t> capacity;
  /// The plan is someone else's.
  bool only_checked = false;
  std::optional<std::string> fault;
  /// "time_limit", "steps" or "interrupt"; empty if the search ended by itself.
  std::string stopped_by;
  double seconds = 0;
  std::optional<Greedy> greedy;

  Verdict verdict() const;
  bool passed() const { return verdict() == Verdict::ok || verdict() == Verdict::fits; }
  /// The verdict in words.
  std::string message() const;
};

Document plan_document(const PlanReport& report, Medium medium);
/// The contract's "vkpool-plan".
std::string plan_json(const PlanReport& report);
/// minimalloc's CSV, with offsets.
std::string plan_csv(const PlanReport& report);
/// For C and C++. Its names start with `name`, made into an identifier.
std::string plan_header(const PlanReport& report, std::string_view name);

}  // namespace vkpool
