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

  /// A return whose request is not among them is left out of the trace.
  std::vector<Step> steps;
  /// Nothing for the ideal device.
  std::optional<DeviceInfo> device;
  std::optional<uint64_t> budget;

  std::string trace_json() const;
};

/// The same for the same seed, on every machine.
TestCase make_test_case(uint64_t seed);

struct TestOutcome {
  /// What the policy does wrong; empty if nothing.
  std::string fault;
  uint64_t placed = 0;
  /// Why it stopped before the end, if it did.
  std::string refusal;
};

TestOutcome run_test_case(const TestCase& test, const PolicyFactory& policy);

}  // namespace vkpool
