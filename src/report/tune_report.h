#pragma once

#include <string>

#include "render/document.h"
#include "verdict/tune_advice.h"

// The output of `vkpool tune`.

namespace vkpool {

Document tune_document(const RunReport& report, const Tuning& tuning, Medium medium);
/// Writes the "vkpool-report" format, with a section "tune".
std::string tune_json(const RunReport& report, const Tuning& tuning);

}  // namespace vkpool
