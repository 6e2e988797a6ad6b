#include "trace/formats.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <set>

#include "core/suggest.h"
#include "core/text.h"
#include "trace/foreign/common.h"
#include "trace/json_splitter.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

struct TraceFormat {
  std::string_view name;
  /// The title is empty where the events are in vkpool's own format, and so are read strictly.
  std::string_view title;
  void (*read_stream)(Input&, TraceBuilder&) = nullptr;
  void (*read_table)(CsvRows&, TraceBuilder&) = nullptr;
  /// A table is in this format if it has all the columns of one of these lists.
  std::vector<std::vector<std::string_view>> headers;
  /// A JSON file is in this format if its first object has one of these keys.
  std::vector<std::string_view> keys;
};

const std::vector<TraceFormat>& trace_formats() {
  static const std::vector<TraceFormat> formats{
      {"vkpool", "", read_json_trace, read_csv_trace, {{"op"}}, {"op", "events", "format"}},
      {"torch-snapshot", source_word::kTorchSnapshot, read_torch_snapshot},
      {"torch-profiler",
       source_word::kTorchProfiler,
       read_torch_profile,
       nullptr,
       {},
       {"traceEvents", "schemaVersion", "ph"}},
      {"gfxreconstruct",
       "GFXReconstruct capture",
       read_gfxreconstruct,
       nullptr,
       {},
       {"header", "vkFunc", "function"}},
      {"vma", source_word::kVmaDump, read_vma_dump, nullptr, {}, {"Total", "DefaultPools"}},
      {"rmm", source_word::kRmmLog, nullptr, read_rmm_log, {{"action", "pointer"}}},
      {"minimalloc",
       "minimalloc CSV",
       nullptr,
       read_minimalloc,
       {{"upper", "size"}, {"end", "size"}}},
      {"plan", "vkpool plan", read_json_plan},
      {"onnx", "", read_onnx_model},
  };
  return formats;
}

const TraceFormat& format_named(std::string_view name) {
  return *std::ranges::find(trace_formats(), name, &TraceFormat::name);
}

/// Returns the keys of the first object, up to the first long value.
std::set<std::string, std::less<>> first_keys(std::string_view start) {
  Input input(start);
  JsonSplitter splitter(input, {});
  std::set<std::string, std::less<>> keys;
  try {
    splitter.accept('[');
    for (bool more = splitter.accept('{'); more && splitter.peek() == '"';
         more = splitter.accept(',')) {
      const std::string_view key = splitter.take_value();
      keys.emplace(key.substr(1, key.size() - 2));
      splitter.accept(':');
      splitter.take_value();
    }
  } catch (const LineError&) {
    return keys;  // The format's own reader reports a real fault.
  }
  return keys;
}

const TraceFormat& json_format(std::string_view start) {
  const auto keys = first_keys(start);
  if (!keys.contains("op") && (keys.contains("arena_bytes") || keys.contains("arenas")))
    return format_named("plan");
  const auto found = std::ranges::find_if(trace_formats(), [&](const TraceFormat& format) {
    return std::ranges::any_of(format.keys,
                               [&](std::string_view key) { return keys.contains(key); });
  });
  return found == trace_formats().end() ? trace_formats().front() : *found;
}

constexpr std::string_view kUtf16Mark = "\xFF\xFE";

/// D3D12MA gives its dump as UTF-16, and programs write that to a file as it is.
bool is_utf16_dump(std::string_view start) {
  constexpr std::string_view kFirstKey("G\0e\0n\0e\0r\0a\0l\0", 14);
  constexpr size_t kLatestPlace = 64;
  return start.substr(0, kLatestPlace).find(kFirstKey) != std::string_view::npos;
}

std::string from_utf16(std::string_view bytes) {
  remove_prefix(bytes, kUtf16Mark);
  std::u16string text(bytes.size() / 2, u'\0');
  std::memcpy(text.data(), bytes.data(), 2 * text.size());
  try {
    return std::filesystem::path(text).string();
  } catch (const std::filesystem::filesystem_error&) {
    fail("its UTF-16 text is damaged; write the dump again");
  }
}

/// Text may have stray bytes of another encoding, but it has next to no control characters.
bool is_binary(std::string_view start) {
  constexpr size_t kMostControlsInText = 2;
  return static_cast<size_t>(std::ranges::count_if(start.substr(0, kKB), [](unsigned char byte) {
           return byte < '\t' || (byte > '\r' && byte < '\x1A');
         })) > kMostControlsInText;
}

/// A model's first field is the version of the format, which is a small number.
bool starts_like_onnx(std::string_view start) {
  constexpr char kFirstField = 0x08;
  constexpr char kVersionsToCome = 0x20;
  return start.size() > 2 && start[0] == kFirstField && start[1] > 0 && start[1] < kVersionsToCome;
}

[[noreturn]] void refuse_other_file(std::string_view path) {
  using Kind = std::pair<std::string_view, std::string_view>;
  constexpr std::string_view kModel = "a model, which has no allocations until it runs";
  constexpr auto kKinds =
      std::to_array<Kind>({{".rmv", "a trace of Radeon Memory Visualizer"},
                           {".rdc", "a RenderDoc capture"},
                           {".sqlite", "a database, perhaps from Nsight Systems"},
                           {".nsys-rep", "a report of Nsight Systems"},
                           {".pte", kModel},
                           {".tflite", kModel},
                           {".gguf", kModel},
                           {".safetensors", kModel}});
  const auto kind = std::ranges::find_if(
      kKinds, [&](const Kind& each) { return to_lower(path).ends_with(each.first); });
  fail(
      "this is {}. vkpool reads its own JSON and CSV traces, PyTorch snapshots and profiles, "
      "GFXReconstruct JSON, VMA and D3D12MA dumps, RMM logs, minimalloc CSV and ONNX models. "
      "`vkpool record` "
      "traces a Vulkan program, and docs/import.md says how to get the others",
      kind == kKinds.end() ? "not a trace, but a binary file" : kind->second);
}

void refuse_what_is_no_trace(std::string_view start) {
  if (start.empty()) fail("the file is empty");
  if (start.starts_with(kUtf16Mark) || start.starts_with("\xFE\xFF"))
    fail("the file is UTF-16; save it as UTF-8");
  if (start.starts_with("GFXR")) {
    fail(
        "this is a binary GFXReconstruct capture; convert it first: gfxrecon-convert --output "
        "capture.jsonl capture.gfxr (add --format jsonl from version 1.0)");
  }
  if (start.starts_with("PK\x03\x04"))
    fail(
        "this is a zip file, perhaps from torch.save; a snapshot comes from "
        "torch.cuda.memory._dump_snapshot()");
  if (start.starts_with("```")) throw LineError(1, "remove the ``` code fence around the trace");
  if (start.starts_with("//") || start.starts_with("/*")) {
    throw LineError(1, "JSON has no comments; move this one into the header's 'meta'");
  }
}

/// Any error of a foreign reader names its format.
template <typename Source>
void read_as(const TraceFormat& format, void (*read)(Source&, TraceBuilder&), Source& source,
             TraceBuilder& builder) {
  if (format.title.empty()) return read(source, builder);
  builder.begin_foreign(format.title);
  try {
    read(source, builder);
  } catch (const LineError& error) {
    throw LineError(error.line(), fmt::format("{}: {}", format.title, error.what()));
  } catch (const InputError& error) {
    fail("{}: {}", format.title, error.what());
  }
}

void read_table(Input& input, const TraceFormat* wanted, TraceBuilder& builder) {
  std::vector<std::vector<std::string_view>> headers;
  std::vector<const TraceFormat*> owners;
  for (const TraceFormat& format : trace_formats()) {
    if (wanted != nullptr && wanted != &format) continue;
    headers.insert(headers.end(), format.headers.begin(), format.headers.end());
    owners.resize(headers.size(), &format);
  }
  CsvRows rows(input, builder.limits().event_bytes);
  const auto header = rows.find_header(headers);
  if (header) return read_as(*owners[*header], owners[*header]->read_table, rows, builder);
  if (wanted != nullptr && !wanted->title.empty()) {
    throw LineError(1, fmt::format("{}: no row of the first 50 has the columns {}", wanted->title,
                                   join({headers[0].begin(), headers[0].end()}, " and ")));
  }
  throw LineError(1,
                  "this is not a trace: JSON starts with '{' or '[', and CSV needs a header row "
                  "such as op,id,size within its first 50 lines. docs/import.md lists the other "
                  "formats that vkpool reads");
}

}  // namespace

std::vector<std::string> trace_format_names() { return names_of(trace_formats()); }

std::string parse_trace_format(std::string_view name) {
  std::string plain = replace_all(to_lower(trim(name)), "_", "-");
  if (std::ranges::count(trace_formats(), plain, &TraceFormat::name) == 0)
    throw InputError(unknown_name("format", name, trace_format_names()));
  return plain;
}

std::string_view tell_format(Input& input) {
  std::string_view start = input.peek(64 * kKB);
  remove_prefix(start, "\xEF\xBB\xBF");
  start = trim(start);
  if (start.empty()) return "";
  if (is_utf16_dump(start)) return "vma";
  if (start.front() == '\x80' || start.starts_with("GFXR")) return "capture";
  if (starts_like_onnx(start)) return "onnx";
  if (start.front() == '{' || start.front() == '[') {
    const TraceFormat& format = json_format(start);
    if (!format.title.empty()) return format.name;
    const std::string lower = to_lower(start);
    const auto keys = first_keys(lower);
    const bool own = keys.contains("format") ? lower.find("\"vkpool-trace\"") != std::string::npos
                                             : keys.contains("op") || keys.contains("events");
    return own ? format.name : "";
  }
  for (const TraceFormat& format : trace_formats()) {
    Input table(start);
    CsvRows rows(table, start.size() + 1);
    if (!format.headers.empty() && rows.find_header(format.headers))
      return rows.column({"offset"}) && format.name == "minimalloc" ? "plan" : format.name;
  }
  return "";
}

void read_any_format(Input& input, TraceBuilder& builder) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (input.peek(kByteOrderMark.size()).starts_with(kByteOrderMark))
    input.consume(kByteOrderMark.size());
  const std::string_view start = trim(input.peek(64 * kKB));
  if (is_utf16_dump(start)) {
    Input converted(from_utf16(read_document(input, builder.limits())));
    return read_as(format_named("vma"), read_vma_dump, converted, builder);
  }
  refuse_what_is_no_trace(start);
  const bool json = start.front() == '{' || start.front() == '[';

  const TraceFormat* format = nullptr;
  if (!builder.options().format.empty()) {
    format = &format_named(builder.options().format);
  } else if (start.front() == '\x80' || start.starts_with("(dp") || start.starts_with("}q")) {
    format = &format_named("torch-snapshot");
  } else if (json) {
    format = &json_format(start);
  } else if (starts_like_onnx(start) || to_lower(builder.path()).ends_with(".onnx")) {
    format = &format_named("onnx");
  } else if (is_binary(start)) {
    refuse_other_file(builder.path());
  }
  if (format == nullptr || format->read_stream == nullptr ||
      (format->read_table != nullptr && !json)) {
    read_table(input, format, builder);
  } else {
    read_as(*format, format->read_stream, input, builder);
  }
}

}  // namespace vkpool
