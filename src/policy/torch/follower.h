#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/torch_history.h"

namespace vkpool {

/// How many of a history's requests the model put where PyTorch did.
struct TorchMatch {
  struct Difference {
    uint32_t request = 0;
    /// The bytes of new segments that each took for the request.
    uint64_t recorded_growth = 0;
    uint64_t model_growth = 0;
  };

  uint64_t matched = 0;
  std::optional<Difference> first_difference;
};

/// Keeps a model in step with a snapshot's history, request by request. Without a history it knows
/// nothing, and the model starts empty.
class TorchFollower {
 public:
  using Segment = TorchHistory::Segment;

  /// Either may be null.
  TorchFollower(const TorchHistory* history, TorchMatch* match)
      : history_(history),
        match_(match),
        private_streams_(history != nullptr ? &history->private_streams : nullptr) {}

  /// Returns a follower that starts empty, and knows only which streams are private.
  static TorchFollower from_empty(const TorchHistory& history) {
    TorchFollower follower(nullptr, nullptr);
    follower.private_streams_ = &history.private_streams;
    return follower;
  }

  /// Moves on to the next request. Returns the segments from before the history that come with it.
  std::span<const Segment> begin_request();
  /// Returns true if the cache must be emptied once those segments are there.
  bool must_clear() const {
    return history_ != nullptr && history_->starts_with_clear && request_ == 0;
  }
  /// Returns the request's address if it is older than the history.
  std::optional<uint64_t> older_address() const;
  /// Returns the address of the next older request, which limits the size of this one.
  std::optional<uint64_t> next_older_address() const;
  /// Returns the segments that PyTorch allocated for this request.
  std::span<const Segment> new_segments() const { return new_segments_; }
  void end_request(uint64_t address, uint64_t growth);

  const TorchHistory* history() const { return history_; }
  bool is_private(uint32_t stream) const {
    return private_streams_ != nullptr && private_streams_->contains(stream);
  }

 private:
  const TorchHistory* history_;
  TorchMatch* match_;
  const std::set<uint32_t>* private_streams_;
  uint32_t request_ = UINT32_MAX;
  size_t next_segment_ = 0;
  std::span<const Segment> new_segments_;
};

}  // namespace vkpool
