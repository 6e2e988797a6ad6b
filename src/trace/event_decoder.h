#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/vulkan_flags.h"
#include "trace/event_batch.h"
#include "trace/field_value.h"
#include "trace/trace_builder.h"

namespace vkpool {

/// The most common come first, because names are looked up in this order.
enum class Field : uint8_t {
  op,
  id,
  size,
  shape,
  dtype,
  tag,
  together,
  name,
  alignment,
  stream,
  time_ns,
  stack,
  separate,
  fill,
  usage,
  memory,
  prefer,
  role,
  module,
  never_mapped,
  buffer_flags,
  mark_source,
  held_memory,
  image,
  image_type,
  image_extent,
  image_format,
  image_mips,
  image_layers,
  image_samples,
  image_flags,
  image_view_formats,
  image_tiling,
};
inline constexpr size_t kFieldCount = static_cast<size_t>(Field::image_tiling) + 1;

/// Letter case and the kind of word separator do not matter: "Time NS" is `time_ns`.
std::optional<Field> find_field(std::string_view name);

/// Gives the fields of one event their meaning, the same for JSON and CSV, and hands it on.
class EventDecoder {
 public:
  explicit EventDecoder(TraceBuilder& builder) : builder_(builder) {}

  /// These throw a LineError.
  void decode(const EventBatch& batch, uint64_t first_line);
  void decode(const simdjson::dom::element& object, uint64_t line);
  void decode(const std::vector<std::pair<Field, std::string_view>>& cells, uint64_t line);

  /// Warns once if `name` looks like a slip for a known field.
  void note_unknown(std::string_view name, uint64_t line);

 private:
  template <typename Read>
  void decode_with(uint64_t line, Read read);
  void collect_object(simdjson::dom::element object, std::string_view prefix);
  template <typename Value>
  void set(Field field, Value value);
  const FieldValue* get(Field field) const;
  const FieldValue& require(Field field, std::string_view holder) const;

  RawEvent interpret();
  void interpret_request(RawEvent& event);
  void interpret_image();
  void read_dimensions(const FieldValue& value, std::vector<uint64_t>& out);
  uint64_t read_flags(const FieldValue& value, FlagSet set);
  uint32_t read_flags32(const FieldValue& value, FlagSet set) {
    return static_cast<uint32_t>(read_flags(value, set));
  }
  std::string read_format(const FieldValue& value);
  DType read_dtype(std::string_view word);

  TraceBuilder& builder_;
  uint64_t line_ = 0;
  std::array<FieldValue, kFieldCount> values_;
  uint64_t present_ = 0;
  absl::flat_hash_set<std::string> unknown_names_;

  // These members are reused from event to event.
  RawEvent plain_;
  TextStore texts_;
  std::vector<FieldValue> items_;
  std::vector<uint64_t> dimensions_;
  ImageDesc image_;
  simdjson::dom::parser image_parser_;
  std::string last_dtype_word_ = "f32";
  DType last_dtype_ = DType::f32;
};

}  // namespace vkpool
