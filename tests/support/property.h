#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <sstream>

namespace vkpool::test {

/// Runs a RapidCheck property from a fixed seed, and reports the shrunk counterexample.
template <typename Property>
void check_property(int runs, Property property) {
  rc::detail::TestParams params;
  params.seed = 20240607;
  params.maxSuccess = runs;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), message.str());
}

/// Evenly from `low` to `high`, both included, at any test size.
inline uint64_t draw(uint64_t low, uint64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(low, high + 1));
}

}  // namespace vkpool::test
