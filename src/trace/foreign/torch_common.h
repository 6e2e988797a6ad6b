#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// What the readers of PyTorch's snapshots and profiles share.

namespace vkpool {

/// Returns true for an annotation that PyTorch makes by itself, as for an optimizer or for DDP.
bool is_torchs_annotation(std::string_view name);

/// What a program was doing when it asked for memory, as far as its stack shows.
enum class TorchStage : uint8_t {
  unknown,
  building_model,
  forward,
  backward,
  optimizer,
  building_optimizer
};

struct TorchEvent {
  bool is_alloc = true;
  uint64_t address = 0;
  uint64_t size = 0;
  TorchStage stage = TorchStage::unknown;
  /// True for a block from before the history.
  bool is_older = false;
};

/// Works out what each request is, from the stage that made it and from what it outlives. The
/// result has an entry for each event, which is empty for a free and where the role is unknown.
std::vector<std::string_view> infer_roles(std::span<const TorchEvent> events);

}  // namespace vkpool
