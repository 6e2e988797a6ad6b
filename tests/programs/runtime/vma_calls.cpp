// Makes seeded random calls of VMA's functions, and prints all that must not depend on who
// implements them. It is built once with VMA and once with libvkpool_vma.
// Usage: vma_calls DEVICE FIRST_SEED LAST_SEED [DUMP.json]

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iostream>
#include <list>
#include <random>

#include "test_device.h"

namespace {

constexpr VkBufferUsageFlags kTransfers =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VmaAllocationCreateFlags kHostAccess =
    VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
    VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;

struct Thing {
  VmaAllocation allocation{};
  VkBuffer buffer{};
  VkImage image{};
  VkBufferCreateInfo buffer_info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  VmaPool pool{};
  bool is_optimal = false;
  bool may_map = false;
  bool may_alias = false;
  std::vector<uint8_t> contents{};
};

template <typename... Values>
void print(const Values&... values) {
  ((std::cout << values << ' '), ...) << '\n';
}

class Session {
 public:
  Session(TestDevice& device, uint32_t seed) : device_(device), random_(seed) {
    VmaAllocatorCreateInfo info = device.allocator_info();
    info.vulkanApiVersion = pick<uint32_t>({0, VK_API_VERSION_1_1, VK_API_VERSION_1_2});
    if (!device.is_real()) {
      info.flags = pick<uint32_t>({0, VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT}) |
                   pick<uint32_t>({0, VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT}) |
                   pick<uint32_t>({0, VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
    }
    MOCK_EXPECT(vmaCreateAllocator(&info, &vma_) == VK_SUCCESS);
    vmaGetMemoryProperties(vma_, &memory_);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    while (!things_.empty()) destroy(things_.begin());
    for (VmaPool pool : pools_) vmaDestroyPool(vma_, pool);
    print_statistics();
    vmaDestroyAllocator(vma_);
  }

  void step() {
    const uint64_t choice = below(100);
    if (choice < 30) return make_buffer();
    if (choice < 40) return make_image();
    if (choice < 45) return make_memory();
    if (choice < 50) return find_types();
    if (choice < 51) return make_pool();
    if (choice < 52) return use_virtual_block();
    if (choice < 54) return print_statistics();
    if (things_.empty()) return;
    const auto thing = std::next(things_.begin(), static_cast<ptrdiff_t>(below(things_.size())));
    if (choice < 78) return destroy(thing);
    if (choice < 94) return use(*thing);
    if (choice < 99) return rename(*thing);
    defragment(thing->pool);
  }

  void write_dump(const char* path) const {
    char* text = nullptr;
    vmaBuildStatsString(vma_, &text, VK_TRUE);
    std::ofstream(path) << text;
    vmaFreeStatsString(vma_, text);
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  bool one_in(uint64_t count) { return below(count) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  VmaAllocationCreateInfo draw_wishes(bool knows_the_resource) {
    VmaAllocationCreateInfo wishes{.usage = static_cast<VmaMemoryUsage>(below(7))};
    if (knows_the_resource && !one_in(3))
      wishes.usage = static_cast<VmaMemoryUsage>(VMA_MEMORY_USAGE_AUTO + below(3));
    wishes.flags = pick<uint32_t>({0, 0, VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT,
                                   VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT});
    if (wishes.flags != 0 && one_in(3))
      wishes.flags |= VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT;
    if ((wishes.flags != 0 || wishes.usage < VMA_MEMORY_USAGE_AUTO) && one_in(2))
      wishes.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
    if (one_in(12)) wishes.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    if (one_in(8)) wishes.flags |= VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT;
    if (one_in(6)) wishes.requiredFlags = 1U << below(7);
    if (one_in(4))
      wishes.preferredFlags = static_cast<uint32_t>(below(16)) | (one_in(6) ? 0x40 : 0);
    if (one_in(8)) wishes.memoryTypeBits = static_cast<uint32_t>(below(256));
    return wishes;
  }

  VkBufferCreateInfo draw_buffer() {
    const uint64_t limit = uint64_t{1} << (6 + below(15));
    return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
            .size = 1 + below(limit),
            .usage = kTransfers | pick<uint32_t>({0, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT})};
  }

  VkImageCreateInfo draw_image() {
    const auto side = [&] { return static_cast<uint32_t>(1 + below(700)); };
    const bool linear = one_in(4);
    const auto usage = pick<uint32_t>(
        {VK_IMAGE_USAGE_SAMPLED_BIT, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
         VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT});
    return {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            nullptr,
            0,
            VK_IMAGE_TYPE_2D,
            VK_FORMAT_R8G8B8A8_UNORM,
            {side(), side(), 1},
            1,
            1,
            VK_SAMPLE_COUNT_1_BIT,
            linear ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL,
            linear ? uint32_t{VK_IMAGE_USAGE_TRANSFER_SRC_BIT} : usage};
  }

  VmaAllocationInfo info_of(const Thing& thing) const {
    VmaAllocationInfo info{};
    vmaGetAllocationInfo(vma_, thing.allocation, &info);
    return info;
  }

  /// No two things share a byte, and no buffer shares a page with an optimal image.
  void check_place(const Thing& thing) const {
    const VkPhysicalDeviceProperties* properties = nullptr;
    vmaGetPhysicalDeviceProperties(vma_, &properties);
    const VmaAllocationInfo own = info_of(thing);
    for (const Thing& other : things_) {
      const VmaAllocationInfo its = info_of(other);
      if (&other == &thing || its.deviceMemory != own.deviceMemory) continue;
      const uint64_t page =
          other.is_optimal == thing.is_optimal ? 1 : properties->limits.bufferImageGranularity;
      MOCK_EXPECT((own.offset + own.size - 1) / page < its.offset / page ||
                  (its.offset + its.size - 1) / page < own.offset / page);
    }
  }

  /// Returns null if it was refused.
  Thing* keep(const char* what, VkResult result, Thing made,
              const VmaAllocationCreateInfo& wishes) {
    print(what, result);
    if (result != VK_SUCCESS) return nullptr;
    Thing& thing = things_.emplace_back(std::move(made));
    vmaSetAllocationUserData(vma_, thing.allocation, &thing);
    VmaAllocationInfo2 info{};
    vmaGetAllocationInfo2(vma_, thing.allocation, &info);
    const VmaAllocationInfo& own = info.allocationInfo;
    print("  type", own.memoryType, "mapped", own.pMappedData != nullptr, "size",
          thing.is_optimal || thing.buffer == VK_NULL_HANDLE ? 0 : own.size);
    MOCK_EXPECT(own.offset + own.size <= info.blockSize && own.pUserData == &thing);
    MOCK_EXPECT((wishes.flags & VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT) == 0 ||
                (info.dedicatedMemory == VK_TRUE && own.offset == 0));
    thing.pool = wishes.pool;
    thing.may_alias = (wishes.flags & VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT) != 0;
    thing.may_map = (memory_->memoryTypes[own.memoryType].propertyFlags &
                     VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0 &&
                    (wishes.usage < VMA_MEMORY_USAGE_AUTO || (wishes.flags & kHostAccess) != 0);
    check_place(thing);
    return &thing;
  }

  void make_buffer() {
    Thing made{.buffer_info = draw_buffer()};
    const uint64_t way = below(4);
    VmaAllocationCreateInfo wishes = draw_wishes(way != 0);
    if (!pools_.empty() && one_in(4)) wishes = {.pool = pools_[below(pools_.size())]};
    const uint64_t alignment = way == 1 ? uint64_t{1} << below(14) : 1;
    if (way == 2) wishes.flags |= VMA_ALLOCATION_CREATE_DONT_BIND_BIT;
    VkResult result = VK_SUCCESS;
    if (way == 0) {
      DEVICE_CALL(device_, vkCreateBuffer, &made.buffer_info, nullptr, &made.buffer);
      result = vmaAllocateMemoryForBuffer(vma_, made.buffer, &wishes, &made.allocation, nullptr);
      if (result != VK_SUCCESS) vmaDestroyBuffer(vma_, made.buffer, nullptr);
    } else if (way == 1) {
      result = vmaCreateBufferWithAlignment(vma_, &made.buffer_info, &wishes, alignment,
                                            &made.buffer, &made.allocation, nullptr);
    } else {
      result = vmaCreateBuffer(vma_, &made.buffer_info, &wishes, &made.buffer, &made.allocation,
                               nullptr);
    }
    Thing* thing = keep("buffer", result, made, wishes);
    if (thing == nullptr) return;
    if (way % 2 == 0)
      MOCK_EXPECT(vmaBindBufferMemory(vma_, thing->allocation, thing->buffer) == VK_SUCCESS);
    MOCK_EXPECT(info_of(*thing).offset % alignment == 0);
    fill(*thing);
  }

  void make_image() {
    const VkImageCreateInfo info = draw_image();
    Thing made{.is_optimal = info.tiling == VK_IMAGE_TILING_OPTIMAL};
    const bool is_own = one_in(4);
    const VmaAllocationCreateInfo wishes = draw_wishes(!is_own);
    if (!is_own) {
      const VkResult result =
          vmaCreateImage(vma_, &info, &wishes, &made.image, &made.allocation, nullptr);
      keep("image", result, made, wishes);
      return;
    }
    DEVICE_CALL(device_, vkCreateImage, &info, nullptr, &made.image);
    const VkResult result =
        vmaAllocateMemoryForImage(vma_, made.image, &wishes, &made.allocation, nullptr);
    if (keep("own image", result, made, wishes) == nullptr)
      return vmaDestroyImage(vma_, made.image, nullptr);
    MOCK_EXPECT(vmaBindImageMemory(vma_, made.allocation, made.image) == VK_SUCCESS);
  }

  void make_memory() {
    const VkMemoryRequirements needs{1 + below(200'000), uint64_t{1} << below(17),
                                     (1U << memory_->memoryTypeCount) - 1};
    const VmaAllocationCreateInfo wishes = draw_wishes(false);
    std::array<VmaAllocation, 3> pages{};
    const size_t count = 1 + below(pages.size());
    const VkResult result =
        count == 1 ? vmaAllocateMemory(vma_, &needs, &wishes, pages.data(), nullptr)
                   : vmaAllocateMemoryPages(vma_, &needs, &wishes, count, pages.data(), nullptr);
    for (size_t page = 0; page < count; ++page) {
      const Thing* thing = keep("memory", result, {pages.at(page)}, wishes);
      MOCK_EXPECT(thing == nullptr || info_of(*thing).offset % needs.alignment == 0);
    }
  }

  void find_types() {
    for (int question = 0; question < 20; ++question) {
      const VkBufferCreateInfo buffer = draw_buffer();
      const VkImageCreateInfo image = draw_image();
      const VmaAllocationCreateInfo wishes = draw_wishes(true);
      const VmaAllocationCreateInfo plain = draw_wishes(false);
      uint32_t type = 0;
      const auto answer = [&](VkResult result) {
        return result == VK_SUCCESS ? static_cast<int>(type) : result;
      };
      print("buffer type",
            answer(vmaFindMemoryTypeIndexForBufferInfo(vma_, &buffer, &wishes, &type)));
      print("image type", answer(vmaFindMemoryTypeIndexForImageInfo(vma_, &image, &wishes, &type)));
      print("type",
            answer(vmaFindMemoryTypeIndex(vma_, static_cast<uint32_t>(below(256)), &plain, &type)));
    }
  }

  void make_pool() {
    const VkBufferCreateInfo buffer = draw_buffer();
    const VmaAllocationCreateInfo wishes = draw_wishes(true);
    VmaPoolCreateInfo info{.blockSize = pick<uint64_t>({0, 1 << 19, 3 << 20}),
                           .minAllocationAlignment = pick<uint64_t>({0, 2048})};
    if (vmaFindMemoryTypeIndexForBufferInfo(vma_, &buffer, &wishes, &info.memoryTypeIndex) !=
        VK_SUCCESS)
      return;
    info.minBlockCount = info.blockSize != 0 ? below(3) : 0;
    MOCK_EXPECT(vmaCreatePool(vma_, &info, &pools_.emplace_back()) == VK_SUCCESS);
    vmaSetPoolName(vma_, pools_.back(), "a \"pool\"");
    const char* name = nullptr;
    vmaGetPoolName(vma_, pools_.back(), &name);
    VmaStatistics held{};
    vmaGetPoolStatistics(vma_, pools_.back(), &held);
    print("pool", name, held.blockCount, held.blockBytes);
  }

  void fill(Thing& thing) {
    thing.contents.resize(thing.buffer_info.size);
    std::ranges::fill(thing.contents, static_cast<uint8_t>(random_()));
    for (size_t place = 0; place < thing.contents.size(); place += 61)
      thing.contents[place] = static_cast<uint8_t>(place ^ thing.contents.back());
    const uint64_t way = below(3);
    if (!thing.may_map || way == 0) return device_.write(thing.buffer, thing.contents);
    // VMA 3.3 flushes a copy after it has unmapped the memory, so here both ways keep it mapped.
    void* mapped = nullptr;
    MOCK_EXPECT(vmaMapMemory(vma_, thing.allocation, &mapped) == VK_SUCCESS &&
                info_of(thing).pMappedData == mapped);
    if (way == 1) {
      MOCK_EXPECT(vmaCopyMemoryToAllocation(vma_, thing.contents.data(), thing.allocation, 0,
                                            thing.contents.size()) == VK_SUCCESS);
      return vmaUnmapMemory(vma_, thing.allocation);
    }
    std::memcpy(mapped, thing.contents.data(), thing.contents.size());
    const std::array allocations{thing.allocation, thing.allocation};
    const std::array<VkDeviceSize, 2> offsets{0, thing.contents.size() / 3};
    const std::array<VkDeviceSize, 2> sizes{offsets[1], VK_WHOLE_SIZE};
    MOCK_EXPECT(vmaFlushAllocations(vma_, 2, allocations.data(), offsets.data(), sizes.data()) ==
                VK_SUCCESS);
    vmaUnmapMemory(vma_, thing.allocation);
  }

  void read_back(const Thing& thing) {
    if (thing.buffer == VK_NULL_HANDLE) return;
    std::vector<uint8_t> bytes = device_.read(thing.buffer, thing.contents.size());
    MOCK_EXPECT(bytes == thing.contents);
    print("read", std::hash<std::string_view>()(
                      {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    if (!thing.may_map) return;
    std::ranges::fill(bytes, 0);
    MOCK_EXPECT(vmaCopyAllocationToMemory(vma_, thing.allocation, 0, bytes.data(), bytes.size()) ==
                VK_SUCCESS);
    MOCK_EXPECT(bytes == thing.contents);
  }

  void use(Thing& thing) {
    if (thing.buffer == VK_NULL_HANDLE) return;
    read_back(thing);
    fill(thing);
    constexpr size_t kOffset = 512;
    if (!thing.may_alias || thing.contents.size() < 4 * kOffset) return;
    VkBufferCreateInfo info = thing.buffer_info;
    info.size = kOffset;
    VkBuffer alias{};
    MOCK_EXPECT(vmaCreateAliasingBuffer2(vma_, thing.allocation, kOffset, &info, &alias) ==
                VK_SUCCESS);
    MOCK_EXPECT(std::equal(&thing.contents[kOffset], &thing.contents[2 * kOffset],
                           device_.read(alias, kOffset).begin()));
    vmaDestroyBuffer(vma_, alias, nullptr);
  }

  void rename(const Thing& thing) {
    const std::string name = "na\\me \"" + std::to_string(below(1000));
    vmaSetAllocationName(vma_, thing.allocation, one_in(5) ? nullptr : name.c_str());
    const char* kept = info_of(thing).pName;
    print("name", kept != nullptr ? kept : "none");
    vmaSetCurrentFrameIndex(vma_, ++frame_);
  }

  void destroy(std::list<Thing>::iterator thing) {
    read_back(*thing);
    if (thing->image != VK_NULL_HANDLE) {
      vmaDestroyImage(vma_, thing->image, thing->allocation);
    } else if (thing->buffer != VK_NULL_HANDLE) {
      vmaDestroyBuffer(vma_, thing->buffer, thing->allocation);
    } else {
      vmaFreeMemory(vma_, thing->allocation);
    }
    things_.erase(thing);
  }

  /// The two choose different moves, so nothing here draws a number or prints a figure of theirs.
  void defragment(VmaPool pool) {
    const VmaDefragmentationInfo info{.pool = pool, .maxAllocationsPerPass = 7};
    VmaDefragmentationContext context{};
    MOCK_EXPECT(vmaBeginDefragmentation(vma_, &info, &context) == VK_SUCCESS);
    uint32_t moved = 0;
    VmaDefragmentationPassMoveInfo pass{};
    for (int passes = 0; vmaBeginDefragmentationPass(vma_, context, &pass) == VK_INCOMPLETE;
         ++passes) {
      MOCK_EXPECT(passes < 1000 && pass.moveCount <= info.maxAllocationsPerPass);
      for (VmaDefragmentationMove* move = pass.pMoves; move != pass.pMoves + pass.moveCount; ++move)
        moved += carry_out(*move) ? 1 : 0;
      if (vmaEndDefragmentationPass(vma_, context, &pass) == VK_SUCCESS) break;
    }
    VmaDefragmentationStats done{};
    vmaEndDefragmentation(vma_, context, &done);
    MOCK_EXPECT(done.allocationsMoved == moved);
    for (const Thing& thing : things_) {
      check_place(thing);
      read_back(thing);
      print("  mapped", info_of(thing).pMappedData != nullptr);
    }
  }

  bool carry_out(VmaDefragmentationMove& move) {
    Thing& thing = *static_cast<Thing*>(info_of({move.srcAllocation}).pUserData);
    if (thing.buffer == VK_NULL_HANDLE) {
      move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
      return false;
    }
    MOCK_EXPECT(info_of(thing).pMappedData == nullptr ||
                info_of({move.dstTmpAllocation}).pMappedData != nullptr);
    vmaDestroyBuffer(vma_, thing.buffer, nullptr);
    DEVICE_CALL(device_, vkCreateBuffer, &thing.buffer_info, nullptr, &thing.buffer);
    VkMemoryRequirements needs{};
    DEVICE_CALL(device_, vkGetBufferMemoryRequirements, thing.buffer, &needs);
    MOCK_EXPECT(vmaBindBufferMemory(vma_, move.dstTmpAllocation, thing.buffer) == VK_SUCCESS);
    device_.write(thing.buffer, thing.contents);
    return true;
  }

  /// A linear block's offsets are fixed by its rules. The others need only be legal.
  void use_virtual_block() {
    const bool is_linear = one_in(2);
    const bool has_two_stacks = is_linear && one_in(2);
    const VmaVirtualBlockCreateInfo info{
        is_linear ? 1000U : 100'000U,
        is_linear ? uint32_t{VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT} : 0U};
    VmaVirtualBlock block{};
    MOCK_EXPECT(vmaCreateVirtualBlock(&info, &block) == VK_SUCCESS);
    std::list<VmaVirtualAllocation> held;
    for (int step = 0; step < 200; ++step) {
      if (held.size() > below(24)) {
        const auto gone = has_two_stacks ? std::prev(held.end()) : held.begin();
        vmaVirtualFree(block, *gone);
        held.erase(gone);
        continue;
      }
      VmaVirtualAllocationCreateInfo wanted{1 + below(150), uint64_t{1} << below(5), 0, &held};
      if (has_two_stacks && one_in(2))
        wanted.flags = VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT;
      VkDeviceSize offset = 0;
      const VkResult result = vmaVirtualAllocate(block, &wanted, &held.emplace_back(), &offset);
      print("virtual", result, is_linear ? offset : offset % wanted.alignment);
      if (result != VK_SUCCESS) held.pop_back();
    }
    print_virtual_block(block, held);
    vmaClearVirtualBlock(block);
    MOCK_EXPECT(vmaIsVirtualBlockEmpty(block) == VK_TRUE);
    vmaDestroyVirtualBlock(block);
  }

  static void print_virtual_block(VmaVirtualBlock block,
                                  const std::list<VmaVirtualAllocation>& held) {
    std::vector<VmaVirtualAllocationInfo> pieces;
    for (VmaVirtualAllocation each : held)
      vmaGetVirtualAllocationInfo(block, each, &pieces.emplace_back());
    std::ranges::sort(pieces, {}, &VmaVirtualAllocationInfo::offset);
    for (size_t piece = 1; piece < pieces.size(); ++piece)
      MOCK_EXPECT(pieces[piece - 1].offset + pieces[piece - 1].size <= pieces[piece].offset &&
                  pieces[piece].pUserData == &held);
    VmaDetailedStatistics all{};
    vmaCalculateVirtualBlockStatistics(block, &all);
    print("virtual block", all.statistics.allocationCount, all.statistics.allocationBytes,
          all.statistics.blockBytes, all.allocationSizeMax);
  }

  void print_statistics() const {
    VmaTotalStatistics all{};
    vmaCalculateStatistics(vma_, &all);
    std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
    vmaGetHeapBudgets(vma_, budgets.data());
    for (uint32_t type = 0; type < memory_->memoryTypeCount; ++type)
      print("in type", type, all.memoryType[type].statistics.allocationCount);
    uint64_t bytes = 0;
    for (const Thing& thing : things_) bytes += info_of(thing).size;
    uint64_t counted = 0;
    for (uint32_t heap = 0; heap < memory_->memoryHeapCount; ++heap) {
      const VmaStatistics& quick = budgets.at(heap).statistics;
      const VmaStatistics& slow = all.memoryHeap[heap].statistics;
      MOCK_EXPECT(quick.blockBytes == slow.blockBytes && quick.blockCount == slow.blockCount &&
                  quick.allocationCount == slow.allocationCount);
      counted += quick.allocationBytes;
      print("heap", heap, budgets.at(heap).budget, budgets.at(heap).usage - quick.blockBytes);
    }
    MOCK_EXPECT(counted == bytes && all.total.statistics.allocationBytes >= bytes);
    for (VmaPool pool :
         all.total.statistics.allocationCount > 0 ? pools_ : std::vector<VmaPool>()) {
      VmaDetailedStatistics own{};
      vmaCalculatePoolStatistics(vma_, pool, &own);
      print("in pool", own.statistics.allocationCount, own.statistics.allocationBytes);
    }
  }

  TestDevice& device_;
  std::mt19937_64 random_;
  VmaAllocator vma_{};
  const VkPhysicalDeviceMemoryProperties* memory_ = nullptr;
  std::list<Thing> things_;
  std::vector<VmaPool> pools_;
  uint32_t frame_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  MOCK_EXPECT(argc >= 4);
  TestDevice device(argv[1]);
  for (auto seed = static_cast<uint32_t>(std::stoul(argv[2])); seed <= std::stoul(argv[3]);
       ++seed) {
    print("seed", seed);
    Session session(device, seed);
    for (int step = 0; step < 500; ++step) session.step();
    if (argc > 4) session.write_dump(argv[4]);
  }
}
