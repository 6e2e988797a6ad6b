#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vkpool/resource.h"
#include "vkpool/status.h"

namespace vkpool {

inline constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

struct DeviceLimits {
  uint64_t max_allocation_count = kUnlimited;
  uint64_t max_allocation_size = kUnlimited;
  uint64_t max_buffer_size = kUnlimited;
  /// This is bufferImageGranularity: linear resources and optimal images may not share such a page.
  uint64_t granularity = 1;
  /// This is Vulkan's nonCoherentAtomSize.
  uint64_t atom_size = 64;
  /// This is Vulkan's minStorageBufferOffsetAlignment.
  uint64_t storage_offset_alignment = 64;
};

struct MemoryHeap {
  uint64_t size = kUnlimited;
  bool device_local = true;
};

struct MemoryType {
  uint32_t heap = 0;
  /// Holds VkMemoryPropertyFlags.
  uint32_t flags = 0;
};

/// What a device offers with the sparseBinding feature.
struct SparseLimits {
  /// The unit in which a sparse buffer is bound. It is a power of two.
  uint64_t page_size = uint64_t{64} << 10;
  /// This is Vulkan's sparseAddressSpaceSize.
  uint64_t address_space = kUnlimited;
  /// Bit N is set if a sparse buffer can be bound to memory type N.
  uint32_t type_bits = ~0U;
};

struct DeviceInfo {
  /// The name that selects this device in `--device` and identifies it in reports.
  std::string id;
  std::string name;
  /// "cpu", "integrated-gpu", "discrete-gpu", "virtual-gpu", "other" or "simulated".
  std::string kind;
  std::string driver;
  DeviceLimits limits;
  std::vector<MemoryHeap> heaps;
  std::vector<MemoryType> types;
  /// True if the first memory type serves every request, whatever flags are asked for.
  bool ideal = false;
  /// True if the device is simulated without knowing what its driver requires of a resource.
  bool estimate = false;
  /// Says where a device profile's figures come from.
  std::string source;
  /// True if the device shares the system's memory, whatever heaps it lists.
  bool integrated = false;
  /// This is empty without sparse binding.
  std::optional<SparseLimits> sparse{};
};

using MemoryId = uint32_t;
using ResourceId = uint32_t;

struct CreatedResource {
  ResourceId id = 0;
  Requirements requirements;
};

/// Pages in a row, for a sparse buffer.
struct MemoryRun {
  MemoryId memory = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// A resource that did not hold the pattern it was checked for.
struct Mismatch {
  /// The ticket that was passed to `Device::check`.
  uint64_t ticket = 0;
  Pattern::Kind expected = Pattern::Kind::unique;
  uint64_t first_bad_byte = 0;
};

/// A source of memory, buffers and images. It enforces no limits, because its caller does.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  virtual Outcome<MemoryId> allocate(uint32_t type, uint64_t size,
                                     std::optional<ResourceId> dedicated_to) = 0;
  virtual void free(MemoryId memory) = 0;

  /// Returns false if `create` only reports requirements, and makes no resource to bind or fill.
  virtual bool has_handles() const = 0;
  virtual Outcome<CreatedResource> create(const ResourceDesc& desc) = 0;
  /// A resource is bound once in its life.
  virtual std::optional<Failure> bind(ResourceId resource, MemoryId memory, uint64_t offset) = 0;
  virtual void destroy(ResourceId resource) = 0;

  /// `write` and `check` queue work, in order. They return false if the device has no way to reach
  /// the resource's bytes.
  virtual Outcome<bool> write(ResourceId resource, const Pattern& pattern) = 0;
  virtual Outcome<bool> check(ResourceId resource, const Pattern& pattern, uint64_t ticket) = 0;
  /// Waits for all queued work.
  virtual std::optional<Failure> finish() = 0;
  /// Returns the first failed check among those that have run, or std::nullopt if all passed.
  virtual std::optional<Mismatch> mismatch() const = 0;

  /// Makes a sparse buffer that is bound to these runs, end to end. Only a device that has handles
  /// and sparse binding is asked. After a failure nothing is left to destroy.
  virtual Outcome<ResourceId> create_view(uint64_t /*usage*/, std::span<const MemoryRun> /*runs*/) {
    return Failure::refusal(Status::out_of_memory, RefusedBy::driver, "there are no views");
  }
  /// Confines `write` and `check` to the view's first bytes.
  virtual void set_view_length(ResourceId /*view*/, uint64_t /*length*/) {}
};

}  // namespace vkpool
