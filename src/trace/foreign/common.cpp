#include "trace/foreign/common.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace vkpool {

std::string choose_trace_device(const std::map<std::string, uint64_t>& requests,
                                TraceBuilder& builder) {
  constexpr size_t kMostListed = 16;
  std::vector<std::string> listed;
  for (const auto& [device, count] : requests) {
    if (listed.size() < kMostListed)
      listed.push_back(fmt::format("{} ({})", device, format_counted(count, "request")));
  }
  const std::string wanted = to_lower(trim(builder.options().device));
  if (!wanted.empty()) {
    for (const std::string& name : {wanted, "cuda:" + wanted}) {
      if (requests.contains(name)) return name;
    }
    fail("it has nothing for device {}; it has {}", quote(wanted),
         listed.empty() ? "no device" : join(listed));
  }
  if (requests.empty()) return "";
  // A GPU run's host allocations may well outnumber its device's.
  const auto busiest = std::ranges::max_element(requests, {}, [](const auto& entry) {
    return std::pair(entry.first != "cpu", entry.second);
  });
  if (requests.size() > 1) {
    builder.warn(0, fmt::format("reading device {} of {}; --trace-device picks another",
                                busiest->first, join(listed)));
    builder.add_caveat({caveat_kind::kUncounted,
                        fmt::format("This is device {} alone, of {}. --trace-device picks another.",
                                    busiest->first, join(listed))});
  }
  return busiest->first;
}

std::string_view read_document(Input& input, const TraceLimits& limits) {
  const std::string_view text = input.peek(limits.document_bytes + 1);
  if (text.size() > limits.document_bytes)
    fail("it is larger than the limit of {}, which --limit document sets",
         format_size(limits.document_bytes));
  return text;
}

JsonNode JsonNode::parse(simdjson::dom::parser& parser, std::string_view text) {
  simdjson::dom::element value;
  if (const auto error = parser.parse(text.data(), text.size()).get(value);
      error != simdjson::SUCCESS) {
    fail("invalid JSON in {}: {}", quote(text), simdjson::error_message(error));
  }
  return JsonNode(value);
}

JsonNode JsonNode::operator[](std::string_view key) const {
  JsonNode member;
  member.key_ = key;
  if (simdjson::dom::element value; value_ && value_->at_key(key).get(value) == simdjson::SUCCESS)
    member.value_ = value;
  return member;
}

std::vector<JsonNode> JsonNode::children() const {
  std::vector<JsonNode> children;
  if (value_ && value_->is_object()) {
    for (const auto [key, value] : simdjson::dom::object(*value_))
      children.emplace_back(value, key);
  } else if (value_ && value_->is_array()) {
    for (const simdjson::dom::element value : simdjson::dom::array(*value_))
      children.emplace_back(value, key_);
  }
  return children;
}

std::string_view JsonNode::text() const {
  return value_ && value_->is_string() ? std::string_view(*value_) : "";
}

void JsonNode::refuse(std::string_view expected) const {
  if (!value_) fail("{} is missing", quote(key_));
  fail("{} must be {}, not {}", quote(key_), expected, quote(json()));
}

uint64_t JsonNode::whole() const {
  uint64_t number = 0;
  if (std::string_view digits = text(); remove_prefix(digits, "0x")) {
    const char* const last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, number, 16);
    if (error == std::errc() && end == last) return number;
  }
  if (!value_) refuse("");
  return FieldValue(key_, *value_).whole();
}

uint32_t JsonNode::whole32() const {
  const uint64_t number = whole();
  if (number > UINT32_MAX) refuse("below 2^32");
  return static_cast<uint32_t>(number);
}

int64_t JsonNode::integer() const {
  int64_t number = 0;
  if (!value_ || value_->get(number) != simdjson::SUCCESS) refuse("an integer");
  return number;
}

double JsonNode::real() const {
  double number = 0;
  if (!value_ || value_->get(number) != simdjson::SUCCESS) refuse("a number");
  return number;
}

}  // namespace vkpool
