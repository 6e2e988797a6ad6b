#include "trace/field_value.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

/// Above this, a number with a point or an exponent may have lost its last digits.
constexpr double kLargestExactReal = 9007199254740992.0;

template <typename Number>
std::optional<Number> parse_entire(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool has_leading_zero(std::string_view digits) {
  return digits.size() > 1 && digits[0] == '0' && digits[1] != '.' && digits[1] != 'e' &&
         digits[1] != 'E';
}

/// Some spreadsheets read "1.000" as one, and others as a thousand.
bool looks_like_thousands(std::string_view text) {
  const size_t point = text.find('.');
  return point >= 1 && point <= 3 && text.size() == point + 4 && text[0] != '0' &&
         parse_entire<uint64_t>(text.substr(point + 1)).has_value();
}

/// "1.07E+09" has fewer digits than its value. Programs that are exact write a small e.
bool looks_rounded(std::string_view text, double value) {
  const size_t exponent = text.find("E+");
  return exponent != std::string_view::npos && text.find('.') == 1 &&
         value >= std::pow(10.0, static_cast<double>(exponent) - 1);
}

}  // namespace

void FieldValue::refuse(std::string_view expected) const {
  fail("'{}' must be {}, not {}", name_, expected,
       json_ ? shorten(printable(simdjson::minify(*json_)), 60) : quote(text_));
}

bool FieldValue::is_number() const {
  return json_ ? json_->is_number() : parse_entire<double>(trim(text_)).has_value();
}

uint64_t FieldValue::whole() const {
  if (!json_) return whole_from_text();
  uint64_t number = 0;
  if (json_->get(number) == simdjson::SUCCESS) return number;
  double real = -1;
  if (json_->get(real) != simdjson::SUCCESS) refuse("a whole number of 0 or more");
  return whole_from_real(real);
}

uint64_t FieldValue::whole_from_text() const {
  const std::string_view text = trim(text_);
  const auto real = parse_entire<double>(text);
  if (!real || has_leading_zero(text) || looks_like_thousands(text)) {
    refuse("a whole number in plain digits, with no unit or thousands separator");
  }
  if (looks_rounded(text, *real))
    refuse("in plain digits, because a spreadsheet rounds a number that it shows this way");
  const auto number = parse_entire<uint64_t>(text);
  return number ? *number : whole_from_real(*real);
}

uint64_t FieldValue::whole_from_real(double real) const {
  if (!(real >= 0) || std::floor(real) != real) refuse("a whole number of 0 or more");
  if (real > kLargestExactReal) refuse("below 2^64, and in plain digits if above 2^53");
  return static_cast<uint64_t>(real);
}

uint32_t FieldValue::whole32() const {
  const uint64_t number = whole();
  if (number > kNone) refuse("below 2^32");
  return static_cast<uint32_t>(number);
}

bool FieldValue::boolean() const {
  if (json_ && json_->is_bool()) return bool(*json_);
  if (is_number()) {
    if (whole() > 1) refuse("true or false");
    return whole() == 1;
  }
  try {
    return parse_bool(text_);
  } catch (const InputError&) {
    refuse("true or false");
  }
}

std::string_view FieldValue::word() const {
  if (json_) refuse("text");
  return trim(text_);
}

std::string_view FieldValue::text(TextStore& store) const {
  if (!json_) return text_;
  if (!json_->is_array()) return store.emplace_back(simdjson::minify(*json_));
  std::vector<std::string> lines;
  for (const simdjson::dom::element item : simdjson::dom::array(*json_)) {
    lines.push_back(item.is_string() ? std::string(std::string_view(item))
                                     : simdjson::minify(item));
  }
  return store.emplace_back(join(lines, "\n"));
}

RawId FieldValue::id(TextStore& store) const {
  if (json_) {
    uint64_t number = 0;
    if (json_->get(number) == simdjson::SUCCESS) return {number};
    double real = 0;
    if (json_->get(real) != simdjson::SUCCESS) refuse("an integer or a string");
    if (real >= 0) return {whole_from_real(real)};
    if (json_->is_int64()) return {.text = store.emplace_back(std::to_string(int64_t(*json_)))};
    return {.text = store.emplace_back(fmt::format("-{}", whole_from_real(-real)))};
  }
  // A spreadsheet or pandas writes a column of integers with gaps as "7.0".
  std::string_view digits = text_;
  remove_suffix(digits, ".0");
  const auto number = has_leading_zero(digits) ? std::nullopt : parse_entire<uint64_t>(digits);
  if (number) return {*number};
  if (text_.empty()) refuse("an integer or a string of one character or more");
  return {.text = is_ascii(text_) ? text_ : store.emplace_back(compose(text_))};
}

bool FieldValue::items(std::string_view separators, size_t most,
                       std::vector<FieldValue>& out) const {
  out.clear();
  if (json_) {
    if (!json_->is_array()) {
      out.push_back(*this);
      return true;
    }
    for (const simdjson::dom::element item : simdjson::dom::array(*json_)) {
      if (out.size() == most) return false;
      out.emplace_back(name_, item);
    }
    return true;
  }
  std::string_view list = trim(text_);
  remove_prefix(list, "torch.Size");
  for (const std::string_view pair : {"()", "[]"}) {
    if (remove_prefix(list, pair.substr(0, 1)) != remove_suffix(list, pair.substr(1))) {
      refuse("a whole list (in CSV, put a list that holds commas in double quotes)");
    }
  }
  for (const std::string_view item : split(list, separators)) {
    if (out.size() == most) return false;
    out.emplace_back(name_, item);
  }
  return true;
}

}  // namespace vkpool
