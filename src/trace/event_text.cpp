#include "trace/event_text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/vulkan_flags.h"

// The recording layer runs this in other programs' hot paths, so it builds no temporary strings.

namespace vkpool {
namespace {

void append_number(std::string_view before, uint64_t number, std::string& out) {
  std::array<char, 20> digits{};
  out += before;
  const char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  out.append(digits.data(), static_cast<size_t>(end - digits.data()));
}

void append_text(std::string_view before, std::string_view text, std::string& out) {
  if (text.empty()) return;
  out += before;
  append_json_text(text, out);
}

void append_id(std::string_view before, const RawId& id, std::string& out) {
  if (id.text.empty()) append_number(before, id.number, out);
  append_text(before, id.text, out);
}

template <typename Numbers>
void append_numbers(std::string_view before, const Numbers& numbers, std::string& out) {
  out += before;
  std::string_view separator;
  for (const uint64_t number : numbers) append_number(std::exchange(separator, ","), number, out);
  out += ']';
}

void append_flags(std::string_view before, FlagSet set, uint64_t flags, std::string& out) {
  out += before;
  for (const FlagName& flag : flags_in(set)) {
    if (flags == 0) break;
    if ((flags & flag.bit) == 0) continue;
    flags &= ~uint64_t{flag.bit};
    out.append(1, '"').append(flag.name).append(flags == 0 ? "\"" : "\",");
  }
  if (flags != 0) append_number("", flags, out);
  out += ']';
}

void append_image(const ImageDesc& image, std::string& out) {
  append_number(R"(,"image":{"type":")", image.dimensions, out);
  append_numbers(R"(d","extent":[)", image.extent, out);
  out += R"(,"format":)";
  append_json_text(image.format, out);
  if (image.mips != 1) append_number(R"(,"mips":)", image.mips, out);
  if (image.layers != 1) append_number(R"(,"layers":)", image.layers, out);
  if (image.samples != 1) append_number(R"(,"samples":)", image.samples, out);
  if (image.flags != 0) append_flags(R"(,"flags":[)", FlagSet::image_flags, image.flags, out);
  std::string_view before = R"(,"view_formats":[)";
  for (const std::string& format : image.view_formats)
    append_json_text(format, out += std::exchange(before, ","));
  if (!image.view_formats.empty()) out += ']';
  out += image.linear_tiling ? R"(,"tiling":"linear"})" : "}";
}

void append_request(const RawEvent& event, std::string& out) {
  if (event.shape) append_numbers(R"(,"shape":[)", *event.shape, out);
  if (event.dtype) append_text(R"(,"dtype":)", to_string(*event.dtype), out);
  if (event.image != nullptr) append_image(*event.image, out);
  if (event.alignment != 1) append_number(R"(,"alignment":)", event.alignment, out);
  if (event.usage != 0)
    append_flags(R"(,"usage":[)",
                 event.image != nullptr ? FlagSet::image_usage : FlagSet::buffer_usage, event.usage,
                 out);
  if (event.buffer_flags != 0)
    append_flags(R"(,"buffer_flags":[)", FlagSet::buffer_flags, event.buffer_flags, out);
  if (event.memory) append_flags(R"(,"memory":[)", FlagSet::memory, *event.memory, out);
  if (event.prefer != 0) append_flags(R"(,"prefer":[)", FlagSet::memory, event.prefer, out);
  if (event.separate) out += R"(,"separate":true)";
  if (event.never_mapped) out += kNeverMappedField;
  if (event.fill != Fill::none)
    out += event.fill == Fill::ones ? R"(,"fill":"ones")" : R"(,"fill":"zeros")";
}

}  // namespace

void append_json_text(std::string_view text, std::string& out) {
  if (std::ranges::all_of(text,
                          [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                     nlohmann::json::error_handler_t::replace);
  }
}

std::string recording_header(std::string_view source, std::string_view true_key) {
  std::string header = R"({"format":"vkpool-trace","version":1,"recording":true,"meta":{"source":)";
  append_json_text(source, header);
  append_json_text(true_key, header += ',');
  return header + ":true},\"events\":[\n";
}

void append_open_event(const RawEvent& event, std::string& out) {
  constexpr auto kOpNames =
      std::to_array<std::string_view>({"alloc", "return", "mark", "clear", "end", "reserve",
                                       "release", "retag", "uncounted", "map", "use"});
  out.append(R"({"op":")").append(kOpNames.at(static_cast<size_t>(event.op))).append(1, '"');
  if (event.op == RawOp::mark || event.op == RawOp::uncounted) {
    append_text(R"(,"name":)", event.name, out);
    if (event.mark_source)
      append_text(R"(,"mark_source":)",
                  kMarkSourceNames.at(static_cast<size_t>(*event.mark_source)), out);
  } else if (event.op != RawOp::clear && event.op != RawOp::end) {
    append_id(R"(,"id":)", event.id, out);
  }
  if (event.op == RawOp::use && event.together) out += R"(,"together":true)";
  if (event.size) append_number(R"(,"size":)", *event.size, out);
  if (event.op == RawOp::alloc) append_request(event, out);
  if ((event.op == RawOp::alloc || event.op == RawOp::reserve) &&
      (event.stream.number != 0 || !event.stream.text.empty()))
    append_id(R"(,"stream":)", event.stream, out);
  append_text(R"(,"tag":)", event.tag, out);
  append_text(R"(,"stack":)", event.stack, out);
  if (!event.held.empty()) out.append(R"(,"held_memory":)").append(event.held);
  if (event.time_ns) append_number(R"(,"time_ns":)", *event.time_ns, out);
}

}  // namespace vkpool
