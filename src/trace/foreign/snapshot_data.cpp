#include "trace/foreign/snapshot_data.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

constexpr size_t kMostFramesKept = 24;
constexpr size_t kMostFrameBytes = 120;

/// Turns "at::_ops::div_Tensor::call(...)" into "aten::div_Tensor".
std::string operator_in(std::string_view function) {
  if (!remove_prefix(function, "at::_ops::")) return "";
  return "aten::" + std::string(function.substr(0, function.find(':')));
}

/// Returns true for the allocator's own frames, which every request has.
bool is_allocator(std::string_view function) {
  return std::ranges::any_of(
      std::array{"torch::unwind", "CapturedTraceback", "gather_with_cpp", "CUDACachingAllocator",
                 "at::detail::"},
      [&](const char* part) { return function.find(part) != std::string_view::npos; });
}

TorchStage stage_of_frame(std::string_view file, std::string_view function, bool in_torch,
                          bool in_optimizers) {
  if (in_torch && in_optimizers && file != "lr_scheduler.py")
    return function == "_init_group" ? TorchStage::building_optimizer : TorchStage::optimizer;
  if (function.find("torch::autograd::Engine::") != std::string_view::npos ||
      (in_torch && function == "backward"))
    return TorchStage::backward;
  if (function == "forward" || (in_torch && function == "_call_impl")) return TorchStage::forward;
  const bool builds = function == "from_pretrained" ||
                      (in_torch && (function == "_apply" || function == "load_state_dict" ||
                                    function == "__init__"));
  return builds ? TorchStage::building_model : TorchStage::unknown;
}

}  // namespace

void SnapshotData::spend(uint64_t steps) {
  if (steps > steps_left_)
    fail("it refers to the same objects far more often than a snapshot does; it is not one");
  steps_left_ -= steps;
}

SnapshotData::Value SnapshotData::find(Value dict, std::string_view key) {
  if (dict.type != Pickle::Type::dict) fail("expected a dictionary with '{}'", key);
  const std::vector<Value>& items = pickle_.items(dict);
  spend(1 + items.size() / 2);
  for (size_t end = items.size(); end > 0; end -= 2) {
    if (pickle_.text(items[end - 2]) == key) return items[end - 1];
  }
  return {};
}

std::optional<uint64_t> SnapshotData::optional_count(Value dict, std::string_view key) {
  const Value value = find(dict, key);
  return value.type == Pickle::Type::integer ? std::optional(value.word) : std::nullopt;
}

uint64_t SnapshotData::count(Value dict, std::string_view key) {
  const auto number = optional_count(dict, key);
  if (!number) fail("'{}' must be a whole number of 0 or more", key);
  return *number;
}

std::string SnapshotData::private_pool(Value holder, std::string_view key) {
  const std::vector<Value>& pool = pickle_.items(find(holder, key));
  // The default pool is (0, 0).
  if (pool.size() != 2 || (pool[0].word == 0 && pool[1].word == 0)) return "";
  return fmt::format("{}:{}", pool[0].word, pool[1].word);
}

std::string SnapshotData::allocator_conf(Value settings, bool has_expandable_segments) {
  constexpr size_t kMostConfBytes = 1000;
  const bool known = settings.type == Pickle::Type::dict;
  std::string conf;
  for (const char* key : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"}) {
    if (known && conf.empty()) conf = trim(text(settings, key).substr(0, kMostConfBytes));
  }
  // A program can also change its settings as it runs, and then only the other fields show that.
  const auto add = [&](std::string_view key, const auto& value) {
    if (conf.find(key) == std::string::npos)
      conf += fmt::format("{}{}:{}", conf.empty() ? "" : ",", key, value);
  };
  if (has_expandable_segments || (known && flag(settings, "expandable_segments"))) {
    conf = replace_all(conf, "expandable_segments:False", "expandable_segments:True");
    add("expandable_segments", "True");
  }
  if (!known) return conf;
  if (const uint64_t bytes = optional_count(settings, "max_split_size").value_or(0);
      bytes >= kMB && bytes <= kMaxSize)
    add("max_split_size_mb", bytes / kMB);
  if (const Value share = find(settings, "garbage_collection_threshold");
      share.type == Pickle::Type::real && share.word != 0)
    add("garbage_collection_threshold", std::bit_cast<double>(share.word));
  const Value divisions = find(settings, "roundup_power2_divisions");
  const std::vector<Value>& items =
      pickle_.items(divisions.type == Pickle::Type::dict ? divisions : Value{});
  constexpr size_t kMostDoublings = 16;
  std::vector<std::string> steps;
  bool rounds = false;
  for (size_t key = 0; key + 1 < items.size() && steps.size() < kMostDoublings; key += 2) {
    steps.push_back(fmt::format("{}:{}",
                                shorten(std::string(pickle_.text(items[key])), kMostDoublings),
                                items[key + 1].word));
    rounds = rounds || items[key + 1].word > 1;
  }
  if (rounds) add("roundup_power2_divisions", '[' + join(steps, ",") + ']');
  return conf;
}

const std::vector<SnapshotData::Value>& SnapshotData::list(Value value, std::string_view what) {
  if (value.type != Pickle::Type::list && value.type != Pickle::Type::tuple &&
      value.type != Pickle::Type::none)
    fail("'{}' must be a list", what);
  spend(pickle_.items(value).size());
  return pickle_.items(value);
}

uint32_t SnapshotData::number_frame(Value frame) {
  if (const auto known = frame_by_object_.find(frame.word);
      frame.type == Pickle::Type::dict && known != frame_by_object_.end())
    return known->second;
  std::string_view path = text(frame, "filename");
  path.remove_prefix(path.size() - std::min(path.size(), kMostFrameBytes));
  const auto in_folder = [&](std::string_view folder) {
    return path.find(folder) != std::string_view::npos;
  };
  frames_.push_back(
      {path.substr(path.find_last_of("/\\") + 1), text(frame, "name").substr(0, kMostFrameBytes),
       optional_count(frame, "line").value_or(0), path.ends_with(".py") || path.starts_with('<'),
       in_folder("/torch/") || in_folder("\\torch\\")});
  Frame& added = frames_.back();
  added.stage = stage_of_frame(added.file, added.function, added.in_torch,
                               in_folder("/optim/") || in_folder("\\optim\\"));
  return frame_by_object_[frame.word] = static_cast<uint32_t>(frames_.size() - 1);
}

SnapshotData::Origin SnapshotData::describe(const std::vector<uint32_t>& stack) {
  const bool has_python =
      std::ranges::any_of(stack, [&](uint32_t frame) { return frames_[frame].python; });
  std::string called;
  const Frame* caller = nullptr;
  std::vector<std::string> lines;
  for (const uint32_t number : stack) {
    const Frame& frame = frames_[number];
    // The last operator before Python is the one that the program called.
    if (const std::string name = operator_in(frame.function); !name.empty() && caller == nullptr)
      called = name;
    if (frame.python && (caller == nullptr || (caller->in_torch && !frame.in_torch)))
      caller = &frame;
    if (lines.size() == kMostFramesKept ||
        (has_python ? !frame.python : is_allocator(frame.function)))
      continue;
    lines.push_back(frame.line == 0
                        ? std::string(frame.function)
                        : fmt::format("{} ({}:{})", frame.function, frame.file, frame.line));
  }
  // The tag has no line number, so that an edit elsewhere in the file does not rename it in a
  // baseline.
  const std::string place =
      caller == nullptr ? "" : fmt::format("{} ({})", caller->function, caller->file);
  Origin origin{called + (called.empty() || place.empty() ? "" : " in ") + place,
                join(lines, "\n")};
  // The stages are in order of strength: a forward pass may run inside a backward pass.
  for (const uint32_t number : stack) origin.stage = std::max(origin.stage, frames_[number].stage);
  spend(origin.stack.size() / 4);
  return origin;
}

const SnapshotData::Origin& SnapshotData::origin(Value holder) {
  Value frames = find(holder, "frames");
  if (const auto& history = list_at(holder, "history"); !history.empty())
    frames = find(history.front(), "frames");
  const Origin*& by_object = origin_by_object_[pickle_.items(frames).empty() ? 0 : frames.word];
  if (by_object != nullptr) return *by_object;

  std::vector<uint32_t> stack;
  for (const Value frame : list(frames, "frames")) stack.push_back(number_frame(frame));
  const Origin*& by_frames = origin_by_frames_[stack];
  if (by_frames == nullptr) by_frames = &origins_.emplace_back(describe(stack));
  return *(by_object = by_frames);
}

}  // namespace vkpool
