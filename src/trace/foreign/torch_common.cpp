#include "trace/foreign/torch_common.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

namespace vkpool {
namespace {

constexpr size_t kNever = SIZE_MAX;
constexpr std::string_view kTemporaries = "temporaries";

class RoleFinder {
 public:
  explicit RoleFinder(std::span<const TorchEvent> events)
      : events_(events), freed_at_(events.size(), kNever) {
    absl::flat_hash_map<uint64_t, size_t> live;
    for (size_t event = 0; event < events.size(); ++event) {
      const TorchEvent& each = events[event];
      if (each.is_alloc) {
        live[each.address] = event;
        if (!each.is_older && each.stage != TorchStage::unknown) add_to_runs(event);
      } else if (const auto made = live.extract(each.address)) {
        freed_at_[made.mapped()] = event;
      }
    }
    for (const auto& [address, event] : live) {
      if (events[event].is_older || events[event].stage == TorchStage::building_model)
        weight_sizes_.insert(events[event].size);
    }
  }

  std::string_view role_of(size_t event) const {
    const TorchEvent& made = events_[event];
    if (made.stage == TorchStage::unknown) return "";
    if (made.stage == TorchStage::building_optimizer) return "optimizer state";
    const auto next = std::ranges::upper_bound(runs_, event, {}, &Run::first);
    const size_t freed = freed_at_[event];
    const bool outlives_run = next == runs_.end() ? freed == kNever : freed > next->first;
    switch (made.stage) {
      case TorchStage::building_model: return outlives_run ? "parameters" : kTemporaries;
      case TorchStage::optimizer:
        // A history may end in the middle of a step, and then that step's scratch is still live.
        if (next == runs_.end() && freed == kNever && !made.is_older) return "";
        return outlives_run ? "optimizer state" : kTemporaries;
      case TorchStage::backward: {
        // Gradients may be freed before anything else is made, but they have their weights' sizes.
        const bool lasts = made.is_older ? outlives_run : freed > std::prev(next)->last;
        return (weight_sizes_.empty() ? outlives_run : lasts && weight_sizes_.contains(made.size))
                   ? "gradients"
                   : kTemporaries;
      }
      default: break;
    }
    const auto backward = std::ranges::upper_bound(backward_starts_, event);
    if (backward != backward_starts_.end() && freed > *backward && freed != kNever)
      return "saved activations";
    // Without a backward pass to outlive, a result that a few more operators leave alone was kept.
    constexpr size_t kLongestScratchLife = 64;
    if (backward != backward_starts_.end() && freed <= *backward) return kTemporaries;
    return freed != kNever && freed - event <= kLongestScratchLife ? kTemporaries : "activations";
  }

 private:
  /// Requests in a row that one stage made.
  struct Run {
    TorchStage stage = TorchStage::unknown;
    size_t first = 0;
    size_t last = 0;
  };

  void add_to_runs(size_t event) {
    const TorchStage own = events_[event].stage;
    const TorchStage stage = own == TorchStage::building_optimizer ? TorchStage::optimizer : own;
    if (runs_.empty() || runs_.back().stage != stage) {
      runs_.push_back({stage, event});
      if (stage == TorchStage::backward) backward_starts_.push_back(event);
    }
    runs_.back().last = event;
  }

  std::span<const TorchEvent> events_;
  std::vector<size_t> freed_at_;
  std::vector<Run> runs_;
  std::vector<size_t> backward_starts_;
  /// The sizes of what may be parameters: blocks that are there from the start to the end.
  absl::flat_hash_set<uint64_t> weight_sizes_;
};

}  // namespace

bool is_torchs_annotation(std::string_view name) {
  constexpr std::array kStarts{"Optimizer.",
                               "enumerate(DataLoader)",
                               "DistributedDataParallel",
                               "DataParallel",
                               "FullyShardedDataParallel",
                               "FSDP",
                               "nccl:",
                               "gloo:",
                               "Torch-Compiled Region",
                               "TorchDynamo",
                               "CompiledFunction",
                               "## Call CompiledFxGraph",
                               "AOTDispatcher",
                               "Pregraph bytecode"};
  return name.ends_with("(dynamo_timed)") ||
         std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

std::vector<std::string_view> infer_roles(std::span<const TorchEvent> events) {
  const RoleFinder finder(events);
  std::vector<std::string_view> roles(events.size());
  for (size_t event = 0; event < events.size(); ++event) {
    if (events[event].is_alloc) roles[event] = finder.role_of(event);
  }
  return roles;
}

}  // namespace vkpool
