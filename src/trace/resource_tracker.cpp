#include "trace/resource_tracker.h"

#include <algorithm>
#include <bit>

#include "core/image_format.h"
#include "core/vulkan_flags.h"
#include "trace/intent.h"

namespace vkpool {
namespace {

/// Only in memory of both kinds does it matter whether the program ever maps it.
bool is_unified(const ResourceTracker::Memory& memory) {
  constexpr uint32_t kBoth = memory_flag::kDeviceLocal | memory_flag::kHostVisible;
  return (memory.flags.value_or(0) & kBoth) == kBoth;
}

}  // namespace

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

void ResourceTracker::refuse(const Memory& memory, std::string_view stack, uint64_t thread) {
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
              .tag = label_on(thread),
              .stack = stack,
              .name = kRefusedReason,
              .held = to_json_text(survey_blocks(blocks, std::move(live)))});
}

void ResourceTracker::map(uint64_t handle) {
  const auto block = blocks_.find(handle);
  if (block == blocks_.end() || std::exchange(block->second.mapped, true) ||
      !is_unified(block->second.memory))
    return;
  for (const auto& [offset, span] : block->second.spans) sink_.take({RawOp::map, {span.id}});
}

void ResourceTracker::create(uint64_t handle, ResourceDesc desc, uint32_t buffer_flags) {
  const bool sparse = ((desc.image ? desc.image->flags : buffer_flags) & kSparseBindingFlag) != 0;
  const ResourceKind kind = desc.image ? ResourceKind::image : ResourceKind::buffer;
  if (resources(kind).contains(handle)) destroy(kind, handle);
  resources(kind).try_emplace(
      handle, Resource{.desc = std::move(desc), .buffer_flags = buffer_flags, .settled = sparse});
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
  const auto use = std::ranges::find(resource.uses, 0, &Use::block);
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
                 .tag = resource.name.empty() ? label_on(binding.thread) : resource.name,
                 .stack = binding.stack};
  if (!whole || !desc.image || binding.size > 0)
    event.size = whole && !desc.image ? desc.size : binding.size;
  if (whole) {
    event.image = desc.image ? &*desc.image : nullptr;
    event.usage = desc.usage;
    event.buffer_flags = resource.buffer_flags;
  }
  const bool optimal_image = desc.image && !desc.image->linear_tiling;
  if (block.memory.flags) {
    set_memory_wishes(*block.memory.flags, optimal_image, event);
    event.never_mapped = !block.mapped && !optimal_image && is_unified(block.memory);
  } else if (!optimal_image && (block.mapped || (!desc.image && is_staging(desc.usage)))) {
    event.memory = memory_flag::kHostVisible | memory_flag::kHostCoherent;
  }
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

std::string_view ResourceTracker::label_on(uint64_t thread) const {
  const auto open = labels_.find(thread);
  return open == labels_.end() ? std::string_view() : open->second.back().second;
}

bool ResourceTracker::is_outermost(uint64_t thread, MarkSource kind) const {
  const auto open = labels_.find(thread);
  return open == labels_.end() ||
         std::ranges::none_of(open->second, [&](const auto& label) { return label.first == kind; });
}

void ResourceTracker::open_label(uint64_t thread, MarkSource kind, std::string_view name) {
  // A command buffer may leave a label for another thread to close, so labels can pile up here.
  constexpr size_t kMostOpenLabels = 64;
  auto& open = labels_[thread];
  if (open.size() == kMostOpenLabels) open.clear();
  open.emplace_back(kind, name);
}

void ResourceTracker::close_label(uint64_t thread, MarkSource kind) {
  const auto open = labels_.find(thread);
  if (open == labels_.end()) return;
  const auto last = std::find_if(open->second.rbegin(), open->second.rend(),
                                 [&](const auto& label) { return label.first == kind; });
  if (last != open->second.rend()) open->second.erase(std::next(last).base());
  if (open->second.empty()) labels_.erase(open);
}

void ResourceTracker::create_swapchain(uint64_t handle, const ImageDesc& image, uint64_t images) {
  const ImageFormat* format = find_format(image.format);
  const auto each =
      texel_bytes(image, format != nullptr ? *format : *find_format("B8G8R8A8_UNORM"));
  swapchains_[handle] =
      std::min(checked_multiply(each.value_or(kMaxSize), images).value_or(kMaxSize), kMaxSize);
  uint64_t total = 0;
  for (const auto& [swapchain, bytes] : swapchains_) total = std::min(total + bytes, kMaxSize);
  sink_.take({.op = RawOp::uncounted, .size = total, .name = kSwapchainPeak});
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
