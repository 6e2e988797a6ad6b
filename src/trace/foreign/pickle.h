#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace vkpool {

/// Python's pickle, protocols 2 to 5, for plain data alone: any opcode that names or calls code is
/// refused. Containers refer to each other by number, so sharing and cycles cost nothing, and
/// nothing here recurses.
class Pickle {
 public:
  enum class Type : uint8_t {
    none,
    boolean,
    integer,
    negative,
    real,
    text,
    bytes,
    list,
    tuple,
    set,
    dict
  };

  struct Value {
    Type type = Type::none;
    /// The length of a text.
    uint32_t length = 0;
    /// An integer's magnitude, a real's bits, a text's offset, or a container's number.
    uint64_t word = 0;
  };

  /// `data` must outlive this. Throws an InputError that gives the byte offset.
  Pickle(std::string_view data, uint64_t most_values);

  Value root() const { return root_; }
  /// Returns the number of values read. A walk that visits many more is going in circles.
  uint64_t value_count() const { return value_count_; }
  /// Returns an empty string unless the value is a text.
  std::string_view text(Value value) const {
    return value.type == Type::text ? data_.substr(value.word, value.length) : "";
  }
  /// Returns a container's items, or an empty list. A dictionary's keys and values alternate.
  const std::vector<Value>& items(Value value) const {
    return containers_[value.type >= Type::list ? value.word : 0];
  }

 private:
  class Machine;

  std::string_view data_;
  /// The first container stays empty, and stands for values that are not containers.
  std::deque<std::vector<Value>> containers_ = std::deque<std::vector<Value>>(1);
  Value root_;
  uint64_t value_count_ = 0;
};

}  // namespace vkpool
