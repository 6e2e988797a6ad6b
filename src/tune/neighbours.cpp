#include "tune/neighbours.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>

#include "core/units.h"

namespace vkpool {
namespace {

std::optional<double> number_in(const std::string& value) try {
  const bool is_ratio = value.ends_with('%') || (value.find('.') != std::string::npos &&
                                                 value.back() >= '0' && value.back() <= '9');
  return is_ratio ? std::stod(value) : static_cast<double>(parse_size(value));
} catch (const std::exception&) {
  return std::nullopt;
}

/// Maps each value to the next larger value.
absl::flat_hash_map<std::string, std::string> steps_of(const Space::Axis& axis) {
  std::vector<std::pair<double, std::string>> numbers;
  for (const std::string& value : axis.values) {
    if (const auto number = number_in(value)) numbers.emplace_back(*number, value);
  }
  std::ranges::sort(numbers);
  absl::flat_hash_map<std::string, std::string> steps;
  for (size_t next = 1; next < numbers.size(); ++next) {
    if (numbers[next].first <= 2 * numbers[next - 1].first)
      steps[numbers[next - 1].second] = numbers[next].second;
  }
  return steps;
}

}  // namespace

std::vector<std::vector<size_t>> find_neighbours(const Space& space) {
  const std::vector<std::string> policies = space.policies();
  absl::flat_hash_map<std::string, size_t> by_text;
  for (size_t policy = 1; policy < policies.size(); ++policy) by_text[policies[policy]] = policy;

  std::vector<std::vector<size_t>> neighbours(policies.size());
  for (const Space::Axis& axis : space.axes) {
    const auto steps = steps_of(axis);
    for (size_t policy = 1; policy < policies.size(); ++policy) {
      std::string text = policies[policy];
      size_t begin = text.rfind(',' + axis.option + '=');
      if (begin == std::string::npos) begin = text.find(':' + axis.option + '=');
      if (begin == std::string::npos) continue;
      begin += axis.option.size() + 2;
      const size_t length = text.find(',', begin) - begin;
      const auto step = steps.find(text.substr(begin, length));
      if (step == steps.end()) continue;
      const auto other = by_text.find(text.replace(begin, length, step->second));
      if (other == by_text.end()) continue;
      neighbours[policy].push_back(other->second);
      neighbours[other->second].push_back(policy);
    }
  }
  return neighbours;
}

}  // namespace vkpool
