#pragma once

#include <simdjson.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/raw_event.h"

namespace vkpool {

/// Holds text made from values that were not text, for as long as an event is in use.
using TextStore = std::deque<std::string>;

/// A field of an event, from JSON or from a CSV cell, read as whichever type the field has. Each
/// reading throws an InputError that names the field and shows a right spelling.
class FieldValue {
 public:
  FieldValue() = default;
  FieldValue(std::string_view name, std::string_view text) : name_(name), text_(text) {}
  FieldValue(std::string_view name, simdjson::dom::element json) : name_(name) {
    if (json.get(text_) != simdjson::SUCCESS) json_ = json;
  }

  std::string_view name() const { return name_; }
  /// Set unless the value is text.
  const std::optional<simdjson::dom::element>& json() const { return json_; }

  bool is(std::string_view exact_text) const { return text_ == exact_text; }
  uint64_t whole() const;
  uint32_t whole32() const;
  bool boolean() const;
  /// A keyword, trimmed.
  std::string_view word() const;
  /// Any value as text; a list gives one line for each item.
  std::string_view text(TextStore& store) const;
  /// 7, 7.0 and "7" are one id.
  RawId id(TextStore& store) const;
  /// Reads a JSON list, or text such as "[2, 3]", "(2, 3)" or "a|b" cut at `separators`. Returns
  /// false as soon as there are more than `most` items.
  bool items(std::string_view separators, size_t most, std::vector<FieldValue>& out) const;
  bool is_number() const;

  /// Throws an InputError of the form "'size' must be EXPECTED, not VALUE".
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  uint64_t whole_from_text() const;
  uint64_t whole_from_real(double real) const;

  std::string_view name_;
  std::string_view text_;
  std::optional<simdjson::dom::element> json_;
};

}  // namespace vkpool
