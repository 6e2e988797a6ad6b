#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "vulkan/memory.h"

namespace vkpool {

/// What holds for all of an application's device memory.
struct HeapOptions {
  /// True if VK_EXT_memory_budget, or VK_EXT_memory_priority, is enabled.
  bool has_budgets = false;
  bool has_priorities = false;
  /// A cap for each heap, or none at all. `kUnlimited` stands for the heap's own size.
  std::vector<uint64_t> limits{};
  /// If true, only the driver refuses more than a heap holds. Some drivers page memory out.
  bool overcommits = false;
  /// For each memory type, or none at all, the handle types as which its memory can be exported.
  std::vector<VkExternalMemoryHandleTypeFlags> export_types{};
  std::function<void(const DeviceMemory&)> after_allocate{};
  std::function<void(const DeviceMemory&)> before_free{};
};

/// What holds for the device memory that one request causes.
struct MemoryTerms {
  /// These four apply only to memory that is dedicated to the request.
  VkBuffer buffer = VK_NULL_HANDLE;
  VkImage image = VK_NULL_HANDLE;
  const void* next = nullptr;
  std::optional<float> priority{};
  /// If false, the driver is not told about `buffer` and `image`.
  bool dedicates = true;
  bool never_allocate = false;
  bool within_budget = false;
};

struct HeapStatistics {
  uint64_t blocks = 0;
  uint64_t block_bytes = 0;
  uint64_t requests = 0;
  /// What the driver requires for those requests.
  uint64_t request_bytes = 0;
  /// What the whole process uses of the heap, and may use.
  uint64_t usage = 0;
  uint64_t budget = 0;
};

/// Takes an application's device memory on its terms, and knows what each heap holds.
class Heaps final : public MemorySource {
 public:
  Heaps(Context& context, HeapOptions options);

  /// The device, with the heap sizes that the ledger is to enforce.
  DeviceInfo limited_device() const;

  /// They must last until they are replaced. Null stands for no special terms.
  void set_terms(const MemoryTerms* terms) { terms_ = terms; }
  void allocate(DeviceMemory& memory, MemoryChain chain) override;
  void free(const DeviceMemory& memory) override;
  /// Returns the driver's last refusal, or VK_SUCCESS, and forgets it.
  VkResult take_refusal() { return std::exchange(refusal_, VK_SUCCESS); }

  void count_request(uint32_t type, uint64_t bytes) {
    HeapStatistics& heap = heap_of(type).counts;
    ++heap.requests;
    heap.request_bytes += bytes;
  }
  void count_return(uint32_t type, uint64_t bytes) {
    HeapStatistics& heap = heap_of(type).counts;
    --heap.requests;
    heap.request_bytes -= bytes;
  }

  /// True on the thread that is in `after_allocate` or `before_free`.
  bool is_calling_back() const { return calling_back_ == std::this_thread::get_id(); }
  void ask_for_budgets();
  bool is_over_budget() const;
  HeapStatistics statistics(uint32_t heap);

 private:
  struct Heap {
    HeapStatistics counts;
    uint64_t size = 0;
    /// What the driver's last answer counted beyond the blocks.
    uint64_t other_usage = 0;
  };

  Heap& heap_of(uint32_t type) { return heaps_[types_[type].heap]; }
  void call_back(const std::function<void(const DeviceMemory&)>& callback,
                 const DeviceMemory& memory);
  void admit(const DeviceMemory& memory, const MemoryTerms& terms);

  HeapOptions options_;
  const std::vector<MemoryType>& types_;
  std::vector<Heap> heaps_;
  const MemoryTerms* terms_ = nullptr;
  VkResult refusal_ = VK_SUCCESS;
  uint32_t changes_since_asking_ = 0;
  std::atomic<std::thread::id> calling_back_;
};

}  // namespace vkpool
