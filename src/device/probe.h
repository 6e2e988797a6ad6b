#pragma once

#include <string>
#include <vector>

#include "vkpool/device.h"

namespace vkpool {

struct Probe {
  /// "storage buffer", "sampled image".
  std::string usage;
  /// The bytes that were asked for.
  uint64_t bytes = 0;
  Requirements requirements;
};

/// What a device really demands of one awkwardly sized resource of each usage. Drivers ask for
/// more than their published limits suggest. Usages that it does not support are left out.
std::vector<Probe> probe_requirements(Device& device);

}  // namespace vkpool
