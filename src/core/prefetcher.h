#pragma once

#include <array>
#include <utility>
#include <vector>

#include "core/compiler.h"
#include "vkpool/policy.h"

namespace vkpool {

/// A policy that is also this is told what a replay will soon ask, so that it can prefetch.
class Prefetcher {
 public:
  virtual ~Prefetcher() = default;
  /// These are only guesses. Either may be stale, or be another pool's.
  virtual void prefetch(const Request& request, const Placement& returned) = 0;
};

/// Hands each index back a few calls later, when what it names has been fetched and can lead on.
class FetchedIndices {
 public:
  uint64_t exchange(uint64_t index) {
    return std::exchange(waiting_[next_++ % waiting_.size()], index);
  }

 private:
  std::array<uint64_t, 4> waiting_{};
  size_t next_ = 0;
};

template <typename T>
void prefetch_if_within(const std::vector<T>& table, uint64_t index) {
  prefetch_address(table.data() + (index < table.size() ? index : 0));
}

}  // namespace vkpool
