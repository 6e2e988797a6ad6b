#include <absl/cleanup/cleanup.h>
#include <simdjson.h>

#include <string>
#include <vector>

#include "core/suggest.h"
#include "core/text.h"
#include "trace/batch_pipeline.h"
#include "trace/event_decoder.h"
#include "trace/json_splitter.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

constexpr uint64_t kTraceVersion = 1;
/// Events go to simdjson in batches this large: starting it costs as much as parsing one event.
constexpr size_t kBatchBytes = 32 * kKB;

std::string explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::NUMBER_ERROR: return "a number is malformed or does not fit 64 bits";
    case simdjson::UTF8_ERROR: return "the text is not UTF-8; save the file as UTF-8";
    case simdjson::STRING_ERROR: return "a string has a bad escape; write a backslash as \\\\";
    case simdjson::UNESCAPED_CHARS: return "a string holds a raw control character";
    default:
      return "check the commas, colons and double quotes, and that there is no NaN or Infinity";
  }
}

std::optional<simdjson::dom::element> member(simdjson::dom::element object, std::string_view key) {
  simdjson::dom::element value;
  if (object.at_key_case_insensitive(key).get(value) != simdjson::SUCCESS || value.is_null()) {
    return std::nullopt;
  }
  return value;
}

bool is_header(simdjson::dom::element object) {
  return !member(object, "op") && (member(object, "format") || member(object, "version") ||
                                   member(object, "meta") || member(object, "recording"));
}

class JsonReader {
 public:
  JsonReader(Input& input, TraceBuilder& builder)
      : input_(input), splitter_(input, builder.limits()), builder_(builder), decoder_(builder) {}

  void read() {
    try {
      if (splitter_.peek() == '[') {
        read_array();
      } else {
        read_object_or_lines();
      }
      if (splitter_.peek() != JsonSplitter::kEnd) splitter_.refuse("the end of the file");
    } catch (const BrokenJson& broken) {
      flush();  // An earlier fault is reported first, and the header may be among the events.
      const bool at_the_cut =
          builder_.ended() ? splitter_.peek() == JsonSplitter::kEnd : splitter_.on_last_line();
      if (!builder_.recording() || !broken.unfinished() || !at_the_cut) throw;
    } catch (const InputError&) {
      flush();
      throw;
    }
    flush();
  }

 private:
  struct Queued {
    size_t offset;
    size_t length;
    uint64_t line;
  };

  void read_array() {
    if (!splitter_.accept('[')) splitter_.refuse("a list of events");
    BatchPipeline pipeline = make_pipeline(/*in_array=*/true);
    while (!splitter_.accept(']')) {
      if (take_batches(pipeline)) continue;
      queue_event();
      if (!splitter_.accept(',') && splitter_.peek() != ']') splitter_.refuse("',' or ']'");
    }
    flush();
  }

  /// The first object is walked key by key, because it may hold all the events.
  void read_object_or_lines() {
    const uint64_t line = splitter_.line();
    std::string others = "{";
    bool has_events = false;
    splitter_.accept('{');
    while (!splitter_.accept('}')) {
      if (splitter_.peek() != '"') splitter_.refuse("a key in double quotes");
      const std::string key(splitter_.take_value());
      if (!splitter_.accept(':')) splitter_.refuse("':'");
      if (to_lower(key) == "\"events\"") {
        if (has_events) throw LineError(splitter_.line(), "'events' is given twice");
        has_events = true;
        read_header(parse(others + "}", line), line);
        read_array();
      } else {
        keep_member(key, others);
      }
      if (!splitter_.accept(',') && splitter_.peek() != '}') splitter_.refuse("',' or '}'");
    }
    others += "}";
    if (has_events) {
      read_header(parse(others, line), line);
    } else {
      read_lines(others, line);
    }
  }

  void keep_member(const std::string& key, std::string& object) {
    const std::string name = key.substr(1, key.size() - 2);
    if (splitter_.peek() == '[' && closest(name, {"events"})) near_events_ = name;
    if (object.size() > 1) object += ',';
    object += key + ':';
    object += splitter_.take_value();
    if (object.size() > builder_.limits().event_bytes) {
      throw LineError(splitter_.line(),
                      fmt::format("the header is longer than the limit of {}; raise --limit line",
                                  format_size(builder_.limits().event_bytes)));
    }
  }

  void read_lines(const std::string& first, uint64_t line) {
    const simdjson::dom::element object = parse(first, line);
    const bool is_event = member(object, "op") || member(object, "id");
    if (is_event || is_header(object)) take_record(object, line);
    splitter_.accept(',');
    const bool alone = splitter_.peek() == JsonSplitter::kEnd && !builder_.recording();
    if (!is_event && (records_ == 0 || alone)) {
      if (near_events_) throw LineError(line, unknown_name("key", *near_events_, {"events"}));

      throw LineError(line, "this is not a vkpool trace: it has neither 'events' nor an 'op'");
    }
    BatchPipeline pipeline = make_pipeline(/*in_array=*/false);
    while (splitter_.peek() != JsonSplitter::kEnd) {
      if (!take_batches(pipeline)) queue_event();
      splitter_.accept(',');
    }
  }

  BatchPipeline make_pipeline(bool in_array) {
    return {input_, builder_.limits(), in_array, builder_.options().threads};
  }

  /// Returns false if it took no events.
  bool take_batches(BatchPipeline& pipeline) {
    // Waiting this long after a wrong guess keeps a file from being parsed twice throughout.
    constexpr uint64_t kMostWait = 256;
    const uint64_t before = records_ + queued_.size();
    if (before < next_guess_ || builder_.options().threads == 0) return false;
    pipeline.run([&](const EventBatch& batch) {
      flush();
      decoder_.decode(batch, splitter_.line());
      records_ += batch.events().entries().size();
      splitter_.skip_lines(batch.lines().back());
    });
    const uint64_t taken = records_ + queued_.size() - before;
    wait_ = taken > kMostWait ? 1 : std::min(2 * wait_, kMostWait);
    next_guess_ = before + taken + wait_;
    return taken > 0;
  }

  void queue_event() {
    if (splitter_.peek() != '{') splitter_.refuse(R"(an event such as {"op":"alloc",...})");
    const uint64_t line = splitter_.line();
    const std::string_view text = splitter_.take_value();
    batch_ += batch_.empty() ? '[' : ',';
    queued_.push_back({batch_.size(), text.size(), line});
    batch_ += text;
    if (batch_.size() >= kBatchBytes) flush();
  }

  void flush() {
    if (queued_.empty()) return;
    // The queue empties even if an event has a fault, so that no event is taken twice.
    const absl::Cleanup empty_the_queue = [&] {
      batch_.clear();
      queued_.clear();
    };
    batch_ += ']';
    batch_.reserve(batch_.size() + simdjson::SIMDJSON_PADDING);
    simdjson::dom::array records;
    if (parser_.parse(batch_).get(records) == simdjson::SUCCESS) {
      const Queued* place = queued_.data();
      for (const simdjson::dom::element record : records) take_record(record, (place++)->line);
    } else {
      // The events are parsed one at a time, to find the line at fault.
      for (const Queued& place : queued_) {
        take_record(parse(batch_.substr(place.offset, place.length), place.line), place.line);
      }
    }
  }

  void take_record(const simdjson::dom::element& record, uint64_t line) {
    if (records_++ == 0 && is_header(record)) {
      read_header(record, line);
    } else {
      decoder_.decode(record, line);
    }
  }

  simdjson::dom::element parse(const std::string& text, uint64_t line) {
    simdjson::dom::element value;
    if (const auto error = parser_.parse(text).get(value); error != simdjson::SUCCESS) {
      throw LineError(line, fmt::format("invalid JSON in {}: {}", quote(text), explain(error)));
    }
    return value;
  }

  void read_header(simdjson::dom::element header, uint64_t line) try {
    TextStore texts;
    if (const auto format = member(header, "format")) {
      const FieldValue value("format", *format);
      if (to_lower(value.word()) != "vkpool-trace") value.refuse("'vkpool-trace' in a trace");
    }
    if (const auto version = member(header, "version")) {
      const uint64_t number = FieldValue("version", *version).whole();
      if (number > kTraceVersion) {
        fail("the trace has version {}, and this vkpool reads up to version {}; upgrade vkpool",
             number, kTraceVersion);
      }
      if (number == 0) fail("'version' must be {}, not 0", kTraceVersion);
    }
    const auto meta = member(header, "meta");
    if (const auto name = meta ? member(*meta, "name") : std::nullopt) {
      builder_.set_name(FieldValue("meta.name", *name).text(texts));
    }
    if (meta && meta->is_object()) {
      for (const auto [key, value] : simdjson::dom::object(*meta))
        builder_.set_meta(key, simdjson::minify(value));
    }
    const auto recording = member(header, "recording");
    if (recording && FieldValue("recording", *recording).boolean()) builder_.set_recording();
  } catch (const InputError& error) {
    throw LineError(line, error.what());
  }

  Input& input_;
  JsonSplitter splitter_;
  TraceBuilder& builder_;
  EventDecoder decoder_;
  simdjson::dom::parser parser_;
  /// The first record may be a header, which only `take_record` knows.
  uint64_t next_guess_ = 1;
  uint64_t wait_ = 1;
  std::string batch_;
  std::vector<Queued> queued_;
  uint64_t records_ = 0;
  /// The key of a list that may have been meant as "events".
  std::optional<std::string> near_events_;
};

}  // namespace

void read_json_trace(Input& input, TraceBuilder& builder) { JsonReader(input, builder).read(); }

}  // namespace vkpool
