#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "core/spec_table.h"
#include "device/memory_type.h"
#include "engine/handle_cache.h"
#include "trace/specs.h"
#include "vkpool/policy.h"

namespace vkpool {

/// What one request spec needs on one device. It fills one cache line.
struct alignas(64) ResolvedSpec {
  Request request;
  /// This is never more than `request.size`.
  uint64_t live_bytes = 0;
  /// Equal for specs whose handles are interchangeable.
  uint32_t description = kNone;
  uint32_t type_bits = 0;
  /// True if the request gets memory of its own, so that no policy sees it.
  bool dedicated = false;
  /// True if the driver only prefers that, so that a policy may serve it if that memory is refused.
  bool may_share = false;
  /// True if it needs nothing but a policy's placement.
  bool plain = true;
  /// The size of a request in lazily allocated memory, whose other sizes are then 0.
  uint64_t lazy_bytes = 0;
};

inline constexpr uint64_t kLeastAlignment = 64;

/// The host flushes whole atoms of memory that is not coherent, so neighbours must not share one.
inline void round_to_atoms(Request& request, const DeviceLimits& limits) {
  request.size = align_up(request.size, limits.atom_size);
  request.alignment = std::max(request.alignment, limits.atom_size);
}

inline bool can_bind_sparsely(const DeviceInfo& device, uint32_t type) {
  return device.sparse && (device.sparse->type_bits >> type & 1) != 0;
}

/// Asks the device about each spec once.
class SpecResolver {
 public:
  SpecResolver(const Specs& specs, const DeviceInfo& device, HandleCache& handles)
      : specs_(specs),
        device_(device),
        handles_(handles),
        unified_memory_(has_unified_memory(device)),
        by_spec_(specs.specs.size()) {
    keys_.reserve(specs.specs.size());
  }

  /// After this succeeds, `operator[]` returns the resolved spec.
  std::optional<Failure> resolve(uint32_t spec) {
    return spec < by_spec_.size() && by_spec_[spec].description != kNone ? std::nullopt
                                                                         : resolve_new(spec);
  }
  /// This is faster than resolving specs between events. Failures are left for `resolve` to report.
  void resolve_all();
  const ResolvedSpec& operator[](uint32_t spec) const { return by_spec_[spec]; }
  const std::vector<ResolvedSpec>& all() const { return by_spec_; }
  /// Forgets the resolved specs. Their keys are not given out again.
  void forget();
  MemoryWishes wishes_of(uint32_t spec) const { return specs_.specs[spec].wishes(unified_memory_); }
  ResourceDesc resource_of(uint32_t spec) const;
  /// Returns the images that the device has made as buffers so far.
  const std::vector<uint32_t>& stand_ins() const { return stand_ins_; }
  /// Returns the other memory types that a resolved spec could use if it needed only `required`.
  std::vector<uint32_t> other_types(uint32_t spec, uint32_t required) const;
  /// Returns the buffer usage of the requests in a class, or std::nullopt if none has it.
  std::optional<uint64_t> usage_of_view_class(uint8_t view_class) const;
  /// Returns the key of a request that has no spec, which is that of a buffer of `bytes`.
  uint32_t key_of_size(uint64_t bytes, uint64_t required) {
    return first_key_ + keys_.intern({required, bytes});
  }
  uint32_t key_count() const { return keys_.size(); }

 private:
  std::optional<Failure> resolve_new(uint32_t spec_index);
  Outcome<Requirements> require(uint32_t spec, uint32_t& description);
  uint32_t key_of(const RequestSpec& spec, uint64_t required);
  uint8_t view_class_of(const RequestSpec& spec, const MemoryWishes& wishes,
                        const ResolvedSpec& resolved);

  const Specs& specs_;
  const DeviceInfo& device_;
  HandleCache& handles_;
  bool unified_memory_;
  std::vector<ResolvedSpec> by_spec_;
  /// A description is (size, usage, image).
  SpecTable<std::tuple<uint64_t, uint64_t, uint32_t>> descriptions_;
  std::vector<Requirements> requirements_;
  /// A key pairs the required size with the byte count, the shape and dtype, or the image.
  SpecTable<std::pair<uint64_t, uint64_t>> keys_;
  uint32_t first_key_ = 0;
  std::vector<uint32_t> stand_ins_;
  /// The usage of each view class, from class 1 on. Views outlive specs, so this is not forgotten.
  std::vector<uint64_t> view_usages_;
};

}  // namespace vkpool
