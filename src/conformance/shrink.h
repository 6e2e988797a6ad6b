#pragma once

#include <functional>

#include "conformance/test_case.h"

namespace vkpool {

/// Returns the smallest and plainest test case found for which `fails` is still true.
TestCase shrink(TestCase test, const std::function<bool(const TestCase&)>& fails);

}  // namespace vkpool
