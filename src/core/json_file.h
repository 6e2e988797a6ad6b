#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <optional>
#include <string>

#include "core/error.h"
#include "core/text.h"

// Reports, and small JSON files that people edit or commit. Traces have a streaming reader of their
// own.

namespace vkpool {

using Json = nlohmann::ordered_json;

/// Comments are allowed; a key given twice is not. Throws an InputError without the file's name.
Json parse_json_file(const std::string& path);
Json parse_json_text(const std::string& text);

/// Returns `read(json)`. An InputError is rethrown with the file's name.
template <typename Read>
auto read_json_file(const std::string& path, Read read) {
  try {
    return read(parse_json_file(path));
  } catch (const InputError& error) {
    fail("{}: {}", printable(path), error.what());
  }
}

/// Throws an InputError, with the `remedy`, if `parse_json_file` would refuse so much text.
void require_readable_size(std::string_view text, std::string_view remedy);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Ends in a newline, and is safe to print on a terminal or in a CI log. An `indent` of -1 gives
/// one line.
std::string dump_json(const Json& json, int indent = 2);

/// Also accepts 1e9 and 1.0, because other programs write whole numbers that way.
std::optional<uint64_t> whole_number_in(const Json& value);

// Each returns a member of an object, or throws an InputError that says what it should be.
uint64_t count_at(const Json& object, const char* key);
std::string text_at(const Json& object, const char* key);
const Json& list_at(const Json& object, const char* key);
const Json& object_at(const Json& object, const char* key);

/// Returns true if the member exists and is not null.
inline bool has_value(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

inline std::optional<uint64_t> count_or_null(const Json& object, const char* key) {
  return has_value(object, key) ? std::optional(count_at(object, key)) : std::nullopt;
}

inline void require_first_version(const Json& file) {
  if (const uint64_t version = count_at(file, "version"); version != 1)
    fail("its version is {}, and this vkpool reads 1; upgrade vkpool", version);
}

/// Use this where a misspelt key would silently mean its default. Throws an InputError.
void refuse_unknown_keys(const Json& object, const std::vector<std::string>& keys);

}  // namespace vkpool
