#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "trace/blind_spots.h"
#include "trace/foreign/common.h"
#include "trace/foreign/torch_common.h"
#include "trace/json_splitter.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

/// Nearly every allocation is made inside these operators, so they say nothing about who asked.
bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name == "aten::resize_" || name == "aten::resize_as_";
}

/// Turns "src/model.py(12): forward" into "forward (model.py:12)". Returns nothing for a frame of
/// PyTorch's or a built-in function.
std::string own_frame(std::string_view name) {
  const size_t close = name.find("): ");
  const size_t open = name.rfind('(', close);
  if (close == std::string_view::npos || open == std::string_view::npos ||
      name.starts_with("torch/") || name.find("/torch/") != std::string_view::npos)
    return "";
  const std::string_view path = name.substr(0, open);
  return fmt::format("{} ({}:{})", name.substr(close + 3),
                     path.substr(path.find_last_of("/\\") + 1),
                     name.substr(open + 1, close - open - 1));
}

bool builds_a_model(std::string_view frame) {
  return frame.ends_with(": from_pretrained") ||
         (frame.find("torch/nn/") != std::string_view::npos &&
          (frame.ends_with(": __init__") || frame.ends_with(": _apply") ||
           frame.ends_with(": load_state_dict")));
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

  /// Slices that nest, such as one thread's operators.
  struct Track {
    std::vector<Slice> slices;
    size_t begun = 0;
    /// Outermost first.
    std::vector<Slice> open;
  };

  struct Thread {
    Track operators;
    Track python;
    Track annotations;
  };

  struct Origin {
    std::string tag;
    std::string stack;
    std::string module;
    TorchStage stage = TorchStage::unknown;
  };

  struct MemoryEvent {
    double time = 0;
    int64_t bytes = 0;
    uint64_t address = 0;
    uint64_t line = 0;
    uint32_t thread = 0;
    uint32_t device = 0;
    /// What the file says is allocated, and reserved, after this event.
    int64_t total = 0;
    int64_t reserved = 0;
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
      } else if (mentions(R"("user_annotation")") || mentions(R"("python_function")")) {
        read_if_valid(text, line);
      }
      if (!splitter_.accept(',') && splitter_.peek() != ']') splitter_.refuse("',' or ']'");
    }
  }

  void read_if_valid(std::string_view text, uint64_t line) try {
    read_event(JsonNode::parse(parser_, text), line);
  } catch (const InputError&) {
    return;  // Only a name is lost.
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
                      args["Total Allocated"] ? args["Total Allocated"].integer() : 0,
                      args["Total Reserved"] ? args["Total Reserved"].integer() : 0});
      builder_.limits().require_events_within(memory_.size());
      requests_[device] += added.bytes > 0 ? 1 : 0;
    } else if (event["ph"].text() == "X" && !event["cat"].text().starts_with("gpu_")) {
      const double start = event["ts"].real();
      const Slice slice{start, start + event["dur"].real(), names_.intern(name)};
      const std::string_view category = event["cat"].text();
      if (name.starts_with("ProfilerStep#")) {
        steps_.push_back(slice);
      } else if (category == "user_annotation") {
        threads_[thread].annotations.slices.push_back(slice);
      } else {
        (category == "python_function" ? threads_[thread].python : threads_[thread].operators)
            .slices.push_back(slice);
      }
    }
  }

  /// The names of the slices that enclose `time`, innermost first. Times come in order.
  std::vector<std::string_view> enclosing(Track& track, double time) const {
    constexpr size_t kMostNested = 256;
    for (; track.begun < track.slices.size() && track.slices[track.begun].start <= time;
         ++track.begun) {
      const Slice& next = track.slices[track.begun];
      while (!track.open.empty() && track.open.back().end <= next.start) track.open.pop_back();
      track.open.push_back(next);
    }
    while (!track.open.empty() && track.open.back().end < time) track.open.pop_back();
    std::vector<std::string_view> names;
    for (auto slice = track.open.rbegin(); slice != track.open.rend() && names.size() < kMostNested;
         ++slice)
      names.push_back(names_[slice->name]);
    return names;
  }

  Origin origin_of(const MemoryEvent& event) {
    constexpr size_t kMostFrames = 24;
    Thread& thread = threads_[event.thread];
    const std::vector<std::string_view> operators = enclosing(thread.operators, event.time);
    Origin origin;
    const auto asker = std::ranges::find_if_not(operators, only_allocates);
    if (!operators.empty()) origin.tag = asker == operators.end() ? operators.back() : *asker;
    std::vector<std::string> frames(operators.begin(), operators.end());
    frames.resize(std::min(frames.size(), kMostFrames));
    for (std::string_view name : enclosing(thread.python, event.time)) {
      if (name.ends_with(": _init_group")) origin.stage = TorchStage::building_optimizer;
      if (builds_a_model(name)) origin.stage = std::max(origin.stage, TorchStage::building_model);
      if (remove_prefix(name, "nn.Module: ")) {
        origin.module =
            origin.module.empty() ? std::string(name) : fmt::format("{}.{}", name, origin.module);
        origin.stage = std::max(origin.stage, TorchStage::forward);
      } else if (const std::string frame = own_frame(name);
                 !frame.empty() && frames.size() < 2 * kMostFrames) {
        frames.push_back(frame);
      }
    }
    origin.stack = join(frames, "\n");
    for (const auto& names : {operators, enclosing(thread.annotations, event.time)}) {
      for (const std::string_view name : names) {
        if (name.starts_with("autograd::engine::"))
          origin.stage = std::max(origin.stage, TorchStage::backward);
        if (name.starts_with("Optimizer.step"))
          origin.stage = std::max(origin.stage, TorchStage::optimizer);
      }
    }
    return origin;
  }

  /// The profiler's own steps are the best marks, and the program's outermost annotations the next.
  void choose_marks() {
    const bool has_steps = !steps_.empty();
    for (Thread& thread : threads_) {
      for (Track* track : {&thread.operators, &thread.python, &thread.annotations})
        std::ranges::stable_sort(track->slices, {}, outer_first);
      double covered = -HUGE_VAL;
      for (const Slice& slice : thread.annotations.slices) {
        if (has_steps || slice.start < covered || is_torchs_annotation(names_[slice.name]))
          continue;
        steps_.push_back(slice);
        covered = slice.end;
      }
    }
    std::ranges::stable_sort(steps_, {}, outer_first);
  }

  static std::pair<double, double> outer_first(const Slice& slice) {
    return {slice.start, -slice.end};
  }

  /// The file has only the total, so each rise is one reservation, and a fall undoes the latest.
  void reserve_up_to(int64_t total) {
    if (total <= 0) return;
    const auto wanted = static_cast<uint64_t>(total);
    if (wanted < reserved_) builder_.add({RawOp::clear}, 0);
    for (; wanted < reserved_; reservations_.pop_back()) {
      builder_.add({RawOp::release, {reservations_.back().first}}, 0);
      reserved_ -= reservations_.back().second;
    }
    if (wanted == reserved_) return;
    const auto [id, size] = reservations_.emplace_back(++next_reservation_, wanted - reserved_);
    reserved_ = wanted;
    builder_.add({.op = RawOp::reserve, .id = {id}, .size = size}, 0);
  }

  /// A GPU's totals include what is older than the profile. Blocks that it frees show their sizes,
  /// and the rest is one request.
  std::vector<TorchEvent> older_blocks() {
    const MemoryEvent& first = memory_.front();
    uint64_t left = first.total > first.bytes && first.total >= 0
                        ? static_cast<uint64_t>(first.total) - static_cast<uint64_t>(first.bytes)
                        : 0;
    if (first.reserved <= 0) {
      if (left > 0 && first.total > 0) warn_of_older(left);
      return {};
    }
    std::vector<TorchEvent> older;
    absl::flat_hash_set<uint64_t> seen;
    for (const MemoryEvent& each : memory_) {
      const uint64_t size = 0 - static_cast<uint64_t>(each.bytes);
      if (!seen.insert(each.address).second || each.bytes > 0 || size > left) continue;
      older.push_back({true, each.address, size, TorchStage::unknown, true});
      left -= size;
    }
    if (left > 0) older.push_back({true, 0, left, TorchStage::unknown, true});
    return older;
  }

  void warn_of_older(uint64_t bytes) {
    const std::string text =
        format_size(bytes) + " were allocated before the profile began, and are in no figure";
    builder_.warn(0, text);
    builder_.add_caveat({caveat_kind::kOlderMemory, text + '.'});
  }

  void emit_older(const std::vector<TorchEvent>& older) {
    if (older.empty()) return;
    builder_.add({.op = RawOp::mark, .name = kOlderPhase}, 0);
    reserve_up_to(memory_.front().reserved);
    for (const TorchEvent& block : older) {
      const std::string id = fmt::format("{:#x}", block.address);
      builder_.add({.id = {.text = id}, .size = block.size, .tag = kOlderPhase}, 0);
    }
    builder_.add({.op = RawOp::mark, .name = "history"}, 0);
  }

  void emit(const std::string& device) {
    choose_marks();
    std::ranges::stable_sort(memory_, {}, &MemoryEvent::time);
    const double start = memory_.front().time;
    std::erase_if(memory_, [&](const MemoryEvent& each) {
      return names_[each.device] != device || each.bytes == 0;
    });
    if (memory_.empty()) return;
    emit_older(older_blocks());

    // The older blocks are left out, because their sum is no parameter's size.
    std::vector<Origin> origins;
    std::vector<TorchEvent> events;
    for (const MemoryEvent& each : memory_) {
      const Origin& origin = origins.emplace_back(each.bytes > 0 ? origin_of(each) : Origin{});
      events.push_back(
          {each.bytes > 0, each.address, static_cast<uint64_t>(each.bytes), origin.stage});
    }
    const std::vector<std::string_view> roles = infer_roles(events);

    auto step = steps_.begin();
    for (size_t number = 0; number < memory_.size(); ++number) {
      const MemoryEvent& each = memory_[number];
      for (; step != steps_.end() && step->start <= each.time; ++step)
        builder_.add({.op = RawOp::mark, .name = names_[step->name]}, 0);
      const std::string id = fmt::format("{:#x}", each.address);
      const double nanoseconds = std::min((each.time - start) * 1000, 0x1p63);
      RawEvent event{.op = each.bytes > 0 ? RawOp::alloc : RawOp::give_back,
                     .id = {.text = id},
                     .tag = origins[number].tag,
                     .stack = origins[number].stack,
                     .role = roles[number],
                     .module = origins[number].module,
                     .time_ns = static_cast<uint64_t>(std::round(nanoseconds))};
      if (each.bytes > 0) event.size = each.bytes;
      at_line(each.line, [&] {
        reserve_up_to(each.reserved);
        builder_.add(event, each.line);
      });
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
  /// The id and size of each reservation that stands for a rise in the reserved total.
  std::vector<std::pair<uint64_t, uint64_t>> reservations_;
  uint64_t reserved_ = 0;
  uint64_t next_reservation_ = 0;
};

}  // namespace

void read_torch_profile(Input& input, TraceBuilder& builder) {
  ProfileReader(input, builder).read();
}

}  // namespace vkpool
