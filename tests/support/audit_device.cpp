#include "support/audit_device.h"

#include <algorithm>

namespace vkpool::test {

std::optional<Failure> AuditDevice::loss() {
  if (calls++ < lost_from_call) return std::nullopt;
  return Failure{Status::device_lost, "lost on purpose", "driver"};
}

void AuditDevice::expect(bool condition, const char* rule) {
  if (!condition) violations.emplace_back(rule);
}

Outcome<MemoryId> AuditDevice::allocate(uint32_t type, uint64_t size,
                                        std::optional<ResourceId> dedicated_to) {
  if (auto failure = loss()) return *failure;
  if (refused_allocations.contains(allocate_calls++)) {
    return Failure{Status::out_of_memory, "refused on purpose", "driver"};
  }
  memories_[next_id_] = {type, size, dedicated_to};
  uint64_t held = 0;
  uint64_t in_heap = 0;
  const uint32_t heap = info().types.at(type).heap;
  for (const auto& [id, memory] : memories_) {
    held += memory.size;
    in_heap += info().types[memory.type].heap == heap ? memory.size : 0;
  }
  expect(size > 0 && size <= info().limits.max_allocation_size, "allocation size");
  expect(memories_.size() <= info().limits.max_allocation_count, "allocation count");
  expect(in_heap <= info().heaps[heap].size, "heap size");
  expect(!dedicated_to || resources_.at(*dedicated_to).needs.size == size, "dedicated size");
  allocated_bytes += size;
  peak_bytes = std::max(peak_bytes, held);
  peak_count = std::max<uint64_t>(peak_count, memories_.size());
  return next_id_++;
}

void AuditDevice::free(MemoryId memory) {
  expect(memories_.erase(memory) == 1, "double free");
  for (const auto& [id, resource] : resources_)
    expect(resource.memory != memory, "a handle outlives its memory");
}

Outcome<CreatedResource> AuditDevice::create(const ResourceDesc& desc) {
  if (auto failure = loss()) return *failure;
  ++created;
  const Requirements needs{(desc.size + size_grain - 1) / size_grain * size_grain,
                           info().limits.storage_offset_alignment, ~0U,
                           desc.size >= dedicated_from};
  resources_[next_id_] = {needs, desc.image && !desc.image->linear_tiling};
  return CreatedResource{next_id_++, needs};
}

std::optional<Failure> AuditDevice::bind(ResourceId id, MemoryId memory, uint64_t offset) {
  if (auto failure = loss()) return failure;
  Resource& resource = resources_.at(id);
  const Memory& block = memories_.at(memory);
  expect(!resource.memory, "a second bind");
  expect(offset % resource.needs.alignment == 0, "alignment");
  expect(offset + resource.needs.size <= block.size, "bounds");
  expect(block.dedicated_to ? block.dedicated_to == id && offset == 0 : !resource.needs.dedicated,
         "dedication");
  resource.memory = memory;
  resource.offset = offset;
  binds.emplace_back(block.type, offset);
  return std::nullopt;
}

void AuditDevice::destroy(ResourceId id) { expect(resources_.erase(id) == 1, "double destroy"); }

Outcome<bool> AuditDevice::write(ResourceId id, const Pattern& pattern) {
  if (auto failure = loss()) return *failure;
  Resource& target = resources_.at(id);
  expect(target.memory.has_value(), "a write before the bind");
  for (auto& [other_id, other] : resources_) {
    const uint64_t page = other.optimal == target.optimal ? 1 : info().limits.granularity;
    const auto first = [&](const Resource& each) { return each.offset / page; };
    const auto last = [&](const Resource& each) {
      return (each.offset + each.needs.size - 1) / page;
    };
    if (other.memory == target.memory && first(other) <= last(target) &&
        first(target) <= last(other)) {
      other.holds.reset();
    }
  }
  target.holds = pattern;
  writes.push_back(pattern);
  return true;
}

Outcome<bool> AuditDevice::check(ResourceId id, const Pattern& pattern, uint64_t ticket) {
  if (auto failure = loss()) return *failure;
  const std::optional<Pattern>& holds = resources_.at(id).holds;
  const bool intact = holds && holds->kind == pattern.kind && holds->seed == pattern.seed;
  if (!intact && !mismatch_) mismatch_ = Mismatch{ticket, pattern.kind};
  return true;
}

}  // namespace vkpool::test
