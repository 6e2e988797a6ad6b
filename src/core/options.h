#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.h"
#include "core/units.h"

namespace vkpool {

enum class OptionType : uint8_t { flag, size, alignment, ratio, count, text };

/// The value that switches an option off. Only options with this default take it.
inline constexpr std::string_view kOptionOff = "off";

struct OptionSpec {
  std::string_view name;
  OptionType type = OptionType::flag;
  std::string_view default_value;
  std::string_view help;
  /// The least value of a size or a count.
  uint64_t minimum = 0;
  /// The values worth trying, as `--vary` takes them: "1MB..256MB" or "a|b". Empty for none.
  std::string_view range;
};

/// What a value of this type is called in help: "SIZE".
std::string_view placeholder(OptionType type);

/// The halves of "name:settings", as `-p` and `-d` take it. The name is trimmed.
struct NameAndSettings {
  std::string_view name;
  std::string_view settings;
};
NameAndSettings split_name(std::string_view text);

/// The settings in "key=value,key=[a,b]": a comma between brackets separates nothing.
std::vector<std::string_view> split_settings(std::string_view text);

/// Returns the key of one setting, spelled as a policy declares it.
std::string option_name_in(std::string_view setting);
/// Returns the value of one setting, or std::nullopt for a bare key.
std::optional<std::string_view> option_value_in(std::string_view setting);

/// The values of "key=value,key=value", checked against what a policy declares.
class Options {
 public:
  /// A flag alone means true. Throws an InputError.
  Options(std::span<const OptionSpec> specs, std::string_view text);

  bool flag(std::string_view name) const { return size(name) != 0; }
  uint64_t size(std::string_view name) const { return optional_size(name).value(); }
  std::optional<uint64_t> optional_size(std::string_view name) const { return values_.at(name); }
  std::optional<Ratio> optional_ratio(std::string_view name) const;
  const std::string& text(std::string_view name) const { return texts_.at(name); }
  bool given(std::string_view name) const { return given_.contains(name); }

 private:
  std::map<std::string_view, std::optional<uint64_t>> values_;
  std::map<std::string_view, std::string> texts_;
  std::set<std::string_view> given_;
};

}  // namespace vkpool
