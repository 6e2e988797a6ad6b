#pragma once

#include "core/json_file.h"
#include "core/result.h"
#include "vkpool/device.h"

// The way back from a report's JSON. These throw an InputError or a Json::exception.

namespace vkpool {

/// With the counts behind the steady reuse rate, so that `read_result` loses nothing.
Json to_whole_json(const Result& result);
Result read_result(const Json& json);
DeviceInfo read_device(const Json& json);

}  // namespace vkpool
