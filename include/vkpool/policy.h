#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "vkpool/device.h"

namespace vkpool {

/// One device allocation. Ids are small, and are given out again after a release.
using BlockId = uint32_t;
/// One view: a sparse buffer over pages of any of a pool's blocks. Ids are reused like block ids.
using ViewId = uint32_t;

struct Request {
  /// The size in bytes that the device requires, from 1 to 2^61.
  uint64_t size = 0;
  /// A power of two from 64 to 2^32.
  uint64_t alignment = 64;
  /// A small number, equal for requests of one shape, dtype and size.
  uint32_t key = 0;
  /// A small number for the stream; the default stream is 0.
  uint32_t stream = 0;
  uint32_t memory_type = 0;
  bool optimal_image = false;
  bool separate = false;
  /// True if a recording shows that the host maps this request, in a type that also serves others.
  bool host_access = false;
  /// Requests of one class can take turns in the same view. It is 0 if no view can serve this one.
  uint8_t view_class = 0;
};

struct Placement {
  BlockId block = 0;
  uint64_t offset = 0;
  /// The policy may store any value here. It comes back unchanged in `deallocate`.
  uint64_t token = 0;

  /// The request takes the view's first bytes. The memory under the rest stays free for others.
  static Placement in_view(ViewId view, uint64_t token = 0) { return {view | kViewBit, 0, token}; }
  bool is_view() const { return (block & kViewBit) != 0; }
  ViewId view() const { return block & ~kViewBit; }

 private:
  static constexpr BlockId kViewBit = 1U << 31;
};

/// Whole pages that lie in a row in one block. The offset and the size are in bytes.
struct PageRun {
  BlockId block = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// What sparse binding adds to a `Backing`.
class SparseBacking {
 public:
  virtual ~SparseBacking() = default;

  /// A power of two.
  virtual uint64_t page_size() const = 0;
  /// Makes a view of these runs, end to end, with one bind call. It is never bound again. Returns
  /// std::nullopt if a limit or the driver refuses.
  virtual std::optional<ViewId> bind_view(uint8_t view_class, std::span<const PageRun> runs) = 0;
  /// The view must hold no live request. Destroy it before you release any block under it.
  virtual void destroy_view(ViewId view) = 0;
};

/// How much memory there is, and how much is taken. Sizes may be `kUnlimited`.
struct MemoryUse {
  /// These two describe the heap that the pool allocates from.
  uint64_t heap_size = kUnlimited;
  uint64_t heap_reserved = 0;
  /// These two cover all heaps together.
  uint64_t budget = kUnlimited;
  uint64_t reserved = 0;
};

/// A pool's only source of memory.
class Backing {
 public:
  virtual ~Backing() = default;

  /// Allocates a block. Returns std::nullopt if a limit or the driver refuses; the policy may then
  /// release blocks and ask again.
  virtual std::optional<BlockId> acquire(uint64_t size) = 0;
  /// Frees a block, which must hold no live request.
  virtual void release(BlockId block) = 0;
  /// Runs `clear` on the policy's pools for other memory types and tilings, which share the
  /// budget and perhaps the heap.
  virtual void clear_other_pools() = 0;
  /// Call this before failing a request because of the policy's own limit, to report the reason.
  virtual void refuse(std::string reason) = 0;
  virtual const DeviceLimits& limits() const = 0;
  virtual MemoryUse memory_use() const = 0;
  /// Returns true if the pool's memory type is mappable. It is false on the ideal device.
  virtual bool is_host_visible() const { return false; }
  /// Works like `acquire`, for a block that will hold only the request being served, and
  /// be released with it. If that request is `separate`, a real driver is told whose the block is.
  virtual std::optional<BlockId> acquire_dedicated(uint64_t size) { return acquire(size); }
  /// Call this while serving a request that runs past the end of its block, and goes on at the
  /// start of each of these in turn. Only a simulated device can join blocks so.
  virtual void continue_in(std::span<const BlockId> /*blocks*/) {}
  /// Returns null unless the device has sparse binding for the pool's memory type.
  virtual SparseBacking* sparse() { return nullptr; }
};

/// One pool: the placement rules of a policy, for one memory type. It need not release its blocks
/// when it is destroyed.
class Policy {
 public:
  virtual ~Policy() = default;

  /// Returns std::nullopt to fail the request. The backing's last refusal is reported as the
  /// reason.
  virtual std::optional<Placement> allocate(const Request& request) = 0;
  virtual void deallocate(const Placement& placement) = 0;
  /// Gives cached, unused memory back to the device.
  virtual void clear() {}
};

/// A policy also derives from this if it wants to know when a phase starts.
class PhaseListener {
 public:
  virtual ~PhaseListener() = default;
  virtual void begin_phase() = 0;
};

/// A policy with its options chosen.
struct PolicyFactory {
  std::function<std::unique_ptr<Policy>(Backing&)> create;
  /// If true, memory is zeroed before it is handed out.
  bool zeroes_memory = false;
  /// True if the policy itself keeps buffers and optimal images off each other's pages. Otherwise
  /// they go to different pools.
  bool handles_granularity = false;
  /// The version of the third-party code that implements the policy, if there is any.
  std::string version;
  /// True if the policy's pools may share state, so that two replays must not run at once.
  bool serial = false;
};

}  // namespace vkpool
