#include "trace/plain_events.h"

#include <algorithm>
#include <cstring>

namespace vkpool {
namespace {

/// `text` ends with the closing quote. The padding lets this read past a shorter string.
bool is_string(simdjson::ondemand::raw_json_string string, std::string_view text) {
  return std::memcmp(string.raw(), text.data(), text.size()) == 0;
}

bool read_plain_op(simdjson::ondemand::value& value, RawOp& op) {
  simdjson::ondemand::raw_json_string word;
  if (value.get(word) != simdjson::SUCCESS) return false;
  op = is_string(word, "return\"") ? RawOp::give_back : RawOp::alloc;
  if (op == RawOp::give_back || is_string(word, "alloc\"")) return true;
  op = RawOp::use;
  return is_string(word, "use\"");
}

}  // namespace

// Flattened, so that each comparison of a key is against a constant.
[[gnu::flatten]] bool PlainEvents::decode(const std::string& list, uint64_t most_rank) {
  entries_.clear();
  sides_.clear();
  simdjson::ondemand::document document;
  simdjson::ondemand::array records;
  if (parser_.iterate(list.data(), list.size(), list.capacity()).get(document) !=
          simdjson::SUCCESS ||
      document.get(records) != simdjson::SUCCESS)
    return false;
  for (auto found : records) {
    simdjson::ondemand::value record;
    simdjson::ondemand::object object;
    if (found.get(record) != simdjson::SUCCESS) return false;
    Entry& entry = entries_.emplace_back();
    entry.start = static_cast<uint32_t>(record.raw_json_token().data() - list.data());
    if (record.get(object) != simdjson::SUCCESS) return false;
    entry.is_plain = read_plain(object, std::min<uint64_t>(most_rank, UINT16_MAX), entry);
    if (!document.is_alive()) return false;
  }
  return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
}

bool PlainEvents::read_plain(simdjson::ondemand::object& object, uint64_t most_rank, Entry& entry) {
  enum class Member : uint8_t { op, id, size, shape, dtype, tag, none };
  Member next = Member::op;
  for (auto found : object) {
    simdjson::ondemand::field field;
    if (std::move(found).get(field) != simdjson::SUCCESS) return false;
    simdjson::ondemand::value& value = field.value();
    const auto is_next = [&](Member member, std::string_view key) {
      if (next > member || !is_string(field.key(), key)) return false;
      next = static_cast<Member>(static_cast<int>(member) + 1);
      return true;
    };
    bool is_read = false;
    if (next == Member::op) {
      is_read = is_next(Member::op, "op\"") && read_plain_op(value, entry.op);
    } else if (next == Member::id) {
      is_read = is_next(Member::id, "id\"") && value.get(entry.id) == simdjson::SUCCESS;
    } else if (entry.op != RawOp::alloc) {
      is_read = entry.op == RawOp::use && is_next(Member::tag, "together\"") &&
                value.get(entry.together) == simdjson::SUCCESS;
    } else if (is_next(Member::size, "size\"")) {
      is_read = entry.has_size = value.get(entry.size) == simdjson::SUCCESS;
    } else if (is_next(Member::shape, "shape\"")) {
      is_read = entry.has_shape = read_shape(value, most_rank, entry);
    } else if (is_next(Member::dtype, "dtype\"")) {
      is_read = entry.has_dtype = read_dtype(value, entry);
    } else if (is_next(Member::tag, "tag\"")) {
      is_read = value.get(entry.tag) == simdjson::SUCCESS;
    }
    if (!is_read) return false;
  }
  return next > Member::id;
}

bool PlainEvents::read_shape(simdjson::ondemand::value& value, uint64_t most_rank, Entry& entry) {
  simdjson::ondemand::array shape;
  if (value.get(shape) != simdjson::SUCCESS) return false;
  entry.first_side = static_cast<uint32_t>(sides_.size());
  for (auto side : shape) {
    if (entry.rank++ == most_rank || side.get(sides_.emplace_back()) != simdjson::SUCCESS)
      return false;
  }
  return true;
}

bool PlainEvents::read_dtype(simdjson::ondemand::value& value, Entry& entry) {
  simdjson::ondemand::raw_json_string word;
  if (value.get(word) != simdjson::SUCCESS) return false;
  if (std::ranges::mismatch(last_dtype_text_, std::span(word.raw(), last_dtype_text_.size())).in1 !=
      last_dtype_text_.end()) {
    // No name of a dtype has an escape, so one that does is not found.
    const std::string_view text(word.raw(), std::strchr(word.raw(), '"'));
    const std::optional<DType> dtype = find_dtype(text);
    if (!dtype) return false;
    last_dtype_ = *dtype;
    last_dtype_text_.assign(text) += '"';
  }
  entry.dtype = last_dtype_;
  return true;
}

}  // namespace vkpool
