#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options.h"
#include "device/driver.h"
#include "render/document.h"
#include "vkpool/device.h"

// The output of `vkpool policies` and `vkpool devices`.

namespace vkpool {

struct PolicyListing {
  std::string_view name;
  std::string_view summary;
  std::span<const OptionSpec> options;
  std::string_view unavailable;
  /// True if the policy places each request without knowing later requests.
  bool online = true;
};

Document policies_document(const std::vector<PolicyListing>& policies);
std::string policies_json(const std::vector<PolicyListing>& policies);
std::string policies_csv(const std::vector<PolicyListing>& policies);

Document devices_document(const std::vector<DeviceListing>& devices);
std::string devices_json(const std::vector<DeviceListing>& devices);

}  // namespace vkpool
