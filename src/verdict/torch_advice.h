#pragma once

#include <optional>
#include <string>

#include "advice/torch_settings.h"

namespace vkpool {

/// "PYTORCH_ALLOC_CONF=... (PYTORCH_CUDA_ALLOC_CONF in older releases)".
std::string describe_conf(const std::string& conf);
std::string describe_advice(const TorchAdvice& advice);
/// Says that the model matches a snapshot's peak. Where it does not, a caveat says so instead.
std::optional<std::string> describe_match(const std::optional<ModelCheck>& check);

}  // namespace vkpool
