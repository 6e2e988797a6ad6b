#pragma once

#include <memory>
#include <string_view>

#include "policy/torch/follower.h"
#include "policy/torch/settings.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Returns true if `-p` names the model of PyTorch's allocator, with any options.
bool is_torch_model(std::string_view policy);

/// Returns that policy for one replay of a snapshot, or of a trace that starts as it does. Options
/// that it does not give are the snapshot's own. `history` and `match` must outlive the replay.
PolicyFactory torch_model_for(std::string_view policy, const TorchHistory& history,
                              TorchMatch* match = nullptr);

std::unique_ptr<Policy> make_expandable_segments(Backing& backing, const TorchSettings& settings,
                                                 TorchFollower follower);

}  // namespace vkpool
