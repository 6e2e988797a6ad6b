#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "trace/foreign/pickle.h"
#include "trace/foreign/torch_common.h"

namespace vkpool {

/// Reads the dictionaries and frames of a PyTorch snapshot. A pickle can refer to one large object
/// from a million places, so all work is held in proportion to its size. Throws InputErrors.
class SnapshotData {
 public:
  using Value = Pickle::Value;

  struct Origin {
    std::string tag;
    std::string stack;
    TorchStage stage = TorchStage::unknown;
  };

  explicit SnapshotData(const Pickle& pickle)
      : pickle_(pickle), steps_left_(64 * pickle.value_count() + 1'000'000) {}

  /// Returns Python's None if the key is absent.
  Value find(Value dict, std::string_view key);
  std::string_view text(Value dict, std::string_view key) { return pickle_.text(find(dict, key)); }
  std::optional<uint64_t> optional_count(Value dict, std::string_view key);
  uint64_t count(Value dict, std::string_view key);
  /// Returns an empty list for Python's None.
  const std::vector<Value>& list(Value value, std::string_view what);
  const std::vector<Value>& list_at(Value dict, std::string_view key) {
    return list(find(dict, key), key);
  }

  /// Returns a name such as "1:0" for a private pool, and nothing for the default one.
  std::string private_pool(Value holder, std::string_view key);
  /// Returns the snapshot's settings, as PYTORCH_ALLOC_CONF would give them.
  std::string allocator_conf(Value settings, bool has_expandable_segments);
  bool flag(Value dict, std::string_view key) {
    const Value value = find(dict, key);
    return value.type == Pickle::Type::boolean && value.word != 0;
  }

  /// Derives the tag and the stack from the frames of an event or a block.
  const Origin& origin(Value holder);

 private:
  struct Frame {
    /// The file's folders are left out, because they often hold an account's name.
    std::string_view file;
    std::string_view function;
    uint64_t line = 0;
    bool python = false;
    bool in_torch = false;
    TorchStage stage = TorchStage::unknown;
  };

  void spend(uint64_t steps);
  uint32_t number_frame(Value frame);
  Origin describe(const std::vector<uint32_t>& stack);

  const Pickle& pickle_;
  uint64_t steps_left_;
  std::vector<Frame> frames_;
  absl::flat_hash_map<uint64_t, uint32_t> frame_by_object_;
  absl::flat_hash_map<uint64_t, const Origin*> origin_by_object_;
  absl::flat_hash_map<std::vector<uint32_t>, const Origin*> origin_by_frames_;
  std::deque<Origin> origins_;
};

}  // namespace vkpool
