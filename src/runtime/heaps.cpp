#include "runtime/heaps.h"

#include "core/units.h"
#include "vulkan/structures.h"

namespace vkpool {
namespace {

/// Asking the driver can be slow, so in between its answer is carried on from our own blocks.
constexpr uint32_t kChangesPerAnswer = 30;

/// Other programs need room too.
uint64_t estimated_budget(uint64_t heap_size) {
  return heap_size / 10 * 8 + heap_size % 10 * 8 / 10;
}

}  // namespace

Heaps::Heaps(Context& context, HeapOptions options)
    : MemorySource(context), options_(std::move(options)), types_(context.adapter().info.types) {
  const std::vector<MemoryHeap>& heaps = context.adapter().info.heaps;
  options_.limits.resize(heaps.size(), kUnlimited);
  options_.export_types.resize(types_.size());
  for (size_t heap = 0; heap < heaps.size(); ++heap) {
    const uint64_t size = std::min(heaps[heap].size, options_.limits[heap]);
    heaps_.push_back({{.budget = estimated_budget(size)}, size});
  }
  ask_for_budgets();
}

DeviceInfo Heaps::limited_device() const {
  DeviceInfo info = context().adapter().info;
  for (size_t heap = 0; heap < heaps_.size(); ++heap)
    info.heaps[heap].size = options_.overcommits ? options_.limits[heap] : heaps_[heap].size;
  return info;
}

void Heaps::admit(const DeviceMemory& memory, const MemoryTerms& terms) {
  const auto refuse = [&](RefusedBy refuser, const std::string& cause) {
    throw CallFailed(
        Failure::refusal(Status::out_of_memory, refuser,
                         fmt::format("a block of {} {}", format_exact_size(memory.size), cause)));
  };
  const uint32_t index = types_[memory.type].heap;
  if (terms.never_allocate)
    refuse(RefusedBy::policy, "is needed, but the request allows no new memory");
  if (memory.size > heaps_[index].size)
    refuse(RefusedBy::heap, fmt::format("is larger than heap {}", index));
  if (!terms.within_budget) return;
  const HeapStatistics heap = statistics(index);
  if (memory.size > heap.budget - std::min(heap.budget, heap.usage)) {
    refuse(RefusedBy::budget,
           fmt::format("does not fit heap {}'s budget of {}, with {} in use", index,
                       format_exact_size(heap.budget), format_exact_size(heap.usage)));
  }
}

void Heaps::allocate(DeviceMemory& memory, MemoryChain chain) {
  const MemoryTerms terms = terms_ != nullptr ? *terms_ : MemoryTerms{};
  admit(memory, terms);
  constexpr float kUsualPriority = 0.5F;
  VkMemoryPriorityAllocateInfoEXT priority{VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT,
                                           nullptr, kUsualPriority};
  VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr,
                                      options_.export_types[memory.type]};
  if (memory.dedicated && terms_ != nullptr) {
    if (terms.dedicates) chain = {terms.buffer, terms.image, chain.device_address};
    chain.next = terms.next;
    priority.priority = terms.priority.value_or(kUsualPriority);
  }
  const auto add = [&](auto& structure) {
    if (find_in_chain(chain.next, structure.sType) == nullptr)
      structure.pNext = std::exchange(chain.next, &structure);
  };
  if (options_.has_priorities) add(priority);
  if (exported.handleTypes != 0) add(exported);
  try {
    MemorySource::allocate(memory, chain);
  } catch (const DriverFailed& error) {
    refusal_ = error.result();
    // An application's own chain can cause any error, and only one of them ends the device.
    if (refusal_ == VK_ERROR_DEVICE_LOST || error.failure().status != Status::device_lost) throw;
    throw CallFailed(Failure::refusal(Status::out_of_memory, RefusedBy::driver, error.what()));
  }
  HeapStatistics& heap = heap_of(memory.type).counts;
  ++heap.blocks;
  heap.block_bytes += memory.size;
  ++changes_since_asking_;
  call_back(options_.after_allocate, memory);
}

void Heaps::free(const DeviceMemory& memory) {
  call_back(options_.before_free, memory);
  MemorySource::free(memory);
  HeapStatistics& heap = heap_of(memory.type).counts;
  --heap.blocks;
  heap.block_bytes -= memory.size;
  ++changes_since_asking_;
}

void Heaps::call_back(const std::function<void(const DeviceMemory&)>& callback,
                      const DeviceMemory& memory) {
  if (!callback) return;
  calling_back_ = std::this_thread::get_id();
  callback(memory);
  calling_back_ = std::thread::id();
}

bool Heaps::is_over_budget() const {
  return std::ranges::any_of(heaps_, [](const Heap& heap) {
    return heap.counts.block_bytes + heap.other_usage > heap.counts.budget;
  });
}

void Heaps::ask_for_budgets() {
  const Adapter& adapter = context().adapter();
  changes_since_asking_ = 0;
  if (!options_.has_budgets || adapter.calls.memory2 == nullptr) return;
  const auto now = adapter.budgets_now();
  for (size_t index = 0; index < heaps_.size(); ++index) {
    Heap& heap = heaps_[index];
    // Some drivers give no budget, or one above the heap's size.
    const uint64_t budget = now.heapBudget[index];
    heap.counts.budget = budget == 0 ? estimated_budget(heap.size) : std::min(budget, heap.size);
    heap.other_usage =
        now.heapUsage[index] - std::min(now.heapUsage[index], heap.counts.block_bytes);
  }
}

HeapStatistics Heaps::statistics(uint32_t heap) {
  if (changes_since_asking_ >= kChangesPerAnswer) ask_for_budgets();
  HeapStatistics counts = heaps_[heap].counts;
  counts.usage = counts.block_bytes + heaps_[heap].other_usage;
  return counts;
}

}  // namespace vkpool
