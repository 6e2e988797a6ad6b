#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

#include "trace/raw_event.h"

namespace vkpool {

/// Decodes the events that have only the commonest fields, in their usual order and types. That
/// needs nothing from earlier events, so any thread can do it.
class PlainEvents {
 public:
  struct Entry {
    uint64_t id = 0;
    uint64_t size = 0;
    std::string_view tag;
    /// The place of its opening brace in the list.
    uint32_t start = 0;
    uint32_t first_side = 0;
    uint16_t rank = 0;
    RawOp op = RawOp::alloc;
    DType dtype = DType::f32;
    /// If this is false, only `start` is set, and nothing of the event has been checked.
    bool is_plain = false;
    bool has_size = false;
    bool has_shape = false;
    bool has_dtype = false;
    bool together = false;
  };

  /// Returns false unless `list` is a list of objects. It must have room for simdjson's padding.
  bool decode(const std::string& list, uint64_t most_rank);

  const std::vector<Entry>& entries() const { return entries_; }
  /// Sets the fields that a plain event can have, and leaves the rest.
  void fill(const Entry& entry, RawEvent& event) const {
    event.op = entry.op;
    event.id.number = entry.id;
    event.together = entry.together;
    event.size = entry.has_size ? std::optional(entry.size) : std::nullopt;
    event.dtype = entry.has_dtype ? std::optional(entry.dtype) : std::nullopt;
    event.tag = entry.tag;
    event.shape.reset();
    if (entry.has_shape) event.shape.emplace(sides_.data() + entry.first_side, entry.rank);
  }

 private:
  bool read_plain(simdjson::ondemand::object& object, uint64_t most_rank, Entry& entry);
  bool read_shape(simdjson::ondemand::value& value, uint64_t most_rank, Entry& entry);
  bool read_dtype(simdjson::ondemand::value& value, Entry& entry);

  simdjson::ondemand::parser parser_;
  std::vector<Entry> entries_;
  std::vector<uint64_t> sides_;
  /// It ends with the closing quote.
  std::string last_dtype_text_ = "f32\"";
  DType last_dtype_ = DType::f32;
};

}  // namespace vkpool
