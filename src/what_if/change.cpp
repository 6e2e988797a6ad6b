#include "what_if/change.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

constexpr double kLargestFactor = 1e6;
constexpr int64_t kLongestDelay = 1'000'000'000;

/// A tag may hold an equals sign, and a number may not.
std::string_view split_off_number(Change& change, const char* example) {
  const std::string_view value = change.value;
  const size_t equals = value.rfind('=');
  if (equals == std::string_view::npos || trim(value.substr(equals + 1)).empty()) {
    fail("{} is not {}; write it as in {}", quote(value), option_of(change.kind).placeholder,
         example);
  }
  change.subjects = {std::string(trim(value.substr(0, equals)))};
  return trim(value.substr(equals + 1));
}

void read_factor(std::string_view typed, Change& change) {
  std::string_view text = typed;
  bool is_read = false;
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    uint32_t above = 0;
    uint32_t below = 0;
    is_read = absl::SimpleAtoi(std::string(text.substr(0, slash)), &above) &&
              absl::SimpleAtoi(std::string(text.substr(slash + 1)), &below) && below > 0;
    change.numerator = above;
    change.denominator = below;
  } else {
    const bool is_percent = remove_suffix(text, "%");
    if (!is_percent && !remove_suffix(text, "x") && !remove_suffix(text, "X"))
      remove_suffix(text, "×");
    double number = 0;
    is_read = absl::SimpleAtod(std::string(text), &number) && number >= 0;
    if (is_percent) number /= 100;
    if (is_read && number > kLargestFactor)
      fail("the factor {} is above the limit of {:.0f}", quote(typed), kLargestFactor);
    change.numerator = is_read ? static_cast<uint64_t>(std::llround(number * Ratio::kOne)) : 0;
    change.denominator = Ratio::kOne;
  }
  if (!is_read) fail("{} is not a factor; write it as 0.5, 1/2, 50% or 2x", quote(typed));
  if (change.numerator == 0)
    fail("a factor of {} leaves nothing; to remove the requests, use --drop", quote(typed));
}

int64_t read_delay(std::string_view text) {
  int64_t phases = 0;
  if (!absl::SimpleAtoi(std::string(text), &phases) || phases > kLongestDelay ||
      phases < -kLongestDelay)
    fail("{} is not a number of phases; write a whole number such as 1 or -1", quote(text));
  return phases;
}

}  // namespace

const std::vector<ChangeOption>& change_options() {
  using enum ChangeKind;
  static const std::vector<ChangeOption> options{
      {scale, "--scale", "TAG=FACTOR", "Multiply the sizes by 0.5, 1/4, 75% or 2x"},
      {drop, "--drop", "TAG", "Leave the requests out"},
      {delay, "--delay", "TAG=PHASES",
       "Return them that many phases later, or earlier if negative"},
      {alias, "--alias", "TAG,TAG...", "Let these share their memory"},
      {preallocate, "--preallocate", "TAG", "Let each growing buffer grow once, to its final size"},
      {in_place, "--in-place", "TAG", "Write each new copy over the old one that it replaces"},
      {free_at_last_use, "--free-at-last-use", "TAG", "Return each after its last use; needs uses"},
      {make_at_first_use, "--make-at-first-use", "TAG", "Make each at its first use; needs uses"},
      {offload, "--offload", "TAG", "Keep each off the device between its uses; needs uses"},
      {repack, "--repack", "PHASE", "Defragment as this phase starts; NAME#2 is the second"},
  };
  return options;
}

const ChangeOption& option_of(ChangeKind kind) {
  return *std::ranges::find(change_options(), kind, &ChangeOption::kind);
}

std::string Change::words() const {
  // A value that starts with a dash would be taken for an option.
  return option_of(kind).name + std::string(value.starts_with('-') ? "=" : " ") + shell_word(value);
}

Change parse_change(ChangeKind kind, std::string_view value) {
  Change change{kind, compose(value)};
  if (kind == ChangeKind::scale) {
    read_factor(split_off_number(change, "'kv cache=0.5'"), change);
  } else if (kind == ChangeKind::delay) {
    change.phases = read_delay(split_off_number(change, "'*=1'"));
  } else if (kind == ChangeKind::alias) {
    for (const std::string_view tag : split_settings(change.value)) {
      if (!trim(tag).empty()) change.subjects.emplace_back(trim(tag));
    }
  } else {
    change.subjects = {change.value};
  }
  if (change.subjects.empty() || trim(change.subjects.front()).empty()) {
    fail("it needs a {}", kind == ChangeKind::repack ? "phase" : "tag; '*' names every request");
  }
  return change;
}

}  // namespace vkpool
