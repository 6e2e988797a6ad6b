#include "trace/foreign/pickle.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/error.h"
#include "core/units.h"

namespace vkpool {
namespace {

// The names are those of Python's pickletools.
enum class Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  dict = 'd',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  list = 'l',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  tuple1 = 0x85,
  tuple2,
  tuple3,
  newtrue,
  newfalse,
  long1,
  long4,
  short_binunicode,
  binunicode8,
  binbytes8,
  empty_set,
  additems,
  frozenset,
  memoize = 0x94,
  frame,
  bytearray8,
};

[[noreturn]] void refuse_opcode(uint8_t opcode) {
  constexpr auto kCodeOpcodes =
      std::to_array<std::pair<uint8_t, const char*>>({{'c', "GLOBAL"},
                                                      {0x93, "STACK_GLOBAL"},
                                                      {'R', "REDUCE"},
                                                      {'b', "BUILD"},
                                                      {'i', "INST"},
                                                      {'o', "OBJ"},
                                                      {0x81, "NEWOBJ"},
                                                      {0x92, "NEWOBJ_EX"},
                                                      {0x82, "EXT1"},
                                                      {0x83, "EXT2"},
                                                      {0x84, "EXT4"},
                                                      {'P', "PERSID"},
                                                      {'Q', "BINPERSID"}});
  for (const auto& [code, name] : kCodeOpcodes) {
    if (code == opcode)
      fail(
          "the opcode {} names or calls code, which vkpool never runs; a snapshot holds plain data "
          "only",
          name);
  }
  fail("{:#04x} is no opcode for plain data in protocols 2 to 5; the file is damaged", opcode);
}

}  // namespace

class Pickle::Machine {
 public:
  Machine(Pickle& pickle, uint64_t most_values) : pickle_(pickle), most_values_(most_values) {}

  Value run() {
    size_t start = 0;
    try {
      if (!pickle_.data_.starts_with('\x80'))
        fail(
            "this is no pickle of protocol 2 to 5; write it with pickle.dump(snapshot, file, "
            "protocol=4)");
      for (;;) {
        start = offset_;
        const auto opcode = static_cast<Opcode>(number(1));
        if (opcode == Opcode::stop) return pop();
        // Python writes containers in batches of 1,000, so real stacks stay far below this.
        constexpr size_t kMostStack = 1 << 20;
        if (stack_.size() + marks_.size() > kMostStack)
          fail("its stack is deeper than the limit of {}", format_count(kMostStack));
        if (!read_scalar(opcode) && !read_container(opcode) && !read_bookkeeping(opcode))
          refuse_opcode(static_cast<uint8_t>(opcode));
      }
    } catch (const InputError& error) {
      fail("at byte {}: {}", start, error.what());
    }
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > pickle_.data_.size() - offset_) fail("the file ends early; it was cut");
    return pickle_.data_.substr(std::exchange(offset_, offset_ + count), count);
  }

  uint64_t number(size_t bytes) {
    uint64_t value = 0;
    const std::string_view digits = take(bytes);
    for (size_t place = bytes; place-- > 0;)
      value = value << 8 | static_cast<uint8_t>(digits[place]);
    return value;
  }

  uint64_t big_endian_number(size_t bytes) {
    uint64_t value = 0;
    for (const char digit : take(bytes)) value = value << 8 | static_cast<uint8_t>(digit);
    return value;
  }

  void count_value() {
    if (++pickle_.value_count_ > most_values_)
      fail("it has more than the limit of {} values; raise --limit pickle_values",
           format_count(most_values_));
  }

  void push(Value value) {
    count_value();
    stack_.push_back(value);
  }

  /// Reads little-endian two's complement. An integer that does not fit 64 bits is kept as None.
  void push_integer(uint64_t bytes) {
    const std::string_view digits = take(bytes);
    const bool negative = !digits.empty() && (digits.back() & 0x80) != 0;
    uint64_t value = negative ? UINT64_MAX : 0;
    for (size_t place = std::min<size_t>(digits.size(), 8); place-- > 0;)
      value = value << 8 | static_cast<uint8_t>(digits[place]);
    if (digits.size() > 9 || (digits.size() == 9 && digits.back() != 0)) return push({});
    push({negative ? Type::negative : Type::integer, 0, negative ? 0 - value : value});
  }

  void push_text(Type type, size_t length_bytes) {
    const uint64_t length = number(length_bytes);
    const size_t start = offset_;
    push({type, static_cast<uint32_t>(take(length).size()), start});
  }

  /// The index of the last `count` values, none of which may lie under a mark.
  size_t last(size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back()))
      fail("an opcode lacks its operands; the file is damaged");
    return stack_.size() - count;
  }

  Value pop() {
    const Value value = stack_[last(1)];
    stack_.pop_back();
    return value;
  }

  size_t pop_mark() {
    if (marks_.empty()) fail("an opcode lacks its mark; the file is damaged");
    const size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  /// Moves the values from `first` on into the container under them.
  void fill(Type type, size_t first) {
    const Value container = stack_[last(stack_.size() - first + 1)];
    if (container.type != type || (type == Type::dict && (stack_.size() - first) % 2 != 0))
      fail("items are added to the wrong kind of value; the file is damaged");
    auto& items = pickle_.containers_[container.word];
    items.insert(items.end(), stack_.begin() + static_cast<ptrdiff_t>(first), stack_.end());
    stack_.resize(first);
  }

  void build(Type type, size_t first) {
    count_value();
    stack_.insert(stack_.begin() + static_cast<ptrdiff_t>(first),
                  {type, 0, pickle_.containers_.size()});
    pickle_.containers_.emplace_back();
    fill(type, first + 1);
  }

  void remember(uint64_t index) {
    // Python numbers its memo densely, from 0 or 1.
    if (index > memo_.size() + 1) fail("a memo index skips ahead; the file is damaged");
    count_value();
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = stack_[last(1)];
  }

  void recall(uint64_t index) {
    if (index >= memo_.size())
      fail("it refers to a value that it never stored; the file is damaged");
    push(memo_[index]);
  }

  bool read_scalar(Opcode opcode) {
    switch (opcode) {
      case Opcode::none: push({}); break;
      case Opcode::newtrue: push({Type::boolean, 0, 1}); break;
      case Opcode::newfalse: push({Type::boolean}); break;
      case Opcode::binint1: push({Type::integer, 0, number(1)}); break;
      case Opcode::binint2: push({Type::integer, 0, number(2)}); break;
      case Opcode::binint: push_integer(4); break;
      case Opcode::long1: push_integer(number(1)); break;
      case Opcode::long4: push_integer(number(4)); break;
      case Opcode::binfloat: push({Type::real, 0, big_endian_number(8)}); break;
      case Opcode::short_binunicode:
      case Opcode::short_binstring: push_text(Type::text, 1); break;
      case Opcode::binunicode:
      case Opcode::binstring: push_text(Type::text, 4); break;
      case Opcode::binunicode8: push_text(Type::text, 8); break;
      case Opcode::short_binbytes: push_text(Type::bytes, 1); break;
      case Opcode::binbytes: push_text(Type::bytes, 4); break;
      case Opcode::binbytes8:
      case Opcode::bytearray8: push_text(Type::bytes, 8); break;
      default: return false;
    }
    return true;
  }

  bool read_container(Opcode opcode) {
    switch (opcode) {
      case Opcode::empty_list: build(Type::list, last(0)); break;
      case Opcode::empty_dict: build(Type::dict, last(0)); break;
      case Opcode::empty_set: build(Type::set, last(0)); break;
      case Opcode::empty_tuple: build(Type::tuple, last(0)); break;
      case Opcode::tuple1: build(Type::tuple, last(1)); break;
      case Opcode::tuple2: build(Type::tuple, last(2)); break;
      case Opcode::tuple3: build(Type::tuple, last(3)); break;
      case Opcode::tuple: build(Type::tuple, pop_mark()); break;
      case Opcode::list: build(Type::list, pop_mark()); break;
      case Opcode::dict: build(Type::dict, pop_mark()); break;
      case Opcode::frozenset: build(Type::set, pop_mark()); break;
      case Opcode::append: fill(Type::list, last(1)); break;
      case Opcode::appends: fill(Type::list, pop_mark()); break;
      case Opcode::setitem: fill(Type::dict, last(2)); break;
      case Opcode::setitems: fill(Type::dict, pop_mark()); break;
      case Opcode::additems: fill(Type::set, pop_mark()); break;
      default: return false;
    }
    return true;
  }

  bool read_bookkeeping(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto:
        if (const uint64_t version = number(1); version < 2 || version > 5)
          fail("its pickle protocol is {}, and vkpool reads 2 to 5", version);
        break;
      case Opcode::frame: number(8); break;
      case Opcode::mark: marks_.push_back(stack_.size()); break;
      case Opcode::pop: pop(); break;
      case Opcode::pop_mark: stack_.resize(pop_mark()); break;
      case Opcode::dup: push(stack_[last(1)]); break;
      case Opcode::memoize: remember(memo_.size()); break;
      case Opcode::binput: remember(number(1)); break;
      case Opcode::long_binput: remember(number(4)); break;
      case Opcode::binget: recall(number(1)); break;
      case Opcode::long_binget: recall(number(4)); break;
      default: return false;
    }
    return true;
  }

  Pickle& pickle_;
  uint64_t most_values_;
  size_t offset_ = 0;
  std::vector<Value> stack_;
  std::vector<size_t> marks_;
  std::deque<Value> memo_;
};

Pickle::Pickle(std::string_view data, uint64_t most_values) : data_(data) {
  root_ = Machine(*this, most_values).run();
}

}  // namespace vkpool
