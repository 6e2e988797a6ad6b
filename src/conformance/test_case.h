#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "vkpool/policy.h"

namespace vkpool {

/// A small trace on a simulated device, made up to find a policy's faults.
struct TestCase {
  struct Step {
    enum class Kind : uint8_t { alloc, give_back, clear };

    Kind kind = Kind::alloc;
    uint32_t id = 0;
    uint64_t size = 0;
    uint64_t alignment = 1;
    bool image = false;
    bool separate = false;
    bool host_memory = false;
    uint32_t stream = 0;
  };

  /// A return whose request is not among the steps is left out of the trace.
  std::vector<Step> steps;
  /// std::nullopt selects the ideal device.
  std::optional<DeviceInfo> device;
  std::optional<uint64_t> budget;

  std::string trace_json() const;
};

/// The same seed makes the same test case on every machine.
TestCase make_test_case(uint64_t seed);

struct TestOutcome {
  /// Describes the policy's fault. It is empty if there was none.
  std::string fault;
  uint64_t placed = 0;
  /// Says why the replay stopped early. It is empty if the replay finished.
  std::string refusal;
};

TestOutcome run_test_case(const TestCase& test, const PolicyFactory& policy);

}  // namespace vkpool
