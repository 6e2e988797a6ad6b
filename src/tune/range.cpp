#include "tune/range.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr uint64_t kMostValues = 10'000;
constexpr uint64_t kPercent = Ratio::kOne / 100;

Options set_alone(const OptionSpec& spec, std::string_view value) {
  return {{&spec, 1}, fmt::format("{}={}", spec.name, value)};
}

std::string spell(OptionType type, uint64_t value) {
  if (type == OptionType::ratio) return fmt::format("{:.10g}%", fraction(value, kPercent));
  if (type != OptionType::count && value > 0) {
    for (const auto& [unit, name] : {std::pair(kGB, "GB"), {kMB, "MB"}, {kKB, "KB"}}) {
      if (value % unit == 0) return std::to_string(value / unit) + name;
    }
  }
  return std::to_string(value);
}

/// The values are whole in the unit that the range starts in, so 1MB..8MB has no 1.5MB.
uint64_t grain_of(OptionType type, uint64_t low) {
  if (type == OptionType::ratio) return kPercent / 8;
  if (type == OptionType::count || low < kKB) return 1;
  return low < kMB ? kKB : kMB;
}

std::set<uint64_t> round_values(OptionType type, uint64_t low, uint64_t high, int level) {
  std::set<uint64_t> values{low, high};
  if (low == 0) low = high / 256;
  const uint64_t grain = grain_of(type, low);
  if (type == OptionType::alignment) level = 0;
  for (uint64_t power = grain; power < high && power <= kMaxSize; power *= 2) {
    const uint64_t step = std::max(power >> level, grain);
    for (uint64_t value = power; value < std::min(2 * power, high); value += step) {
      if (value >= low) values.insert(value);
    }
  }
  return values;
}

std::set<uint64_t> numbers_in(const OptionSpec& spec, std::string_view text, int level) {
  if (spec.type == OptionType::flag || spec.type == OptionType::text)
    fail("it takes no range; list its values, as in {}=a,b", spec.name);
  OptionSpec any_step = spec;
  any_step.minimum = 0;
  const auto number = [](const OptionSpec& rules, std::string_view part) {
    const auto value = set_alone(rules, part).optional_size(rules.name);
    if (!value) fail("a range cannot end in 'off'; list it apart, as in off,1MB..8MB");
    return *value;
  };
  const size_t dots = text.find("..");
  if (text.find("...") != std::string_view::npos) fail("write two dots, as in 1MB..8MB");
  const size_t colon = std::min(text.find(':', dots), text.size());
  const uint64_t low = number(spec, text.substr(0, dots));
  const uint64_t high = number(spec, text.substr(dots + 2, colon - dots - 2));
  if (low > high) fail("the range {} runs backwards", quote(text));
  if (spec.type == OptionType::size && low > 0 && high >= kMB &&
      trim(text.substr(0, dots)) == std::to_string(low) && low < kKB)
    fail("give {0} a unit too: {0}MB, or {0}B if you mean bytes", low);
  if (colon == text.size()) return round_values(spec.type, low, high, level);

  const uint64_t step = number(any_step, text.substr(colon + 1));
  if (step == 0) fail("the step is 0; take a larger step");
  if ((high - low) / step >= kMostValues)
    fail("{} has over {} values; take a larger step", quote(text), format_count(kMostValues));
  std::set<uint64_t> values;
  for (uint64_t steps = 0; steps <= (high - low) / step; ++steps) values.insert(low + steps * step);
  return values;
}

}  // namespace

bool same_value(const OptionSpec& spec, const std::string& one, const std::string& other) {
  if (spec.type == OptionType::text) return to_lower(one) == to_lower(other);
  return set_alone(spec, one).optional_size(spec.name) ==
         set_alone(spec, other).optional_size(spec.name);
}

std::vector<std::string> values_in(const OptionSpec& spec, std::string_view text, int level) {
  std::vector<std::string> values;
  std::set<std::string> seen;
  const auto add = [&](const std::string& value) {
    const auto number = set_alone(spec, value).optional_size(spec.name);
    const bool as_typed = !number || spec.type == OptionType::text;
    if (seen.insert(as_typed ? to_lower(value) : std::to_string(*number)).second)
      values.push_back(value);
  };
  const std::string listed = replace_all(text, "|", ",");
  for (const std::string_view item : split_settings(listed)) {
    if (item.find('=') != std::string_view::npos) fail("repeat --vary for each option");
    if (item.find("..") == std::string_view::npos) {
      add(std::string(trim(item)));
      continue;
    }
    for (const uint64_t number : numbers_in(spec, item, level)) add(spell(spec.type, number));
    if (values.size() > kMostValues) fail("it has over {} values", format_count(kMostValues));
  }
  if (values.empty()) fail("it has no values; write {}=low..high, or list them", spec.name);
  return values;
}

}  // namespace vkpool
