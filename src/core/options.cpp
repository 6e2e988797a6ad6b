#include "core/options.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

std::optional<uint64_t> parse_option_value(const OptionSpec& spec, std::string_view text) {
  if (spec.default_value == kOptionOff && to_lower(text) == kOptionOff) return std::nullopt;
  if (spec.type == OptionType::flag) return parse_bool(text) ? 1 : 0;
  if (spec.type == OptionType::ratio) return parse_ratio(text).billionths;

  const uint64_t size = parse_size(text);
  if (size < spec.minimum) fail("it must be at least {}", format_exact_size(spec.minimum));
  if (spec.type == OptionType::alignment && (!std::has_single_bit(size) || size > kMaxAlignment)) {
    fail("{} is not a power of two up to 4GB", quote(text));
  }
  return size;
}

}  // namespace

std::string_view placeholder(OptionType type) {
  switch (type) {
    case OptionType::flag: return "true|false";
    case OptionType::ratio: return "PERCENT";
    default: return "SIZE";
  }
}

Options::Options(std::span<const OptionSpec> specs, std::string_view text) {
  for (const std::string_view setting : split(text, ",")) {
    const size_t equals = setting.find('=');
    std::string name = to_lower(trim(setting.substr(0, equals)));
    std::ranges::replace(name, '-', '_');
    if (specs.empty()) fail("it takes no options, but got {}", quote(setting));
    const auto spec = std::ranges::find(specs, name, &OptionSpec::name);
    if (spec == specs.end()) throw InputError(unknown_name("option", name, names_of(specs)));
    if (values_.contains(spec->name)) fail("option {} is given twice", name);

    const bool bare = equals == std::string_view::npos;
    if (bare && spec->type != OptionType::flag) {
      fail("option {0} needs a value: {0}={1}", name, placeholder(spec->type));
    }
    try {
      values_[spec->name] =
          parse_option_value(*spec, bare ? "true" : trim(setting.substr(equals + 1)));
    } catch (const InputError& error) {
      fail("option {}: {}", name, error.what());
    }
  }
  for (const OptionSpec& spec : specs) {
    values_.try_emplace(spec.name, parse_option_value(spec, spec.default_value));
  }
}

std::optional<Ratio> Options::optional_ratio(std::string_view name) const {
  const auto value = values_.at(name);
  return value ? std::optional(Ratio{*value}) : std::nullopt;
}

}  // namespace vkpool
