#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/sim_device.h"

namespace vkpool::test {

/// A strict stand-in for a driver, with handles and contents. It keeps its own books by brute
/// force, notes every call that Vulkan forbids, and refuses the calls it is told to.
class AuditDevice final : public SimDevice {
 public:
  using SimDevice::SimDevice;

  /// Calls to `allocate` that are refused, counted from 0.
  std::set<uint64_t> refused_allocations;
  /// Calls to `create_view` that are refused, counted from 0.
  std::set<uint64_t> refused_views;
  /// The call of any kind, counted from 0, from which the device is lost.
  uint64_t lost_from_call = kUnlimited;
  /// Resources this large require dedicated memory.
  uint64_t dedicated_from = kUnlimited;
  /// Required sizes are rounded up to this.
  uint64_t size_grain = 1;

  std::vector<std::string> violations;
  uint64_t calls = 0;
  uint64_t allocate_calls = 0;
  uint64_t allocated_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t peak_count = 0;
  uint64_t created = 0;
  uint64_t view_calls = 0;
  uint64_t views_made = 0;
  std::vector<Pattern> writes;
  /// Memory type and offset of each bind.
  std::vector<std::pair<uint32_t, uint64_t>> binds;

  bool holds_nothing() const { return memories_.empty() && resources_.empty(); }

  Outcome<MemoryId> allocate(uint32_t type, uint64_t size,
                             std::optional<ResourceId> dedicated_to) override;
  void free(MemoryId memory) override;
  bool has_handles() const override { return true; }
  Outcome<CreatedResource> create(const ResourceDesc& desc) override;
  std::optional<Failure> bind(ResourceId id, MemoryId memory, uint64_t offset) override;
  void destroy(ResourceId id) override;
  Outcome<bool> write(ResourceId id, const Pattern& pattern) override;
  Outcome<bool> check(ResourceId id, const Pattern& pattern, uint64_t ticket) override;
  std::optional<Failure> finish() override { return loss(); }
  std::optional<Mismatch> mismatch() const override { return mismatch_; }
  Outcome<ResourceId> create_view(uint64_t usage, std::span<const MemoryRun> runs) override;
  void set_view_length(ResourceId view, uint64_t length) override;

 private:
  struct Memory {
    uint32_t type;
    uint64_t size;
    std::optional<ResourceId> dedicated_to;
  };
  struct Resource {
    Requirements needs;
    bool optimal = false;
    /// What it is bound to, and the part of that which is in use.
    std::vector<MemoryRun> bound;
    std::vector<MemoryRun> used;
    std::optional<Pattern> holds;
    bool is_view = false;
  };

  std::optional<Failure> loss();
  bool clash(const Resource& one, const Resource& other) const;
  void expect(bool condition, const char* rule);

  std::map<MemoryId, Memory> memories_;
  std::map<ResourceId, Resource> resources_;
  uint32_t next_id_ = 0;
  std::optional<Mismatch> mismatch_;
};

}  // namespace vkpool::test
