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

  if (spec.type == OptionType::text) return 0;
  if (spec.type == OptionType::count) {
    const uint64_t count = parse_count(text);
    if (count < spec.minimum || count > kMaxAlignment)
      fail("it must be from {} to 2^32", spec.minimum);
    return count;
  }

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
    case OptionType::count: return "N";
    case OptionType::text: return "TEXT";
    default: return "SIZE";
  }
}

NameAndSettings split_name(std::string_view text) {
  const size_t colon = text.find(':');
  return {trim(text.substr(0, colon)),
          colon == std::string_view::npos ? "" : text.substr(colon + 1)};
}

std::vector<std::string_view> split_settings(std::string_view text) {
  std::vector<std::string_view> settings;
  bool bracketed = false;
  for (size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && (text[end] == '[' || text[end] == ']')) bracketed = text[end] == '[';
    if (end < text.size() && (bracketed || text[end] != ',')) continue;
    if (end > start) settings.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return settings;
}

std::string option_name_in(std::string_view setting) {
  return replace_all(to_lower(trim(setting.substr(0, setting.find_first_of("=:")))), "-", "_");
}

std::optional<std::string_view> option_value_in(std::string_view setting) {
  // PyTorch's users write key:value.
  const size_t equals = setting.find_first_of("=:");
  if (equals == std::string_view::npos) return std::nullopt;
  return setting.substr(equals + 1);
}

Options::Options(std::span<const OptionSpec> specs, std::string_view text) {
  for (const std::string_view setting : split_settings(text)) {
    const std::string name = option_name_in(setting);
    if (specs.empty()) fail("it takes no options, but got {}", quote(setting));
    const auto spec = std::ranges::find(specs, name, &OptionSpec::name);
    if (spec == specs.end()) throw InputError(unknown_name("option", name, names_of(specs)));
    if (!given_.insert(spec->name).second) fail("option {} is given twice", name);

    const auto value = option_value_in(setting);
    if (!value && spec->type != OptionType::flag) {
      fail("option {0} needs a value: {0}={1}", name, placeholder(spec->type));
    }
    try {
      texts_[spec->name] = trim(value.value_or("true"));
      values_[spec->name] = parse_option_value(*spec, texts_[spec->name]);
    } catch (const InputError& error) {
      fail("option {}: {}", name, error.what());
    }
  }
  for (const OptionSpec& spec : specs) {
    texts_.try_emplace(spec.name, spec.default_value);
    values_.try_emplace(spec.name, parse_option_value(spec, spec.default_value));
  }
}

std::optional<Ratio> Options::optional_ratio(std::string_view name) const {
  const auto value = values_.at(name);
  return value ? std::optional(Ratio{*value}) : std::nullopt;
}

}  // namespace vkpool
