// The JSON dump, in the layout that VMA's own tools and `vkpool profile` read.

#include <cstring>

#include "core/text.h"
#include "trace/event_text.h"
#include "vma/snapshot.h"

namespace vkpool::vma {
namespace {

/// The members of one object, or the items of one list, as JSON text.
class Members {
 public:
  template <typename Value>
  Members& add(std::string_view key, const Value& json) {
    return add(fmt::format(R"("{}": {})", key, json));
  }
  Members& add(std::string json) {
    items_.push_back(std::move(json));
    return *this;
  }
  Members& add_text(std::string_view key, std::string_view text) {
    std::string json;
    append_json_text(text, json);
    return add(key, json);
  }
  bool empty() const { return items_.empty(); }
  std::string object() const { return "{" + join(items_) + "}"; }
  std::string list() const { return "[" + join(items_, ",\n") + "]"; }

 private:
  std::vector<std::string> items_;
};

std::string statistics_json(const VmaDetailedStatistics& detailed) {
  const VmaStatistics& counts = detailed.statistics;
  Members json;
  json.add("BlockCount", counts.blockCount).add("BlockBytes", counts.blockBytes);
  json.add("AllocationCount", counts.allocationCount)
      .add("AllocationBytes", counts.allocationBytes);
  json.add("UnusedRangeCount", detailed.unusedRangeCount);
  if (counts.allocationCount > 1)
    json.add("AllocationSizeMin", detailed.allocationSizeMin)
        .add("AllocationSizeMax", detailed.allocationSizeMax);
  if (detailed.unusedRangeCount > 1)
    json.add("UnusedRangeSizeMin", detailed.unusedRangeSizeMin)
        .add("UnusedRangeSizeMax", detailed.unusedRangeSizeMax);
  return json.object();
}

std::string flags_json(uint32_t flags) {
  constexpr std::array kNames{"DEVICE_LOCAL",        "HOST_VISIBLE",       "HOST_COHERENT",
                              "HOST_CACHED",         "LAZILY_ALLOCATED",   "PROTECTED",
                              "DEVICE_COHERENT_AMD", "DEVICE_UNCACHED_AMD"};
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((flags >> bit & 1) != 0) names.push_back(fmt::format(R"("{}")", kNames.at(bit)));
  }
  if (const uint32_t others = flags >> kNames.size() << kNames.size(); others != 0)
    names.push_back(std::to_string(others));
  return "[" + join(names) + "]";
}

std::string allocation_json(Members json, const AllocationView& allocation) {
  constexpr std::array kKinds{"UNKNOWN", "BUFFER", "IMAGE_UNKNOWN", "IMAGE_LINEAR",
                              "IMAGE_OPTIMAL"};
  // A virtual allocation has no handle, and so no type or usage.
  if (allocation.handle != nullptr)
    json.add_text("Type", kKinds.at(static_cast<size_t>(allocation.occupant.kind)));
  json.add("Size", allocation.size);
  if (allocation.handle != nullptr) json.add("Usage", allocation.occupant.usage);
  if (allocation.user_data != nullptr)
    json.add_text("CustomData", fmt::format("{}", allocation.user_data));
  if (!allocation.name.empty()) json.add_text("Name", allocation.name);
  return json.object();
}

std::string block_json(Members json, const BlockView& block) {
  Members pieces;
  block.walk(
      [&](uint64_t offset, uint64_t size) {
        pieces.add(
            Members().add("Offset", offset).add_text("Type", "FREE").add("Size", size).object());
      },
      [&](const AllocationView& each) {
        pieces.add(allocation_json(Members().add("Offset", each.offset), each));
      });
  VmaDetailedStatistics counts = no_statistics();
  add_to(counts, block);
  json.add("TotalBytes", block.size)
      .add("UnusedBytes", block.size - counts.statistics.allocationBytes);
  json.add("Allocations", block.allocations.size()).add("UnusedRanges", counts.unusedRangeCount);
  return json.add("Suballocations", pieces.list()).object();
}

std::string pool_json(Members json, const std::vector<BlockView>& blocks, uint32_t type,
                      VmaPool pool) {
  Members shared;
  Members dedicated;
  uint64_t largest = 0;
  for (size_t number = 0; number < blocks.size(); ++number) {
    const BlockView& block = blocks[number];
    if (block.type != type || block.pool != pool) continue;
    if (block.dedicated) {
      dedicated.add(allocation_json({}, block.allocations.front()));
      continue;
    }
    largest = std::max(largest, block.size);
    shared.add(std::to_string(number), block_json(Members().add("MapRefCount", 0), block));
  }
  if (pool == nullptr) json.add("PreferredBlockSize", largest);
  return json.add("Blocks", shared.object()).add("DedicatedAllocations", dedicated.list()).object();
}

std::string general_json(const VmaAllocator_T& allocator) {
  const VkPhysicalDeviceProperties& device = allocator.properties;
  Members json;
  json.add_text("API", "Vulkan");
  json.add_text("apiVersion", fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(device.apiVersion),
                                          VK_API_VERSION_MINOR(device.apiVersion),
                                          VK_API_VERSION_PATCH(device.apiVersion)));
  json.add_text("GPU", device.deviceName).add("deviceType", static_cast<int>(device.deviceType));
  json.add("maxMemoryAllocationCount", device.limits.maxMemoryAllocationCount);
  json.add("bufferImageGranularity", device.limits.bufferImageGranularity);
  json.add("nonCoherentAtomSize", device.limits.nonCoherentAtomSize);
  json.add("memoryHeapCount", allocator.memory.memoryHeapCount);
  return json.add("memoryTypeCount", allocator.memory.memoryTypeCount).object();
}

std::string heaps_json(VmaAllocator_T& allocator, const VmaTotalStatistics& all) {
  const VkPhysicalDeviceMemoryProperties& memory = allocator.memory;
  Members heaps;
  for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap) {
    Members types;
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if (memory.memoryTypes[type].heapIndex != heap) continue;
      types.add(fmt::format("Type {}", type),
                Members()
                    .add("Flags", flags_json(flags_of(allocator, type)))
                    .add("Stats", statistics_json(all.memoryType[type]))
                    .object());
    }
    const HeapStatistics counts = allocator.core->heap_statistics(heap);
    Members json;
    json.add("Flags", flags_json(memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT));
    json.add("Size", memory.memoryHeaps[heap].size);
    json.add("Budget",
             Members().add("BudgetBytes", counts.budget).add("UsageBytes", counts.usage).object());
    json.add("Stats", statistics_json(all.memoryHeap[heap])).add("MemoryPools", types.object());
    heaps.add(fmt::format("Heap {}", heap), json.object());
  }
  return heaps.object();
}

std::string dump_of(VmaAllocator_T& allocator, bool detailed) {
  const std::lock_guard lock(allocator.pools_mutex);
  const std::vector<BlockView> blocks = view_blocks(allocator, /*with_names=*/detailed);
  const VmaTotalStatistics all = total_of(allocator, blocks);
  Members json;
  json.add("General", general_json(allocator)).add("Total", statistics_json(all.total));
  json.add("MemoryInfo", heaps_json(allocator, all));
  if (!detailed) return json.object();
  Members default_pools;
  Members custom_pools;
  for (uint32_t type = 0; type < allocator.memory.memoryTypeCount; ++type) {
    const std::string key = fmt::format("Type {}", type);
    if ((allocator.usable_types >> type & 1) != 0)
      default_pools.add(key, pool_json({}, blocks, type, nullptr));
    Members pools;
    for (VmaPool_T& pool : allocator.pools) {
      if (pool.info.memoryTypeIndex != type) continue;
      const std::string name =
          std::to_string(pool.number) + (pool.name.empty() ? "" : " - " + pool.name);
      pools.add(pool_json(Members().add_text("Name", name), blocks, type, &pool));
    }
    if (!pools.empty()) custom_pools.add(key, pools.list());
  }
  return json.add("DefaultPools", default_pools.object())
      .add("CustomPools", custom_pools.object())
      .object();
}

template <typename Make>
char* string_from(Make make) {
  char* copy = nullptr;
  const VkResult result = result_of([&] {
    const std::string text = make();
    copy = new char[text.size() + 1];
    std::memcpy(copy, text.c_str(), text.size() + 1);
  });
  if (result != VK_SUCCESS) say_once("the dump is null, because the host is out of memory");
  return copy;
}

}  // namespace
}  // namespace vkpool::vma

using namespace vkpool::vma;

void vmaBuildStatsString(VmaAllocator allocator, char** text, VkBool32 detailed) {
  *text = string_from([&] { return dump_of(*allocator, detailed != VK_FALSE); });
}

void vmaBuildVirtualBlockStatsString(VmaVirtualBlock block, char** text, VkBool32 detailed) {
  *text = string_from([&] {
    const BlockView view = view_of(*block);
    VmaDetailedStatistics counts = no_statistics();
    add_to(counts, view);
    Members json;
    json.add("Stats", statistics_json(counts));
    if (detailed != VK_FALSE) json.add("Details", block_json({}, view));
    return json.object();
  });
}

// NOLINTBEGIN(readability-non-const-parameter): the header decides.
void vmaFreeStatsString(VmaAllocator /*allocator*/, char* text) { delete[] text; }
void vmaFreeVirtualBlockStatsString(VmaVirtualBlock /*block*/, char* text) { delete[] text; }
// NOLINTEND(readability-non-const-parameter)
