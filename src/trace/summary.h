#pragma once

#include <string>

#include "trace/trace.h"

namespace vkpool {

/// "92 requests in 26 phases, live peak 10.8 MB; not counted: 31 that alias another's bytes".
std::string describe_contents(const Trace& trace);

}  // namespace vkpool
