#pragma once

#include <string>
#include <vector>

#include "core/json_file.h"
#include "sim/requirements.h"

namespace vkpool {

/// A device, written down so that it can be simulated. docs/devices.md has the format.
struct DeviceProfile {
  DeviceInfo info;
  RequirementRules rules;
  /// What the file left out that matters.
  std::vector<std::string> warnings;
};

const std::vector<DeviceProfile>& built_in_profiles();

/// A built-in one by its name, or a file of ours or from `vulkaninfo --json`. Throws an InputError.
DeviceProfile find_profile(const std::string& name_or_path);
DeviceProfile read_profile(const Json& json);

/// The contents of a file.
std::string profile_text(const DeviceProfile& profile);

}  // namespace vkpool
