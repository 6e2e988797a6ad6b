#include "trace/trace_writer.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "core/image_format.h"
#include "core/text.h"
#include "core/units.h"
#include "trace/event_text.h"
#include "trace/meta.h"

namespace vkpool {
namespace {

struct FileForm {
  bool gzip = false;
  bool zstd = false;
  bool lines = false;
  bool foreign = false;
};

FileForm form_of(const std::string& file) {
  const std::string lower = to_lower(file);
  std::string_view name = lower;
  FileForm form{remove_suffix(name, ".gz"), remove_suffix(name, ".zst")};
  form.lines = name.ends_with(".jsonl");
  form.foreign = name.ends_with(".csv") || name.ends_with(".pickle");
  return form;
}

std::string to_gzip(std::string& text) {
  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kGzipWrapper,
                   MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  // zlib counts in `long`, which has 32 bits on Windows, so both sides go by pieces.
  std::string out;
  std::string piece(kMB, '\0');
  size_t given = 0;
  for (int code = Z_OK; code == Z_OK; given -= stream.avail_in) {
    stream.next_in = reinterpret_cast<Bytef*>(text.data() + given);
    stream.avail_in = static_cast<uInt>(std::min<uint64_t>(text.size() - given, kGB));
    given += stream.avail_in;
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    code = deflate(&stream, given == text.size() ? Z_FINISH : Z_NO_FLUSH);
    out.append(piece, 0, piece.size() - stream.avail_out);
  }
  deflateEnd(&stream);
  return out;
}

std::string to_zstd(const std::string& text) {
  std::string out(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress(out.data(), out.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) fail("cannot compress the trace: {}", ZSTD_getErrorName(size));
  out.resize(size);
  return out;
}

bool asks_for_nothing(const RawEvent& event) {
  if (event.image != nullptr)
    return std::ranges::count(event.image->extent, 0) > 0 ||
           (event.size == 0 && find_format(event.image->format) == nullptr);
  return event.size ? *event.size == 0 : event.shape && std::ranges::count(*event.shape, 0) > 0;
}

}  // namespace

void require_trace_file_name(const std::string& file) {
  if (form_of(file).foreign)
    fail(
        "a trace is written as JSON, so {} would mislead; use .json or .jsonl, with .gz or .zst if "
        "you like",
        quote(file));
}

RawId TraceWriter::disguise(const RawId& id, TextTable& table) {
  return {1 + table.intern(id.text.empty() ? std::to_string(id.number) : std::string(id.text))};
}

std::string TraceWriter::label(const char* kind, std::string_view text, TextTable& table) const {
  return anonymize_ && !text.empty() ? fmt::format("{} {}", kind, 1 + table.intern(text))
                                     : std::string(text);
}

void TraceWriter::take(const RawEvent& event) {
  if (event.op == RawOp::retag || event.op == RawOp::map || event.op == RawOp::uncounted) return;
  if (event.mark_source) {
    mark_choice_.add(*event.mark_source);
    candidates_.emplace_back(lines_.size(), *event.mark_source);
  }
  ended_ = event.op == RawOp::end;
  RawEvent copy = event;
  copy.tag = copy.stack = {};
  copy.mark_source.reset();
  copy.never_mapped = false;
  const std::string name = label("phase", event.name, marks_);
  copy.name = name;
  ImageDesc image;
  if (anonymize_) {
    if (event.image != nullptr) {
      copy.image = &(image = *event.image);
      if (!format_value(image.format)) image.format = label("format", image.format, formats_);
      std::erase_if(image.view_formats,
                    [](const std::string& view) { return !format_value(view); });
    }
    if (event.op != RawOp::mark && event.op != RawOp::clear) copy.id = disguise(event.id, ids_);
    if (event.stream.number != 0 || !event.stream.text.empty())
      copy.stream = disguise(event.stream, streams_);
    if (!first_time_) first_time_ = event.time_ns;
    if (event.time_ns)
      copy.time_ns = *event.time_ns - std::min(*event.time_ns, first_time_.value_or(0));
  }
  append_open_event(copy, lines_);
  if (event.op == RawOp::alloc && !asks_for_nothing(event)) request_ends_.push_back(lines_.size());
  lines_ += '\n';
}

std::string TraceWriter::header(const Trace& trace) const {
  std::string out = R"({"format":"vkpool-trace","version":1,)";
  if (ended_ || trace.cut_short) out += R"("recording":true,)";
  out += R"("meta":{)";
  for (const auto& [key, json] : meta_to_write(trace, anonymize_)) {
    if (out.back() != '{') out += ',';
    append_json_text(key, out);
    out += ':' + json;
  }
  return out + '}';
}

void TraceWriter::append_labels(const Trace& trace, uint32_t request, std::string& out) {
  const TraceRequest& record = trace.requests.at(request);
  if (trace.specs[record.spec].intent == Intent::never_mapped) out += kNeverMappedField;
  if (record.tag != 0)
    append_json_text(label("tag", trace.labels[record.tag], tags_), out += R"(,"tag":)");
  // A role may be anyone's text.
  if (const uint32_t role = trace.role_of(request); role != 0 && !anonymize_)
    append_json_text(trace.labels[role], out += R"(,"role":)");
  if (const uint32_t module = trace.module_of(request); module != 0)
    append_json_text(label("module", trace.labels[module], modules_), out += R"(,"module":)");
  const auto stack = split(trace.labels[record.stack], "\n");
  for (size_t frame = 0; frame < stack.size(); ++frame)
    append_json_text(label("frame", stack[frame], frames_),
                     out += frame == 0 ? R"(,"stack":[)" : ",");
  if (!stack.empty()) out += ']';
}

std::string TraceWriter::finish(const Trace& trace, const std::string& file) && {
  FileForm form = form_of(file);
  // A header alone on its line would be taken for another kind of file.
  form.lines = form.lines && !lines_.empty();
  std::string out = header(trace) + (form.lines ? "}\n" : ",\"events\":[\n");
  uint32_t request = 0;
  const size_t header_bytes = out.size();
  const MarkSource best = mark_choice_.best();
  auto candidate = candidates_.begin();
  for (size_t start = 0, end = 0; start < lines_.size(); start = end + 1) {
    end = lines_.find('\n', start);
    if (candidate != candidates_.end() && candidate->first == start &&
        (candidate++)->second != best)
      continue;
    if (out.size() > header_bytes) out += form.lines ? "\n" : ",\n";
    out.append(lines_, start, end - start);
    if (request < request_ends_.size() && request_ends_[request] == end)
      append_labels(trace, request++, out);
    out += '}';
  }
  if (out.size() > header_bytes) out += '\n';
  if (!form.lines) out += "]}\n";
  lines_ = {};
  if (form.gzip) return to_gzip(out);
  return form.zstd ? to_zstd(out) : std::move(out);
}

}  // namespace vkpool
