#include "policy/torch/settings.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

using Divisions = TorchSettings::Divisions;

constexpr std::string_view kMaxSplit = "max_split_size_mb";
constexpr std::string_view kDivisions = "roundup_power2_divisions";
constexpr std::string_view kCollection = "garbage_collection_threshold";
constexpr std::string_view kExpandable = "expandable_segments";

constexpr auto kTorchOptions = std::to_array<OptionSpec>({
    {kMaxSplit, OptionType::count, kOptionOff, "blocks of this many MB or more are never split", 20,
     "off|20..512"},
    {kDivisions, OptionType::text, kOptionOff,
     "round sizes to this many steps in each doubling: 4, or [256:1,>:4]", 0, "off|2|4|8|16"},
    {kCollection, OptionType::ratio, kOptionOff, "release old blocks above this share of --budget"},
    {kExpandable, OptionType::flag, "false",
     "grow one range for each pool, a page at a time; simulated devices only", 0, "false|true"},
});

size_t doubling_of(uint64_t size) {
  return std::min<size_t>(std::bit_width(size / kMB | 1) - 1, Divisions().size() - 1);
}

uint64_t read_power_of_two(std::string_view text) {
  const uint64_t number = parse_count(text);
  if (number > kMaxAlignment || (number != 0 && !std::has_single_bit(number)))
    fail("{} is not a power of two", quote(text));
  return number;
}

/// Reads "4", or "[256:1,512:2,>:8]" with sizes in MB.
Divisions read_divisions(std::string_view text) try {
  Divisions divisions{};
  if (!remove_prefix(text, "[") || !remove_suffix(text, "]")) {
    divisions.fill(read_power_of_two(text));
    return divisions;
  }
  size_t next = 0;
  for (const std::string_view entry : split(text, ",")) {
    const auto parts = split(entry, ":");
    if (parts.size() != 2) fail("write a number, or a list such as [256:1,512:2,>:8]");
    const bool rest = trim(parts[0]) == ">";
    const uint64_t from = rest ? kUnlimited : read_power_of_two(parts[0]) * kMB;
    const size_t last = doubling_of(from);
    if (from == 0 || last < next) fail("its keys must rise from 1, with > last");
    for (size_t place = rest || next == 0 ? next : last; place <= last; ++place)
      divisions[place] = read_power_of_two(parts[1]);
    next = last + 1;
  }
  if (next == 0) fail("the list is empty");
  return divisions;
} catch (const InputError& error) {
  fail("option roundup_power2_divisions: {}", error.what());
}

std::string_view key_of_entry(std::string_view entry) {
  return trim(entry.substr(0, entry.find(':')));
}

/// Turns "key:value" into "key=value", if the model takes that.
std::optional<std::string> as_option(std::string_view entry) try {
  const size_t colon = entry.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string setting = fmt::format("{}={}", key_of_entry(entry), trim(entry.substr(colon + 1)));
  read_torch_settings(Options(kTorchOptions, setting));
  return setting;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

uint64_t TorchSettings::round_size(uint64_t size) const {
  const uint64_t steps = divisions[doubling_of(size)];
  return align_up(size, steps > 1 && size > kGrain * steps ? std::bit_floor(size) / steps : kGrain);
}

std::vector<OptionSpec> torch_options() { return {kTorchOptions.begin(), kTorchOptions.end()}; }

TorchSettings read_torch_settings(const Options& options) {
  TorchSettings settings{.collection_threshold = options.optional_ratio(kCollection),
                         .expandable = options.flag(kExpandable)};
  if (const auto megabytes = options.optional_size(kMaxSplit))
    settings.max_split = *megabytes * kMB;
  if (options.optional_size(kDivisions))
    settings.divisions = read_divisions(options.text(kDivisions));
  if (const auto& threshold = settings.collection_threshold;
      threshold && (threshold->billionths == 0 || threshold->billionths >= Ratio::kOne)) {
    fail("option garbage_collection_threshold must lie between 0 and 1, such as 0.8");
  }
  return settings;
}

std::string change_conf(std::string_view conf, const Options& options) {
  std::vector<std::string> entries;
  for (const std::string_view entry : split_settings(conf)) {
    if (!trim(entry).empty() && !options.given(key_of_entry(entry)))
      entries.emplace_back(trim(entry));
  }
  const auto add = [&](std::string_view key, const auto& value) {
    entries.push_back(fmt::format("{}:{}", key, value));
  };
  if (options.flag(kExpandable)) add(kExpandable, "True");
  if (const auto megabytes = options.optional_size(kMaxSplit)) add(kMaxSplit, *megabytes);
  if (options.optional_size(kDivisions)) add(kDivisions, options.text(kDivisions));
  if (const auto threshold = options.optional_ratio(kCollection))
    add(kCollection, threshold->value());
  return join(entries, ",");
}

Options options_in_conf(std::string_view conf) {
  // As in PyTorch, the last of two entries for one key counts.
  std::map<std::string_view, std::string> settings;
  for (const std::string_view entry : split_settings(conf)) {
    if (const auto setting = as_option(entry)) settings[key_of_entry(entry)] = *setting;
  }
  std::vector<std::string> all;
  all.reserve(settings.size());
  for (const auto& [key, setting] : settings) all.push_back(setting);
  return {kTorchOptions, join(all, ",")};
}

std::vector<std::string> unmodelled_keys(std::string_view conf) {
  std::vector<std::string> keys;
  for (const std::string_view entry : split_settings(conf)) {
    if (!trim(entry).empty() && !as_option(entry)) keys.emplace_back(key_of_entry(entry));
  }
  return keys;
}

}  // namespace vkpool
