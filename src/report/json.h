#pragma once

#include <optional>
#include <string>

#include "analysis/run.h"
#include "core/result.h"
#include "device/device_json.h"
#include "vkpool/device.h"

namespace vkpool {

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Ends in a newline, and is safe to print on a terminal or in a CI log. An `indent` of -1 gives
/// one line.
std::string dump_json(const Json& json, int indent = 2);

Json to_json(const Breakdown& breakdown);
Json to_json(const Result& result);
/// The contract's "vkpool-report".
Json to_json(const RunReport& report);

}  // namespace vkpool
