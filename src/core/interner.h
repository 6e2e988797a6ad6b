#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/arithmetic.h"

namespace vkpool {

/// Numbers distinct values from 0 in order of first appearance, and stores each once. `View` is
/// what a value is looked up by, so that a hit copies nothing.
template <typename T, typename View = T, typename Hash = absl::Hash<View>>
class Interner {
 public:
  template <typename Make>
  uint32_t intern(const View& view, Make&& make) {
    const Wanted wanted{view, static_cast<uint32_t>(Hash()(view))};
    return index_
        .lazy_emplace(wanted,
                      [&](const auto& construct) {
                        values_->push_back(make());
                        construct(Entry{size() - 1, wanted.hash});
                      })
        ->index;
  }
  uint32_t intern(const View& view) {
    return intern(view, [&] { return T(view); });
  }

  const T& operator[](uint32_t index) const { return (*values_)[index]; }
  uint32_t size() const { return static_cast<uint32_t>(values_->size()); }
  std::vector<T> release() && { return std::move(*values_); }

 private:
  struct Entry {
    uint32_t index;
    /// Kept, so that growing the index visits no value.
    uint32_t hash;
  };
  struct Wanted {
    const View& view;
    uint32_t hash;
  };

  /// Both the hash and the equality of the index.
  struct Lookup {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): Abseil's name.
    const std::vector<T>* values;

    size_t operator()(const auto& key) const { return key.hash * kGoldenRatio; }
    bool operator()(Entry entry, const Wanted& wanted) const {
      return entry.hash == wanted.hash && wanted.view == (*values)[entry.index];
    }
    bool operator()(Entry a, Entry b) const { return a.index == b.index; }
  };

  // On the heap, so that the index's pointer to it survives a move.
  std::unique_ptr<std::vector<T>> values_ = std::make_unique<std::vector<T>>();
  absl::flat_hash_set<Entry, Lookup, Lookup> index_{0, Lookup{values_.get()},
                                                    Lookup{values_.get()}};
};

}  // namespace vkpool
