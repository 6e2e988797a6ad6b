#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <tuple>

#include "core/result.h"
#include "vkpool/policy.h"

namespace vkpool {

/// Keeps the buffers and images of returned requests. A handle is bound once for life, so it can
/// serve again only for the same description at the same block and offset.
class HandleCache {
 public:
  explicit HandleCache(Device& device) : device_(device) {}
  HandleCache(const HandleCache&) = delete;
  HandleCache& operator=(const HandleCache&) = delete;
  ~HandleCache() { clear(); }

  bool device_has_handles() const { return device_.has_handles(); }
  /// The handle created for this query is kept for the next `create` of that description.
  Outcome<Requirements> query(uint32_t description, const ResourceDesc& desc);
  /// Returns an unbound handle, which the caller owns.
  Outcome<ResourceId> create(uint32_t description, const ResourceDesc& desc);
  /// Returns a cached handle that is bound at this placement, if any. The caller then owns it.
  std::optional<ResourceId> take(uint32_t description, const Placement& placement);
  void keep(uint32_t description, const Placement& placement, ResourceId handle);
  bool has(uint32_t description, const Placement& placement) const {
    return idle_.contains({placement.block, placement.offset, description});
  }
  /// Lifts the limit on the number of idle handles.
  void keep_all() { most_idle_ = SIZE_MAX; }

  /// Destroys the handles bound to a block that is about to be freed.
  void evict(BlockId block);
  void clear();

  const HandleCounts& counts() const { return counts_; }

 private:
  struct Spare {
    uint32_t description;
    ResourceId handle;
  };

  void drop_spare();

  Device& device_;
  absl::btree_map<std::tuple<BlockId, uint64_t, uint32_t>, ResourceId> idle_;
  std::optional<Spare> spare_;
  /// A policy that never repeats an offset would otherwise pile up handles without end.
  size_t most_idle_ = 65'536;
  HandleCounts counts_;
};

}  // namespace vkpool
