#pragma once

#include <string>

#include "render/document.h"
#include "verdict/profile.h"

// The output of `vkpool profile`.

namespace vkpool {

Document profile_document(const ProfileReport& report, Medium medium);
/// Writes the "vkpool-profile" format.
std::string profile_json(const ProfileReport& report);
/// One row for each phase.
std::string profile_csv(const ProfileReport& report);

}  // namespace vkpool
