#include "analysis/page/pack.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include <new>
#include <numeric>

namespace vkpool {

Json plain_column(Numbers numbers) {
  int64_t unit = 0;
  for (auto number = numbers.begin(); number != numbers.end() && unit != 1; ++number)
    unit = std::gcd(unit, *number);
  if (unit > 1) {
    for (int64_t& number : numbers) number /= unit;
  }
  return {{"unit", unit}, {"values", numbers}};
}

Json step_column(Numbers numbers) {
  std::adjacent_difference(numbers.begin(), numbers.end(), numbers.begin());
  Json column = plain_column(std::move(numbers));
  column["isSteps"] = true;
  return column;
}

std::string pack(const Json& json) {
  // Higher levels take several times as long on digits, and gain little.
  constexpr int kLevel = 4;
  const std::string text = json.dump();
  // zlib counts in 32 bits on Windows, and no browser would open so much.
  if (text.size() > INT32_MAX) throw std::bad_alloc();
  const auto length = static_cast<uLong>(text.size());
  uLongf size = compressBound(length);
  std::string deflated(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), length, kLevel) != Z_OK)
    throw std::bad_alloc();
  deflated.resize(size);
  return absl::Base64Escape(deflated);
}

}  // namespace vkpool
