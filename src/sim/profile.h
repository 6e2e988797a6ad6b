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
  /// Warnings about important fields that the file left out.
  std::vector<std::string> warnings;
};

const std::vector<DeviceProfile>& built_in_profiles();

/// Finds a built-in profile by name, or reads a vkpool or `vulkaninfo --json` file. Throws an
/// InputError.
DeviceProfile find_profile(const std::string& name_or_path);
DeviceProfile read_profile(const Json& json);

/// Returns the contents of a profile file.
std::string profile_text(const DeviceProfile& profile);

}  // namespace vkpool
