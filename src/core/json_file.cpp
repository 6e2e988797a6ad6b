#include "core/json_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "core/path.h"
#include "core/suggest.h"
#include "core/units.h"

namespace vkpool {
namespace {

constexpr uint64_t kMostJsonBytes = kGB;
constexpr size_t kMostJsonDepth = 32;

std::string read_small_file(const std::string& path) {
  std::ifstream file(Path(path).c_str(), std::ios::binary);
  std::string text;
  std::error_code no_size;
  if (const uint64_t size = std::filesystem::file_size(Path(path), no_size);
      !no_size && size > kMostJsonBytes)
    fail("it is over the limit of {}", format_size(kMostJsonBytes));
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

/// Refuses deep nesting and repeated keys. The parser's own callback would take quadratic time.
class Guard final : public Json::json_sax_t {
 public:
  bool start_object(size_t /*size*/) override { return start_array(0); }
  bool end_object() override { return end_array(); }
  bool start_array(size_t /*size*/) override {
    if (keys_.size() > kMostJsonDepth) fail("it is nested more than {} deep", kMostJsonDepth);
    keys_.emplace_back();
    return true;
  }
  bool end_array() override {
    keys_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) fail("the key {} is given twice; keep one", quote(name));
    return true;
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }
  /// The parse that follows reports the error.
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  std::vector<std::set<std::string>> keys_;
};

const Json& member(const Json& object, const char* key, Json::value_t type, const char* wanted) {
  if (!object.contains(key)) fail("'{}' is missing", key);
  if (object[key].type() != type)
    fail("'{}' must be {}, not {}", key, wanted, quote(object[key].dump()));
  return object[key];
}

}  // namespace

Json parse_json_file(const std::string& path) { return parse_json_text(read_small_file(path)); }

Json parse_json_text(const std::string& text) {
  if (trim(text).empty()) fail("the file is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    fail("the file is UTF-16; save it as UTF-8");

  try {
    Guard guard;
    Json::sax_parse(text, &guard, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    if (("\n" + text).find("\n<<<<<<<") != std::string::npos)
      fail("it has a merge conflict; keep either side");
    const std::string_view cause = error.what();
    fail("it is not JSON: {}", shorten(printable(cause.substr(cause.find(' ') + 1)), 200));
  }
}

std::string dump_json(const Json& json, int indent) {
  const std::string text =
      json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return replace_all(text, "##", "#\\u0023") + '\n';
}

void require_readable_size(std::string_view text, std::string_view remedy) {
  if (text.size() > kMostJsonBytes) {
    fail("the file would be {}, and vkpool reads up to {}; {}", format_size(text.size()),
         format_size(kMostJsonBytes), remedy);
  }
}

std::optional<uint64_t> whole_number_in(const Json& value) {
  if (value.is_number_unsigned()) return value.get<uint64_t>();
  const double real = value.is_number_float() ? value.get<double>() : -1;
  constexpr double kLargestExact = 0x1p53;
  if (real < 0 || real > kLargestExact || std::floor(real) != real) return std::nullopt;
  return static_cast<uint64_t>(real);
}

uint64_t count_at(const Json& object, const char* key) {
  if (const auto number = object.contains(key) ? whole_number_in(object[key]) : std::nullopt)
    return *number;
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

void refuse_unknown_keys(const Json& object, const std::vector<std::string>& keys) {
  if (!object.is_object()) fail("{} should be an object with {}", quote(object.dump()), join(keys));
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(keys, key) == 0) throw InputError(unknown_name("key", key, keys));
  }
}

}  // namespace vkpool
