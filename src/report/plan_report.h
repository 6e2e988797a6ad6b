#pragma once

#include <string>
#include <string_view>

#include "render/document.h"
#include "verdict/plan.h"

// The output of `vkpool plan`.

namespace vkpool {

Document plan_document(const PlanReport& report, Medium medium);
/// Writes the "vkpool-plan" format.
std::string plan_json(const PlanReport& report);
/// minimalloc's CSV, with offsets.
std::string plan_csv(const PlanReport& report);
/// Writes a C and C++ header whose names start with `name`, made into an identifier.
std::string plan_header(const PlanReport& report, std::string_view name);

}  // namespace vkpool
