#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/arithmetic.h"
#include "core/units.h"

namespace vkpool {

enum class OptionType : uint8_t { flag, size, alignment, ratio };

/// The value that switches an option off. Only options with this default take it.
inline constexpr std::string_view kOptionOff = "off";

struct OptionSpec {
  std::string_view name;
  OptionType type = OptionType::flag;
  std::string_view default_value;
  std::string_view help;
  /// The least value of a size.
  uint64_t minimum = 0;
};

/// What a value of this type is called in help: "SIZE".
std::string_view placeholder(OptionType type);

/// The values of "key=value,key=value", checked against what a policy declares.
class Options {
 public:
  /// A flag alone means true. Throws an InputError.
  Options(std::span<const OptionSpec> specs, std::string_view text);

  bool flag(std::string_view name) const { return size(name) != 0; }
  uint64_t size(std::string_view name) const { return optional_size(name).value(); }
  std::optional<uint64_t> optional_size(std::string_view name) const { return values_.at(name); }
  std::optional<Ratio> optional_ratio(std::string_view name) const;

 private:
  std::map<std::string_view, std::optional<uint64_t>> values_;
};

}  // namespace vkpool
