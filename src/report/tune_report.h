#pragma once

#include <string>

#include "report/document.h"
#include "tune/tuning.h"

// The output of `vkpool tune`.

namespace vkpool {

/// Only the options that were varied, or "the defaults" for the start.
std::string setting_name(const Space& space, size_t policy);
/// What to do and why. The first item is the advice itself.
List tune_advice(const RunReport& report, const Tuning& tuning);
Document tune_document(const RunReport& report, const Tuning& tuning, Medium medium);
/// The contract's "vkpool-report", with a section "tune".
std::string tune_json(const RunReport& report, const Tuning& tuning);
std::string tune_page(const RunReport& report, const Tuning& tuning);

}  // namespace vkpool
