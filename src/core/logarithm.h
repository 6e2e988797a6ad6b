#pragma once

// C libraries differ in the last digit of these, which a geometric mean would carry into a report.
// These use only arithmetic that IEEE 754 defines exactly.

namespace vkpool {

/// `value` is finite and not negative.
double portable_log(double value);
double portable_exp(double power);

}  // namespace vkpool
