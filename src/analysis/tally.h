#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace vkpool {

struct Amount {
  uint64_t count = 0;
  uint64_t bytes = 0;

  void add(uint64_t size) {
    ++count;
    bytes += size;
  }
  Amount& operator+=(const Amount& other) {
    count += other.count;
    bytes += other.bytes;
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

/// What one tag, shape or stack accounts for.
struct Share : Amount {
  uint32_t key = 0;
};

using Ranking = std::vector<Share>;

/// Most bytes first. Keys are numbered by first appearance, which settles ties.
inline bool has_more_bytes(const Share& a, const Share& b) {
  return std::tie(b.bytes, b.count, a.key) < std::tie(a.bytes, a.count, b.key);
}

/// Sums by key. `Entry` is `Share` or derives from it.
template <typename Entry = Share>
class Tally {
 public:
  Entry& add(uint32_t key, uint64_t bytes) {
    Entry& entry = entries_[key];
    entry.key = key;
    entry.add(bytes);
    return entry;
  }

  std::vector<Entry> ranked() const {
    std::vector<Entry> ranking;
    ranking.reserve(entries_.size());
    for (const auto& [key, entry] : entries_) ranking.push_back(entry);
    std::sort(ranking.begin(), ranking.end(), has_more_bytes);
    return ranking;
  }

 private:
  absl::flat_hash_map<uint32_t, Entry> entries_;
};

}  // namespace vkpool
