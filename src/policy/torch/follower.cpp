#include "policy/torch/follower.h"

#include <algorithm>

namespace vkpool {

std::span<const TorchFollower::Segment> TorchFollower::begin_request() {
  if (history_ == nullptr) return {};
  ++request_;
  const std::span<const Segment> all = history_->segments;
  const bool ends_the_older = request_ + 1 >= history_->older_requests;
  const size_t first_older = next_segment_;
  while (next_segment_ < history_->older_segments &&
         (ends_the_older || all[next_segment_].next_request <= request_))
    ++next_segment_;
  const size_t first_new = next_segment_;
  while (ends_the_older && next_segment_ < all.size() &&
         all[next_segment_].next_request <= request_)
    ++next_segment_;
  new_segments_ = all.subspan(first_new, next_segment_ - first_new);
  return all.subspan(first_older, first_new - first_older);
}

std::optional<uint64_t> TorchFollower::older_address() const {
  if (history_ == nullptr || request_ >= history_->older_requests) return std::nullopt;
  return history_->addresses[request_];
}

std::optional<uint64_t> TorchFollower::next_older_address() const {
  if (history_ == nullptr || request_ + 1 >= history_->older_requests) return std::nullopt;
  return history_->addresses[request_ + 1];
}

void TorchFollower::end_request(uint64_t address, uint64_t growth) {
  if (match_ == nullptr || request_ >= history_->addresses.size()) return;
  if (address == history_->addresses[request_]) {
    match_->matched += request_ >= history_->older_requests ? 1 : 0;
  } else if (!match_->first_difference) {
    uint64_t recorded = 0;
    for (const Segment& segment : new_segments_) recorded += segment.size;
    match_->first_difference = {request_, recorded, growth};
  }
}

}  // namespace vkpool
