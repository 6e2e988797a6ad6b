#include "trace/resource_tracker.h"

#include <algorithm>
#include <bit>

#include "core/vulkan_flags.h"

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
  const TrackedMemory& block = blocks_[handle] = {memory, memory.imported ? 0 : ++next_id_};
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

void ResourceTracker::refuse(const Memory& memory, std::string_view caller,
                             std::string_view stack) {
  std::map<uint64_t, const TrackedMemory*> alike;
  for (const auto& [handle, block] : blocks_) {
    if (!block.memory.imported && block.memory.flags == memory.flags) alike[block.id] = &block;
  }
  // The blocks are laid end to end, as if they had addresses.
  std::vector<AddressRange> blocks;
  std::vector<AddressRange> live;
  for (const auto& [id, block] : alike) {
    const uint64_t base = blocks.empty() ? 0 : blocks.back().end;
    blocks.push_back({base, base + block->memory.size});
    for (const auto& [offset, span] : block->spans)
      live.push_back({base + offset, base + span.end, span.id});
  }
  sink_.take({.op = RawOp::uncounted,
              .size = memory.size,
              .tag = caller,
              .stack = stack,
              .name = kRefusedReason,
              .held = to_json_text(survey_blocks(blocks, std::move(live)))});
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
  auto* use = std::ranges::find(resource.uses, 0, &Use::block);
  if (use == resource.uses.end() || binding.offset > kMaxSize) return;
  *use = {binding.memory, block->second.id, binding.offset};

  auto& spans = block->second.spans;
  const uint64_t end =
      binding.offset +
      std::clamp<uint64_t>(std::max(binding.size, resource.desc.size), 1, kMaxSize);
  auto next = spans.upper_bound(binding.offset);
  if (next != spans.begin() && std::prev(next)->second.end > binding.offset) --next;
  if (next != spans.end() && next->first < end) {
    leave_uncounted("aliased");
    if (next->first <= binding.offset && end <= next->second.end) {
      ++next->second.users;
      return;
    }
  }
  // The resource and all that it overlaps become one request, which lasts until its last user goes.
  uint64_t start = binding.offset;
  Span span{end, use->request = ++next_id_};
  for (; next != spans.end() && next->first < end; next = spans.erase(next)) {
    start = std::min(start, next->first);
    span = {std::max(span.end, next->second.end), span.id, span.users + next->second.users};
    sink_.take({RawOp::give_back, {next->second.id}});
  }
  spans.emplace_hint(next, start, span);
  Binding joined = binding;
  const bool own_bytes = start == binding.offset && span.end == end;
  if (!own_bytes) joined.size = span.end - start;
  request(resource, block->second, joined, span.id, own_bytes && !binding.plane);
}

void ResourceTracker::request(const Resource& resource, const TrackedMemory& block,
                              const Binding& binding, uint64_t id, bool whole) {
  const ResourceDesc& desc = resource.desc;
  RawEvent event{.id = {id},
                 .alignment = std::has_single_bit(binding.alignment) ? binding.alignment : 1,
                 .separate = block.memory.dedicated,
                 .tag = resource.name.empty() ? binding.caller : resource.name,
                 .stack = binding.stack};
  if (!whole || !desc.image || binding.size > 0)
    event.size = whole && !desc.image ? desc.size : binding.size;
  if (whole) {
    event.image = desc.image ? &*desc.image : nullptr;
    event.usage = desc.usage;
  }
  if (block.memory.flags)
    set_memory_wishes(*block.memory.flags, desc.image && !desc.image->linear_tiling, event);
  sink_.take(event);
}

ResourceTracker::TrackedMemory* ResourceTracker::block_of(const Use& use) {
  const auto block = use.block == 0 ? blocks_.end() : blocks_.find(use.memory);
  return block != blocks_.end() && block->second.id == use.block ? &block->second : nullptr;
}

void ResourceTracker::name(ResourceKind kind, uint64_t handle, std::string_view name) {
  const auto found = resources(kind).find(handle);
  if (found == resources(kind).end() || name.empty() || found->second.name == name) return;
  found->second.name = name;
  for (const Use& use : found->second.uses) {
    const TrackedMemory* block = block_of(use);
    if (block != nullptr &&
        std::prev(block->spans.upper_bound(use.offset))->second.id == use.request)
      sink_.take({.op = RawOp::retag, .id = {use.request}, .tag = name});
  }
}

void ResourceTracker::destroy(ResourceKind kind, uint64_t handle) {
  const auto found = resources(kind).find(handle);
  if (found == resources(kind).end()) return;
  if (!found->second.settled) leave_uncounted("unbound");
  for (const Use& use : found->second.uses) {
    TrackedMemory* block = block_of(use);
    if (block == nullptr) continue;
    const auto span = std::prev(block->spans.upper_bound(use.offset));
    if (--span->second.users > 0) continue;
    sink_.take({RawOp::give_back, {span->second.id}});
    block->spans.erase(span);
  }
  resources(kind).erase(found);
}

void ResourceTracker::free_all() {
  std::map<uint64_t, uint64_t> handle_by_id;
  for (const auto& [handle, block] : blocks_) handle_by_id[block.id] = handle;
  for (const auto& [id, handle] : handle_by_id) free(handle);
}

void ResourceTracker::finish() {
  for (auto& of_kind : resources_) {
    for (auto& [handle, resource] : of_kind) {
      if (!std::exchange(resource.settled, true)) leave_uncounted("unbound");
    }
  }
}

}  // namespace vkpool
