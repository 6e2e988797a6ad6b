#include "trace/event_decoder.h"

#include <algorithm>

#include "core/image_format.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr std::array<std::string_view, kFieldCount> kFieldNames{
    "op",           "id",
    "size",         "shape",
    "dtype",        "tag",
    "together",     "name",
    "alignment",    "stream",
    "time_ns",      "stack",
    "separate",     "fill",
    "usage",        "memory",
    "prefer",       "role",
    "module",       "never_mapped",
    "buffer_flags", "mark_source",
    "held_memory",  "image",
    "image.type",   "image.extent",
    "image.format", "image.mips",
    "image.layers", "image.samples",
    "image.flags",  "image.view_formats",
    "image.tiling"};

constexpr std::string_view kListSeparators = ",;|+ \"'";
constexpr size_t kMostItems = 4096;

template <typename Meaning>
struct Keyword {
  std::string_view name;
  Meaning meaning;
};

constexpr auto kOps = std::to_array<Keyword<RawOp>>({
    {"alloc", RawOp::alloc},
    {"return", RawOp::give_back},
    {"use", RawOp::use},
    {"free", RawOp::give_back},
    {"mark", RawOp::mark},
    {"clear", RawOp::clear},
    {"end", RawOp::end},
    {"reserve", RawOp::reserve},
    {"release", RawOp::release},
    {"retag", RawOp::retag},
    {"uncounted", RawOp::uncounted},
    {"map", RawOp::map},
});
constexpr auto kFills = std::to_array<Keyword<Fill>>(
    {{"zeros", Fill::zeros}, {"ones", Fill::ones}, {"none", Fill::none}});
constexpr auto kImageTypes = std::to_array<Keyword<uint32_t>>({{"1d", 1}, {"2d", 2}, {"3d", 3}});
constexpr auto kTilings = std::to_array<Keyword<bool>>({{"optimal", false}, {"linear", true}});

template <typename Meaning, size_t Count>
Meaning read_keyword(const FieldValue& value, const std::array<Keyword<Meaning>, Count>& keywords) {
  const std::string_view word = value.word();
  auto found = std::ranges::find(keywords, word, &Keyword<Meaning>::name);
  if (found == keywords.end()) {
    found = std::ranges::find(keywords, to_lower(word), &Keyword<Meaning>::name);
  }
  if (found == keywords.end())
    throw InputError(unknown_name(value.name(), word, names_of(keywords)));
  return found->meaning;
}

MarkSource read_mark_source(const FieldValue& value) {
  const auto found = std::ranges::find(kMarkSourceNames, to_lower(value.word()));
  if (found == kMarkSourceNames.end())
    throw InputError(unknown_name(value.name(), value.word(),
                                  {kMarkSourceNames.begin(), kMarkSourceNames.end()}));
  return static_cast<MarkSource>(found - kMarkSourceNames.begin());
}

RawOp read_op(const FieldValue& value) {
  if (value.is("alloc")) return RawOp::alloc;
  return value.is("return") ? RawOp::give_back : read_keyword(value, kOps);
}

static_assert(kFieldCount <= 64, "each field has a bit in one word");
constexpr uint64_t bit_of(Field field) { return uint64_t{1} << static_cast<uint32_t>(field); }
constexpr uint64_t kImageParts = ~(bit_of(Field::image_type) - 1);

std::string fold_name(std::string_view name) {
  std::string folded = to_lower(name);
  std::erase_if(folded, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.'; });
  return folded;
}

/// The field that an unknown name may have been meant as.
std::optional<std::string> likely_field(std::string_view name) {
  constexpr auto kSynonyms = std::to_array<Keyword<std::string_view>>({
      {"miplevels", "image.mips"},
      {"arraylayers", "image.layers"},
      {"imagetype", "image.type"},
      {"datatype", "dtype"},
      {"type", "dtype"},
      {"bytes", "size"},
      {"nbytes", "size"},
      {"dims", "shape"},
  });
  std::string_view part = name;
  const bool in_image = remove_prefix(part, "image.");
  const auto synonym =
      std::ranges::find(kSynonyms, fold_name(part), &Keyword<std::string_view>::name);
  if (synonym != kSynonyms.end()) return std::string(synonym->meaning);
  // These words are too common to be slips.
  if (part == "flags" || part == "mode" || part == "model") return std::nullopt;
  if (const auto misplaced = find_field(fmt::format("image.{}", part))) {
    return std::string(kFieldNames[static_cast<size_t>(*misplaced)]);
  }
  const size_t fields = in_image ? kFieldNames.size() : static_cast<size_t>(Field::image_type);
  return closest(name, {kFieldNames.data(), kFieldNames.data() + fields});
}

}  // namespace

std::optional<Field> find_field(std::string_view name) {
  // Against a constant, a comparison is a few instructions and no call.
  if (name == "op") return Field::op;
  if (name == "id") return Field::id;
  if (name == "size") return Field::size;
  if (name == "shape") return Field::shape;
  if (name == "dtype") return Field::dtype;
  if (name == "tag") return Field::tag;
  auto found = std::ranges::find(kFieldNames, name);
  if (found == kFieldNames.end())
    found = std::ranges::find(kFieldNames, fold_name(name), fold_name);
  if (found == kFieldNames.end()) return std::nullopt;
  return static_cast<Field>(found - kFieldNames.begin());
}

template <typename Read>
[[gnu::always_inline]] inline void EventDecoder::decode_with(uint64_t line, Read read) {
  line_ = line;
  present_ = 0;
  if (!texts_.empty()) texts_.clear();
  try {
    read();
  } catch (const InputError& error) {
    throw LineError(line, fmt::format("event {}: {}", builder_.event_count(), error.what()));
  }
}

void EventDecoder::decode(const simdjson::dom::element& object, uint64_t line) {
  decode_with(line, [&] {
    collect_object(object, "");
    builder_.add(interpret(), line);
  });
}

void EventDecoder::decode(const EventBatch& batch, uint64_t first_line) {
  auto other = batch.others().begin();
  auto lines = batch.lines().begin();
  for (const PlainEvents::Entry& entry : batch.events().entries()) {
    const uint64_t line = first_line + *lines++;
    if (!entry.is_plain) {
      decode(*other++, line);
      continue;
    }
    batch.events().fill(entry, plain_);
    decode_with(line, [&] { builder_.add(plain_, line); });
  }
}

void EventDecoder::decode(const std::vector<std::pair<Field, std::string_view>>& cells,
                          uint64_t line) {
  decode_with(line, [&] {
    for (const auto& [field, text] : cells) set(field, text);
    builder_.add(interpret(), line);
  });
}

void EventDecoder::collect_object(simdjson::dom::element object, std::string_view prefix) {
  std::string prefixed;
  for (const auto [key, value] : simdjson::dom::object(object)) {
    const std::string_view name = prefix.empty() ? key : prefixed.assign(prefix).append(key);
    if (!unknown_names_.empty() && unknown_names_.contains({name.data(), name.size()})) continue;
    if (const auto field = find_field(name)) {
      if (!value.is_null()) set(*field, value);
    } else {
      note_unknown(name, line_);
    }
  }
}

template <typename Value>
void EventDecoder::set(Field field, Value value) {
  const auto index = static_cast<size_t>(field);
  if ((present_ & bit_of(field)) != 0) fail("'{}' is given twice", kFieldNames[index]);
  present_ |= bit_of(field);
  values_[index] = FieldValue(kFieldNames[index], value);
}

const FieldValue* EventDecoder::get(Field field) const {
  return (present_ & bit_of(field)) != 0 ? &values_[static_cast<size_t>(field)] : nullptr;
}

const FieldValue& EventDecoder::require(Field field, std::string_view holder) const {
  const FieldValue* value = get(field);
  if (value == nullptr) fail("{} has no '{}'", holder, kFieldNames[static_cast<size_t>(field)]);
  return *value;
}

void EventDecoder::note_unknown(std::string_view name, uint64_t line) {
  constexpr size_t kMostRemembered = 1000;
  if (unknown_names_.size() >= kMostRemembered || !unknown_names_.emplace(name).second) return;
  if (const auto guess = likely_field(name)) {
    builder_.warn(line, fmt::format("ignoring the unknown field {}: did you mean '{}'?",
                                    quote(name), *guess));
  }
}

RawEvent EventDecoder::interpret() {
  RawEvent event{.op = read_op(require(Field::op, "it"))};
  if (const auto* time = builder_.is_copied() ? get(Field::time_ns) : nullptr)
    event.time_ns = time->whole();
  if (const auto* value = get(Field::role)) event.role = value->text(texts_);
  if (const auto* value = get(Field::module)) event.module = value->text(texts_);
  if (event.op == RawOp::retag &&
      (get(Field::tag) != nullptr || (event.role.empty() && event.module.empty())))
    event.tag = require(Field::tag, "it").text(texts_);
  if (const auto* value = get(Field::stream); value != nullptr && event.op == RawOp::reserve)
    event.stream = value->id(texts_);
  if (event.op == RawOp::mark || event.op == RawOp::uncounted) {
    if (const auto* name = get(Field::name)) event.name = name->text(texts_);
    if (const auto* source = get(Field::mark_source)) event.mark_source = read_mark_source(*source);
  } else if (event.op != RawOp::clear && event.op != RawOp::end) {
    event.id = require(Field::id, "it").id(texts_);
  }
  if (const auto* value = get(Field::together); value != nullptr && event.op == RawOp::use)
    event.together = value->boolean();
  if (event.op == RawOp::alloc || event.op == RawOp::reserve || event.is_refusal() ||
      event.is_swapchain_peak()) {
    if (const auto* size = get(Field::size)) event.size = size->whole();
  }
  if (event.op == RawOp::alloc || event.is_refusal()) interpret_request(event);
  return event;
}

void EventDecoder::interpret_request(RawEvent& event) {
  if ((present_ & (bit_of(Field::image) | kImageParts)) != 0) {
    interpret_image();
    event.image = &image_;
  } else if (const auto* shape = get(Field::shape)) {
    read_dimensions(*shape, dimensions_);
    event.shape = dimensions_;
  }
  if (const auto* value = get(Field::dtype)) event.dtype = read_dtype(value->word());
  if (const auto* value = get(Field::tag)) event.tag = value->text(texts_);
  if (const auto* value = get(Field::stack)) event.stack = value->text(texts_);
  if (const auto* value = get(Field::held_memory); value != nullptr && event.is_refusal())
    event.held = value->text(texts_);
  if (const auto* value = get(Field::stream)) event.stream = value->id(texts_);
  if (const auto* value = get(Field::alignment)) event.alignment = value->whole();
  if (const auto* value = get(Field::separate)) event.separate = value->boolean();
  if (const auto* value = get(Field::never_mapped)) event.never_mapped = value->boolean();
  if (const auto* value = get(Field::buffer_flags))
    event.buffer_flags = read_flags32(*value, FlagSet::buffer_flags);
  if (const auto* value = get(Field::fill)) event.fill = read_keyword(*value, kFills);
  if (const auto* value = get(Field::memory)) event.memory = read_flags32(*value, FlagSet::memory);
  if (const auto* value = get(Field::prefer)) event.prefer = read_flags32(*value, FlagSet::memory);
  if (const auto* value = get(Field::usage)) {
    event.usage =
        read_flags(*value, event.image != nullptr ? FlagSet::image_usage : FlagSet::buffer_usage);
  }
}

void EventDecoder::interpret_image() {
  if (const auto* whole = get(Field::image)) {
    std::optional<simdjson::dom::element> object = whole->json();
    if (!object) {
      // A CSV cell; pandas writes the object with single quotes.
      std::string cell(whole->word());
      std::ranges::replace(cell, '\'', '"');
      if (const auto parsed = image_parser_.parse(cell); parsed.error() == simdjson::SUCCESS) {
        object = parsed.value_unsafe();
      }
    }
    if (!object || !object->is_object()) {
      whole->refuse(R"(an object such as {"extent":[64,64,1],"format":"R8G8B8A8_UNORM"})");
    }
    collect_object(*object, "image.");
  }

  image_ = {};
  const FieldValue& extent = require(Field::image_extent, "the image");
  read_dimensions(extent, dimensions_);
  if (dimensions_.empty() || dimensions_.size() > 3 || std::ranges::max(dimensions_) > kNone) {
    extent.refuse("[width, height, depth], each below 2^32");
  }
  std::ranges::copy(dimensions_, image_.extent.begin());
  image_.dimensions = image_.extent[2] > 1 ? 3 : 2;

  image_.format = read_format(require(Field::image_format, "the image"));
  if (const auto* value = get(Field::image_flags))
    image_.flags = read_flags32(*value, FlagSet::image_flags);
  if (const auto* value = get(Field::image_view_formats)) {
    if (!value->items(kListSeparators, kMostItems, items_))
      fail("'{}' lists more than the limit of {} formats", value->name(), kMostItems);
    for (const FieldValue& item : items_) image_.view_formats.push_back(read_format(item));
  }

  if (const auto* value = get(Field::image_type))
    image_.dimensions = read_keyword(*value, kImageTypes);
  if (const auto* value = get(Field::image_tiling))
    image_.linear_tiling = read_keyword(*value, kTilings);
  if (const auto* value = get(Field::image_mips)) image_.mips = value->whole32();
  if (const auto* value = get(Field::image_layers)) image_.layers = value->whole32();
  if (const auto* value = get(Field::image_samples)) image_.samples = value->whole32();
}

std::string EventDecoder::read_format(const FieldValue& value) {
  if (value.is_number()) return format_name(value.whole32());
  const std::string_view typed = value.text(texts_);
  const ImageFormat* format = find_format(typed);
  return std::string(format != nullptr ? format->name : typed);
}

void EventDecoder::read_dimensions(const FieldValue& value, std::vector<uint64_t>& out) {
  if (const uint64_t rank = builder_.limits().rank; !value.items(",; xX*", rank, items_))
    fail("'{}' has more than the limit of {} dimensions; raise --limit rank", value.name(), rank);
  if (!value.json()) {
    // Each separator must stand between two numbers: "2,,3" and "0x10" are no shapes.
    const std::string_view text = value.word();
    const auto separators = static_cast<size_t>(std::ranges::count_if(
        text, [](char c) { return std::string_view(",;xX*").find(c) != std::string_view::npos; }));
    const bool bracketed = text.ends_with(']') || text.ends_with(')');
    const size_t trailing = text.ends_with(",)") ? 1 : 0;
    if (text.starts_with("0x") || (items_.empty() && !bracketed) ||
        separators - trailing >= std::max<size_t>(items_.size(), 1)) {
      value.refuse("a list of whole numbers such as [2,3] or 2x3");
    }
  }
  out.clear();
  for (const FieldValue& item : items_) out.push_back(item.whole());
}

uint64_t EventDecoder::read_flags(const FieldValue& value, FlagSet set) {
  if (!value.items(kListSeparators, kMostItems, items_))
    fail("'{}' lists more than the limit of {} flags", value.name(), kMostItems);
  uint64_t flags = 0;
  for (const FieldValue& item : items_) {
    if (item.is_number()) {
      flags |= set == FlagSet::buffer_usage ? item.whole() : item.whole32();
    } else {
      flags |= parse_flag(set, item.word());
    }
  }
  if (set == FlagSet::memory && flags > UINT16_MAX) value.refuse("a list of memory properties");
  return flags;
}

DType EventDecoder::read_dtype(std::string_view word) {
  if (word != last_dtype_word_) {
    last_dtype_ = parse_dtype(word);
    last_dtype_word_ = word;
  }
  return last_dtype_;
}

}  // namespace vkpool
