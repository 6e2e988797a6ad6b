#pragma once

#include <simdjson.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "trace/field_value.h"
#include "trace/input.h"
#include "trace/trace_builder.h"

// What the importers share.

namespace vkpool {

/// Gives the key of the device that the user chose, or else of the busiest, and warns if there
/// was a choice. `requests` has each device's count.
std::string choose_trace_device(const std::map<std::string, uint64_t>& requests,
                                TraceBuilder& builder);

/// Reads the whole input. Throws an InputError if it exceeds the limit.
std::string_view read_document(Input& input, const TraceLimits& limits);

/// Runs `read`, and puts `line` on an InputError that has none.
template <typename Read>
void at_line(uint64_t line, Read read) {
  try {
    read();
  } catch (const LineError&) {
    throw;
  } catch (const InputError& error) {
    throw LineError(line, error.what());
  }
}

/// A value in parsed JSON, or the absence of one. Readings throw an InputError that names the key.
class JsonNode {
 public:
  JsonNode() = default;
  explicit JsonNode(simdjson::dom::element value, std::string_view key = "")
      : value_(value), key_(key) {}

  /// The node lasts until the parser's next use.
  static JsonNode parse(simdjson::dom::parser& parser, std::string_view text);

  explicit operator bool() const { return value_ && !value_->is_null(); }
  JsonNode operator[](std::string_view key) const;
  /// Returns an object's values with their keys, or a list's items. Other values have no children.
  std::vector<JsonNode> children() const;
  std::string_view key() const { return key_; }

  /// Returns an empty string unless the value is a string.
  std::string_view text() const;
  /// A number, or a string of hexadecimal digits after "0x".
  uint64_t whole() const;
  uint32_t whole32() const;
  int64_t integer() const;
  double real() const;
  /// Returns any value as JSON text, so that values can be compared.
  std::string json() const { return value_ ? simdjson::minify(*value_) : ""; }

 private:
  [[noreturn]] void refuse(std::string_view expected) const;

  std::optional<simdjson::dom::element> value_;
  std::string_view key_;
};

}  // namespace vkpool
