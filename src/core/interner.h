#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/compiler.h"

namespace vkpool {

inline constexpr size_t kMostInternedTogether = 64;

/// Numbers distinct values from 0 in order of first appearance, and stores each once. `View` is
/// what a value is looked up by, so that a hit copies nothing.
template <typename T, typename View = T, typename Hash = absl::Hash<View>>
class Interner {
 public:
  /// `make` turns a new view into its value.
  template <typename Make>
  uint32_t intern(const View& view, Make make) {
    return intern_hashed({view, hash_of(view)}, make);
  }
  uint32_t intern(const View& view) {
    return intern(view, [](const View& fresh) { return T(fresh); });
  }

  /// Acts as `intern` on each view in turn, but prefetches so that the cache misses overlap.
  template <typename Make>
  void intern_together(std::span<const View> views,
                       std::array<uint32_t, kMostInternedTogether>& numbers, Make make) {
    std::array<uint32_t, kMostInternedTogether> hashes{};
    for (size_t each = 0; each < views.size(); ++each)
      index_.prefetch(Guess{hashes[each] = hash_of(views[each])});
    for (size_t each = 0; each < views.size(); ++each) {
      const auto guess = index_.find(Guess{hashes[each]});
      numbers[each] = guess == index_.end() ? kNone : guess->index;
      if (guess == index_.end()) continue;
      // A value may lie in two cache lines.
      const T* value = &(*values_)[guess->index];
      prefetch_address(value);
      prefetch_address(reinterpret_cast<const char*>(value + 1) - 1);
    }
    for (size_t each = 0; each < views.size(); ++each) {
      if (numbers[each] == kNone || !(views[each] == (*values_)[numbers[each]]))
        numbers[each] = intern_hashed({views[each], hashes[each]}, make);
    }
  }

  /// A copy costs as much as interning everything again, so it is never implicit.
  Interner copy() const {
    Interner other;
    other.reserve(size());
    for (const T& value : *values_) other.intern(View(value), [&](const View&) { return value; });
    return other;
  }

  void reserve(size_t count) {
    values_->reserve(count);
    index_.reserve(count);
  }

  const T& operator[](uint32_t index) const { return (*values_)[index]; }
  uint32_t size() const { return static_cast<uint32_t>(values_->size()); }
  std::vector<T> release() && { return std::move(*values_); }

 private:
  struct Entry {
    uint32_t index;
    /// The hash is stored so that growing the index need not read the values.
    uint32_t hash;
  };
  struct Wanted {
    const View& view;
    uint32_t hash;
  };

  /// Stands for any value with this hash.
  struct Guess {
    uint32_t hash;
  };

  /// Serves as both the hash function and the equality test of the index.
  struct Lookup {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): Abseil's name.
    const std::vector<T>* values;

    size_t operator()(const auto& key) const { return key.hash * kGoldenRatio; }
    bool operator()(Entry entry, const Wanted& wanted) const {
      return entry.hash == wanted.hash && wanted.view == (*values)[entry.index];
    }
    bool operator()(Entry entry, Guess guess) const { return entry.hash == guess.hash; }
    bool operator()(Entry a, Entry b) const { return a.index == b.index; }
  };

  static uint32_t hash_of(const View& view) { return static_cast<uint32_t>(Hash()(view)); }

  template <typename Make>
  uint32_t intern_hashed(const Wanted& wanted, Make& make) {
    return index_
        .lazy_emplace(wanted,
                      [&](const auto& construct) {
                        values_->push_back(make(wanted.view));
                        construct(Entry{size() - 1, wanted.hash});
                      })
        ->index;
  }

  // The vector is on the heap so that the index's pointer to it survives a move.
  std::unique_ptr<std::vector<T>> values_ = std::make_unique<std::vector<T>>();
  absl::flat_hash_set<Entry, Lookup, Lookup> index_{0, Lookup{values_.get()},
                                                    Lookup{values_.get()}};
};

}  // namespace vkpool
