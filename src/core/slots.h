#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace vkpool {

/// Values under small indices that are given out again after removal.
template <typename T>
class Slots {
 public:
  uint32_t add(const T& value) { return add(T(value)); }
  uint32_t add(T&& value) {
    if (vacant_.empty()) {
      reserve_one();
      values_.push_back(std::move(value));
      return static_cast<uint32_t>(values_.size() - 1);
    }
    const uint32_t index = vacant_.back();
    vacant_.pop_back();
    values_[index] = std::move(value);
    return index;
  }

  /// After this the next `add` needs no memory. `remove` never does.
  void reserve_one() {
    if (!vacant_.empty() || values_.size() < values_.capacity()) return;
    const size_t room = 2 * values_.size() + 1;
    vacant_.reserve(room);
    values_.reserve(room);
  }

  /// Leaves a default value in the slot.
  void remove(uint32_t index) {
    assert(index < values_.size() && vacant_.size() < values_.size());
    std::destroy_at(&values_[index]);
    std::construct_at(&values_[index]);
    vacant_.push_back(index);
  }

  T& operator[](uint32_t index) { return values_[index]; }
  const T& operator[](uint32_t index) const { return values_[index]; }
  /// One past the highest index ever given out.
  uint32_t extent() const { return static_cast<uint32_t>(values_.size()); }

 private:
  std::vector<T> values_;
  std::vector<uint32_t> vacant_;
};

/// The element at `index`, for tables that grow to fit dense ids.
template <typename T>
T& grow_to(std::vector<T>& table, size_t index) {
  if (index >= table.size()) table.resize(index + 1);
  return table[index];
}

}  // namespace vkpool
