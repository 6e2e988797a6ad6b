#include "engine/handle_cache.h"

#include <utility>

namespace vkpool {

Outcome<Requirements> HandleCache::query(uint32_t description, const ResourceDesc& desc) {
  drop_spare();
  const Outcome<CreatedResource> created = device_.create(desc);
  if (!created) return created.failure();
  if (device_.has_handles()) spare_ = {description, created->id};
  return created->requirements;
}

Outcome<ResourceId> HandleCache::create(uint32_t description, const ResourceDesc& desc) {
  ++counts_.misses;
  if (spare_ && spare_->description == description) return std::exchange(spare_, {})->handle;
  const Outcome<CreatedResource> created = device_.create(desc);
  if (!created) return created.failure();
  return created->id;
}

std::optional<ResourceId> HandleCache::take(uint32_t description, const Placement& placement) {
  const auto found = idle_.find({placement.block, placement.offset, description});
  if (found == idle_.end()) return std::nullopt;
  const ResourceId handle = found->second;
  idle_.erase(found);
  ++counts_.hits;
  return handle;
}

void HandleCache::keep(uint32_t description, const Placement& placement, ResourceId handle) {
  if (idle_.size() >= most_idle_) clear();
  if (!idle_.try_emplace({placement.block, placement.offset, description}, handle).second) {
    device_.destroy(handle);
  }
}

void HandleCache::evict(BlockId block) {
  auto entry = idle_.lower_bound({block, 0, 0});
  while (entry != idle_.end() && std::get<0>(entry->first) == block) {
    device_.destroy(entry->second);
    entry = idle_.erase(entry);
  }
}

void HandleCache::clear() {
  drop_spare();
  for (const auto& [place, handle] : idle_) device_.destroy(handle);
  idle_.clear();
}

void HandleCache::drop_spare() {
  if (spare_) device_.destroy(std::exchange(spare_, {})->handle);
}

}  // namespace vkpool
