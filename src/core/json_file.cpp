#include "core/json_file.h"

#include <array>
#include <fstream>
#include <set>
#include <vector>

#include "core/system.h"
#include "core/units.h"

namespace vkpool {
namespace {

constexpr uint64_t kMostJsonBytes = 256 * kMB;
constexpr int kMostJsonDepth = 32;

std::string read_small_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 64 * kKB> chunk{};
  while (file) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), static_cast<size_t>(file.gcount()));
    if (text.size() > kMostJsonBytes)
      fail("it is over the limit of {}", format_size(kMostJsonBytes));
  }
  if (!file.eof()) fail("cannot read it: {}", last_system_error());
  return text;
}

const Json& member(const Json& object, const char* key, Json::value_t type, const char* wanted) {
  if (!object.contains(key)) fail("'{}' is missing", key);
  if (object[key].type() != type)
    fail("'{}' must be {}, not {}", key, wanted, quote(object[key].dump()));
  return object[key];
}

}  // namespace

Json parse_json_file(const std::string& path) {
  const std::string text = read_small_file(path);
  if (trim(text).empty()) fail("the file is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail("the file is UTF-16; save it as UTF-8");

  std::vector<std::set<std::string>> keys;
  const auto guard = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMostJsonDepth) fail("it is nested more than {} deep", kMostJsonDepth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys.back().insert(parsed.get<std::string>()).second) {
      fail("the key {} is given twice; keep one", quote(parsed.get<std::string>()));
    }
    return true;
  };
  try {
    return Json::parse(text, guard, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    if (("\n" + text).find("\n<<<<<<<") != std::string::npos)
      fail("it has a merge conflict; keep either side");
    const std::string_view cause = error.what();
    fail("it is not JSON: {}", shorten(printable(cause.substr(cause.find(' ') + 1)), 200));
  }
}

uint64_t count_at(const Json& object, const char* key) {
  return member(object, key, Json::value_t::number_unsigned, "a whole number of 0 or more");
}

std::string text_at(const Json& object, const char* key) {
  return member(object, key, Json::value_t::string, "a string");
}

const Json& list_at(const Json& object, const char* key) {
  return member(object, key, Json::value_t::array, "a list");
}

const Json& object_at(const Json& object, const char* key) {
  return member(object, key, Json::value_t::object, "an object");
}

}  // namespace vkpool
