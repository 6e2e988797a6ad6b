#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "core/result.h"
#include "vkpool/device.h"

namespace vkpool {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Indented, ending in a newline, and safe to print on a terminal or in a CI log.
std::string dump_json(const Json& json);

Json to_json(const Breakdown& breakdown);
Json to_json(const Result& result);
Json to_json(const DeviceInfo& device);

}  // namespace vkpool
