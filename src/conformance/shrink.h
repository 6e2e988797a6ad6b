#pragma once

#include <functional>

#include "conformance/test_case.h"

namespace vkpool {

/// A trial as small and plain as can be found that still `fails`.
TestCase shrink(TestCase test, const std::function<bool(const TestCase&)>& fails);

}  // namespace vkpool
