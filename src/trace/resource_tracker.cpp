#include "trace/resource_tracker.h"

#include <algorithm>
#include <bit>

#include "core/flags.h"

namespace vkpool {

void set_memory_wishes(uint32_t type_flags, bool optimal_image, RawEvent& event) {
  using namespace memory_flag;
  // What the program asked for is lost. Requiring every flag of its type would fail on most other
  // devices, so only what it may depend on is required.
  const bool mappable = (type_flags & kHostVisible) != 0 && !optimal_image;
  const uint32_t required = type_flags & (mappable ? kHostVisible | kHostCoherent : kDeviceLocal);
  event.memory = required;
  event.prefer =
      type_flags & ~required & (mappable ? kDeviceLocal | kHostCached : kLazilyAllocated);
}

void ResourceTracker::allocate(uint64_t handle, const Memory& memory) {
  free(handle);
  const Block& block = blocks_[handle] = {memory, memory.imported ? 0 : ++next_id_};
  if (!memory.imported) sink_.take({.op = RawOp::reserve, .id = {block.id}, .size = memory.size});
}

void ResourceTracker::free(uint64_t handle) {
  const auto block = blocks_.find(handle);
  if (block == blocks_.end()) return;
  // Memory may go before its resources, which then hold nothing.
  for (const auto& [offset, span] : block->second.spans) sink_.take({RawOp::give_back, {span.id}});
  if (!block->second.memory.imported) sink_.take({RawOp::release, {block->second.id}});
  blocks_.erase(block);
}

void ResourceTracker::create(uint64_t handle, ResourceDesc desc, bool sparse) {
  const ResourceKind kind = desc.image ? ResourceKind::image : ResourceKind::buffer;
  if (resources(kind).contains(handle)) destroy(kind, handle);
  resources(kind).try_emplace(handle, Resource{.desc = std::move(desc), .settled = sparse});
  if (sparse) leave_uncounted("sparse");
}

void ResourceTracker::bind(ResourceKind kind, uint64_t handle, const Binding& binding) {
  const auto found = resources(kind).find(handle);
  if (found == resources(kind).end()) return;
  Resource& resource = found->second;
  resource.settled = true;
  const auto block = blocks_.find(binding.memory);
  if (block == blocks_.end())
    return leave_uncounted(binding.memory == 0 ? "swapchain" : "unknown_memory");
  if (block->second.memory.imported) return leave_uncounted("imported");
  auto* use = std::ranges::find(resource.uses, 0, &Use::id);
  if (use == resource.uses.end()) return;

  auto& spans = block->second.spans;
  const uint64_t size = std::max<uint64_t>({binding.size, resource.desc.size, 1});
  const uint64_t end = binding.offset + std::min(size, UINT64_MAX - binding.offset);
  auto next = spans.lower_bound(end);
  if (next != spans.begin() && std::prev(next)->second.end > binding.offset) {
    // The bytes stay in demand until their last user has gone.
    auto& [offset, span] = *std::prev(next);
    ++span.users;
    *use = {binding.memory, offset, span.id};
    return leave_uncounted("aliased");
  }
  *use = {binding.memory, binding.offset, ++next_id_, true};
  spans.emplace_hint(next, binding.offset, Span{end, use->id});
  request(resource, block->second, binding, use->id);
}

void ResourceTracker::request(const Resource& resource, const Block& block, const Binding& binding,
                              uint64_t id) {
  const ResourceDesc& desc = resource.desc;
  RawEvent event{.id = {id},
                 .alignment = std::has_single_bit(binding.alignment) ? binding.alignment : 1,
                 .separate = block.memory.dedicated,
                 .tag = resource.name.empty() ? binding.caller : resource.name,
                 .stack = binding.stack};
  if (!desc.image || binding.size > 0 || binding.plane)
    event.size = desc.image ? binding.size : desc.size;
  if (!binding.plane) {
    event.image = desc.image ? &*desc.image : nullptr;
    event.usage = desc.usage;
  }
  if (block.memory.flags)
    set_memory_wishes(*block.memory.flags, desc.image && !desc.image->linear_tiling, event);
  sink_.take(event);
}

ResourceTracker::Span* ResourceTracker::span_of(const Use& use) {
  const auto block = use.id == 0 ? blocks_.end() : blocks_.find(use.memory);
  if (block == blocks_.end()) return nullptr;
  const auto span = block->second.spans.find(use.offset);
  return span != block->second.spans.end() && span->second.id == use.id ? &span->second : nullptr;
}

void ResourceTracker::name(ResourceKind kind, uint64_t handle, std::string_view name) {
  const auto found = resources(kind).find(handle);
  if (found == resources(kind).end() || name.empty() || found->second.name == name) return;
  found->second.name = name;
  for (const Use& use : found->second.uses) {
    if (use.owner && span_of(use) != nullptr)
      sink_.take({.op = RawOp::retag, .id = {use.id}, .tag = name});
  }
}

void ResourceTracker::destroy(ResourceKind kind, uint64_t handle) {
  const auto found = resources(kind).find(handle);
  if (found == resources(kind).end()) return;
  if (!found->second.settled) leave_uncounted("unbound");
  for (const Use& use : found->second.uses) {
    Span* span = span_of(use);
    if (span == nullptr || --span->users > 0) continue;
    blocks_[use.memory].spans.erase(use.offset);
    sink_.take({RawOp::give_back, {use.id}});
  }
  resources(kind).erase(found);
}

void ResourceTracker::finish() {
  for (auto& of_kind : resources_) {
    for (auto& [handle, resource] : of_kind) {
      if (!std::exchange(resource.settled, true)) leave_uncounted("unbound");
    }
  }
}

}  // namespace vkpool
