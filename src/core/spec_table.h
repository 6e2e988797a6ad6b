#pragma once

// The table in which specs and their parts are numbered. The runtime library links nothing but the
// C++ runtime, and Abseil's hash tables are not all in its headers, so there it is a tree.

#ifndef VKPOOL_STANDALONE

#include "core/interner.h"

namespace vkpool {

template <typename T, typename View = T, typename Hash = absl::Hash<View>>
using SpecTable = Interner<T, View, Hash>;

}  // namespace vkpool

#else

#include <cstdint>
#include <map>
#include <vector>

namespace vkpool {

template <typename T, typename View = T, typename Hash = void>
class SpecTable {
 public:
  template <typename Make>
  uint32_t intern(const View& view, Make make) {
    values_.reserve(values_.size() < values_.capacity() ? 0 : 2 * values_.size() + 1);
    const auto [entry, is_new] = numbers_.try_emplace(make(view), size());
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  uint32_t intern(const View& view) {
    return intern(view, [](const View& fresh) { return T(fresh); });
  }
  void reserve(size_t count) { values_.reserve(count); }

  const T& operator[](uint32_t index) const { return *values_[index]; }
  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }

 private:
  std::map<T, uint32_t> numbers_;
  std::vector<const T*> values_;
};

}  // namespace vkpool

#endif
