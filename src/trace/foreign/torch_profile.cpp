#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "trace/foreign/common.h"
#include "trace/json_splitter.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

/// Nearly every allocation is made inside these operators, so they say nothing about who asked.
bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name == "aten::resize_" || name == "aten::resize_as_";
}

class ProfileReader {
 public:
  ProfileReader(Input& input, TraceBuilder& builder)
      : splitter_(input, builder.limits()), builder_(builder) {}

  void read() {
    if (splitter_.peek() == '[') {
      read_events();
    } else {
      read_object();
    }
    if (splitter_.peek() != JsonSplitter::kEnd) splitter_.refuse("the end of the file");
    if (memory_.empty())
      fail(
          "it has no [memory] events; profile with profile_memory=True. A PyTorch built without "
          "Kineto, such as Debian's, exports none: use vkpool_torch there");
    emit(choose_trace_device(requests_, builder_));
  }

 private:
  struct Slice {
    double start = 0;
    double end = 0;
    uint32_t name = 0;
  };

  struct Thread {
    std::vector<Slice> operators;
    size_t begun = 0;
    /// Outermost first.
    std::vector<Slice> open;
  };

  struct MemoryEvent {
    double time = 0;
    int64_t bytes = 0;
    uint64_t address = 0;
    uint64_t line = 0;
    uint32_t thread = 0;
    uint32_t device = 0;
    /// The total that the file says is allocated after this event.
    int64_t total = 0;
  };

  void read_object() {
    if (!splitter_.accept('{')) splitter_.refuse("an object with 'traceEvents'");
    while (!splitter_.accept('}')) {
      const bool is_events = splitter_.take_value() == R"("traceEvents")";
      if (!splitter_.accept(':')) splitter_.refuse("':'");
      if (is_events) {
        read_events();
      } else {
        splitter_.take_value();
      }
      if (!splitter_.accept(',') && splitter_.peek() != '}') splitter_.refuse("',' or '}'");
    }
  }

  void read_events() {
    if (!splitter_.accept('[')) splitter_.refuse("a list of events");
    while (!splitter_.accept(']')) {
      const uint64_t line = splitter_.line();
      const std::string_view text = splitter_.take_value();
      // Only what is needed is parsed: kernel names and Python frames are not always valid JSON.
      const auto mentions = [&](std::string_view word) {
        return text.find(word) != std::string_view::npos;
      };
      if (mentions(R"("[memory]")") || mentions(R"("cpu_op")") || mentions(R"("Operator")") ||
          mentions(R"("ProfilerStep#)")) {
        at_line(line, [&] { read_event(JsonNode::parse(parser_, text), line); });
      }
      if (!splitter_.accept(',') && splitter_.peek() != ']') splitter_.refuse("',' or ']'");
    }
  }

  void read_event(const JsonNode& event, uint64_t line) {
    const std::string_view name = event["name"].text();
    const uint32_t thread = thread_ids_.intern(event["pid"].json() + ' ' + event["tid"].json());
    threads_.resize(thread_ids_.size());
    if (name == "[memory]") {
      const JsonNode args = event["args"];
      const int64_t type = args["Device Type"] ? args["Device Type"].integer() : 0;
      const std::string device =
          type == 0 ? "cpu"
                    : fmt::format("{}:{}", type == 1 ? "cuda" : fmt::format("type{}", type),
                                  args["Device Id"].integer());
      // Some versions print an address as a signed number.
      const JsonNode address = args["Addr"];
      const MemoryEvent& added = memory_.emplace_back(
          MemoryEvent{event["ts"].real(), args["Bytes"].integer(),
                      address.json().starts_with('-') ? static_cast<uint64_t>(address.integer())
                                                      : address.whole(),
                      line, thread, names_.intern(device),
                      args["Total Allocated"] ? args["Total Allocated"].integer() : 0});
      builder_.limits().require_events_within(memory_.size());
      requests_[device] += added.bytes > 0 ? 1 : 0;
    } else if (event["ph"].text() == "X" && !event["cat"].text().starts_with("gpu_")) {
      const double start = event["ts"].real();
      const Slice slice{start, start + event["dur"].real(), names_.intern(name)};
      (name.starts_with("ProfilerStep#") ? steps_ : threads_[thread].operators).push_back(slice);
    }
  }

  /// The operators that enclose `time`, innermost first. Times come in order.
  std::vector<std::string> enclosing(Thread& thread, double time) const {
    constexpr size_t kMostFrames = 24;
    for (; thread.begun < thread.operators.size() && thread.operators[thread.begun].start <= time;
         ++thread.begun) {
      const Slice& next = thread.operators[thread.begun];
      while (!thread.open.empty() && thread.open.back().end <= next.start) thread.open.pop_back();
      thread.open.push_back(next);
    }
    while (!thread.open.empty() && thread.open.back().end < time) thread.open.pop_back();
    std::vector<std::string> names;
    for (auto slice = thread.open.rbegin();
         slice != thread.open.rend() && names.size() < kMostFrames; ++slice)
      names.push_back(names_[slice->name]);
    return names;
  }

  void emit(const std::string& device) {
    const auto outer_first = [](const Slice& slice) { return std::pair(slice.start, -slice.end); };
    for (Thread& thread : threads_) std::ranges::stable_sort(thread.operators, {}, outer_first);
    std::ranges::stable_sort(steps_, {}, outer_first);
    std::ranges::stable_sort(memory_, {}, &MemoryEvent::time);

    const auto first = std::ranges::find(memory_, names_.intern(device), &MemoryEvent::device);
    if (first != memory_.end() && first->total > std::max<int64_t>(first->bytes, 0)) {
      const std::string text =
          format_size(static_cast<uint64_t>(first->total) - static_cast<uint64_t>(first->bytes)) +
          " were allocated before the profile began, and are in no figure";
      builder_.warn(0, text);
      builder_.add_caveat({caveat_kind::kOlderMemory, text + '.'});
    }

    auto step = steps_.begin();
    for (const MemoryEvent& each : memory_) {
      if (names_[each.device] != device || each.bytes == 0) continue;
      for (; step != steps_.end() && step->start <= each.time; ++step)
        builder_.add({.op = RawOp::mark, .name = names_[step->name]}, 0);
      const std::string id = fmt::format("{:#x}", each.address);
      const double nanoseconds = std::min((each.time - memory_.front().time) * 1000, 0x1p63);
      RawEvent event{.op = RawOp::give_back,
                     .id = {.text = id},
                     .time_ns = static_cast<uint64_t>(std::round(nanoseconds))};
      std::vector<std::string> operators;
      std::string stack;
      if (each.bytes > 0) {
        operators = enclosing(threads_[each.thread], each.time);
        event.op = RawOp::alloc;
        event.size = each.bytes;
        event.stack = stack = join(operators, "\n");
        const auto asker = std::ranges::find_if_not(operators, only_allocates);
        if (!operators.empty()) event.tag = asker == operators.end() ? operators.back() : *asker;
      }
      at_line(each.line, [&] { builder_.add(event, each.line); });
    }
  }

  JsonSplitter splitter_;
  TraceBuilder& builder_;
  simdjson::dom::parser parser_;
  TextTable names_;
  TextTable thread_ids_;
  std::vector<Thread> threads_;
  std::vector<Slice> steps_;
  std::vector<MemoryEvent> memory_;
  std::map<std::string, uint64_t> requests_;
};

}  // namespace

void read_torch_profile(Input& input, TraceBuilder& builder) {
  ProfileReader(input, builder).read();
}

}  // namespace vkpool
