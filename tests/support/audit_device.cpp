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
    expect(std::ranges::count(resource.bound, memory, &MemoryRun::memory) == 0,
           "a handle outlives its memory");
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
  expect(resource.bound.empty(), "a second bind");
  expect(offset % resource.needs.alignment == 0, "alignment");
  expect(offset + resource.needs.size <= block.size, "bounds");
  expect(block.dedicated_to ? block.dedicated_to == id && offset == 0 : !resource.needs.dedicated,
         "dedication");
  resource.bound = resource.used = {{memory, offset, resource.needs.size}};
  binds.emplace_back(block.type, offset);
  return std::nullopt;
}

void AuditDevice::destroy(ResourceId id) { expect(resources_.erase(id) == 1, "double destroy"); }

Outcome<ResourceId> AuditDevice::create_view(uint64_t /*usage*/, std::span<const MemoryRun> runs) {
  if (auto failure = loss()) return *failure;
  if (refused_views.contains(view_calls++))
    return Failure{Status::out_of_memory, "refused on purpose", "driver"};
  const SparseLimits& limits = info().sparse.value();
  Resource view{.bound = {runs.begin(), runs.end()}, .is_view = true};
  for (const MemoryRun& run : runs) {
    const Memory& block = memories_.at(run.memory);
    expect(run.size > 0 && (run.offset | run.size) % limits.page_size == 0, "whole pages");
    expect(run.offset + run.size <= block.size && !block.dedicated_to, "a view's bounds");
    expect((limits.type_bits >> block.type & 1) != 0, "a view's memory type");
    view.needs.size += run.size;
  }
  resources_[next_id_] = view;
  uint64_t address_space = 0;
  for (const auto& [id, each] : resources_) address_space += each.is_view ? each.needs.size : 0;
  expect(address_space <= limits.address_space, "address space");
  ++views_made;
  return next_id_++;
}

void AuditDevice::set_view_length(ResourceId view, uint64_t length) {
  Resource& resource = resources_.at(view);
  resource.used.clear();
  for (MemoryRun run : resource.bound) {
    run.size = std::min(run.size, length);
    length -= run.size;
    if (run.size > 0) resource.used.push_back(run);
  }
  expect(length == 0, "bytes that are not bound");
}

bool AuditDevice::clash(const Resource& one, const Resource& other) const {
  const uint64_t page = one.optimal == other.optimal ? 1 : info().limits.granularity;
  const auto first = [&](const MemoryRun& run) { return run.offset / page; };
  const auto last = [&](const MemoryRun& run) { return (run.offset + run.size - 1) / page; };
  return std::ranges::any_of(one.used, [&](const MemoryRun& a) {
    return std::ranges::any_of(other.used, [&](const MemoryRun& b) {
      return a.memory == b.memory && first(a) <= last(b) && first(b) <= last(a);
    });
  });
}

Outcome<bool> AuditDevice::write(ResourceId id, const Pattern& pattern) {
  if (auto failure = loss()) return *failure;
  Resource& target = resources_.at(id);
  expect(!target.used.empty(), "a write before the bind");
  for (auto& [other_id, other] : resources_) {
    if (clash(target, other)) other.holds.reset();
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
