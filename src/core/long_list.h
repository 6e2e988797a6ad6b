#pragma once

#include <cstddef>
#include <iterator>
#include <vector>

namespace vkpool {

/// A list that grows without a second copy, which would double the memory that a long trace needs.
/// Unlike a deque's, its pieces are large, and an index is a shift and a mask.
template <typename T>
class LongList {
 public:
  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard's names.
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = const T*;
    using reference = const T&;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;
    Iterator(const LongList* list, size_t index) : list_(list), index_(index) {}
    const T& operator*() const { return (*list_)[index_]; }
    const T* operator->() const { return &**this; }
    Iterator& operator++() { return *this = {list_, index_ + 1}; }
    Iterator operator++(int) { return {list_, index_++}; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }

   private:
    const LongList* list_ = nullptr;
    size_t index_ = 0;
  };

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return pieces_[index / kPiece][index % kPiece]; }
  const T& operator[](size_t index) const { return pieces_[index / kPiece][index % kPiece]; }
  const T& at(size_t index) const { return pieces_.at(index / kPiece).at(index % kPiece); }
  const T& back() const { return (*this)[size_ - 1]; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

  /// Returns the new element, to be filled in place.
  [[gnu::always_inline]] T& append() {
    if (size_ % kPiece == 0) [[unlikely]]
      add_piece();
    ++size_;
    return pieces_.back().emplace_back();
  }

 private:
  static constexpr size_t kPiece = 1 << 16;

  /// The first piece grows as a vector does, so that a short list takes little room.
  [[gnu::noinline]] void add_piece() { pieces_.emplace_back().reserve(size_ == 0 ? 0 : kPiece); }

  std::vector<std::vector<T>> pieces_;
  size_t size_ = 0;
};

}  // namespace vkpool
