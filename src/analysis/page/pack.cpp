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
  uLongf size = compressBound(text.size());
  std::string deflated(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(), kLevel) != Z_OK)
    throw std::bad_alloc();
  deflated.resize(size);
  return absl::Base64Escape(deflated);
}

}  // namespace vkpool
