#include "vulkan/host_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

namespace vkpool {
namespace {

/// Stands directly before the memory that the driver gets, at the end of one alignment unit.
struct HostHeader {
  size_t size;
  size_t alignment;
};

HostHeader& header_of(void* memory) { return static_cast<HostHeader*>(memory)[-1]; }

}  // namespace

HostMemory::HostMemory() : callbacks_{this, allocate, reallocate, release} {}

void* HostMemory::allocate(void* self, size_t size, size_t alignment,
                           VkSystemAllocationScope /*scope*/) {
  alignment = std::max(alignment, sizeof(HostHeader));
  auto* start = static_cast<std::byte*>(operator new (alignment + size, std::align_val_t{alignment},
                                                      std::nothrow));
  if (start == nullptr) return nullptr;
  header_of(start + alignment) = {size, alignment};

  auto& host = *static_cast<HostMemory*>(self);
  ++host.allocations_;
  const uint64_t now = host.bytes_ += size;
  uint64_t peak = host.peak_bytes_;
  while (now > peak && !host.peak_bytes_.compare_exchange_weak(peak, now)) {
  }
  return start + alignment;
}

void* HostMemory::reallocate(void* self, void* original, size_t size, size_t alignment,
                             VkSystemAllocationScope scope) {
  void* moved = size == 0 ? nullptr : allocate(self, size, alignment, scope);
  if (original == nullptr || (moved == nullptr && size != 0)) return moved;
  if (moved != nullptr) std::memcpy(moved, original, std::min(size, header_of(original).size));
  release(self, original);
  return moved;
}

void HostMemory::release(void* self, void* memory) {
  if (memory == nullptr) return;
  const HostHeader header = header_of(memory);
  static_cast<HostMemory*>(self)->bytes_ -= header.size;
  operator delete (static_cast<std::byte*>(memory) - header.alignment,
                   std::align_val_t{header.alignment});
}

}  // namespace vkpool
