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
  std::vector<std::string> warnings;
  /// A sentence on what the file left out, and what was assumed instead. It may be empty.
  std::string assumptions;
};

const std::vector<DeviceProfile>& built_in_profiles();

/// Finds a built-in profile by name, or reads a file, which may be compressed. Throws an
/// InputError.
DeviceProfile find_profile(const std::string& name_or_path);
DeviceProfile read_profile(const Json& json);

/// Returns the contents of a profile file.
std::string profile_text(const DeviceProfile& profile);

}  // namespace vkpool
