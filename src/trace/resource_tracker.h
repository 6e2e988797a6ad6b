#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/raw_event.h"

namespace vkpool {

enum class ResourceKind : uint8_t { buffer, image };

/// Turns one logical device's Vulkan calls into events. The recording layer and the GFXReconstruct
/// importer share it, and so the rules in docs/record.md.
class ResourceTracker {
 public:
  struct Memory {
    uint64_t size = 0;
    /// Its type's property flags, if they are known.
    std::optional<uint32_t> flags;
    bool imported = false;
    bool dedicated = false;
  };

  struct Binding {
    uint64_t memory = 0;
    uint64_t offset = 0;
    /// What the device requires; a size of 0 if that is not known.
    uint64_t size = 0;
    uint64_t alignment = 1;
    /// For one plane of an image whose planes are bound apart.
    bool plane = false;
    std::string_view stack;
    /// The label that is open on this thread tags a resource that has no name.
    uint64_t thread = 0;
  };

  /// Trackers that share a sink share `next_id`.
  ResourceTracker(EventSink& sink, uint64_t& next_id) : sink_(sink), next_id_(next_id) {}

  void allocate(uint64_t handle, const Memory& memory);
  void free(uint64_t handle);
  /// Records an allocation that the driver refused.
  void refuse(const Memory& memory, std::string_view stack = {}, uint64_t thread = 0);
  void map(uint64_t handle);

  /// An image's create flags are in its description.
  void create(uint64_t handle, ResourceDesc desc, uint32_t buffer_flags = 0);
  void bind(ResourceKind kind, uint64_t handle, const Binding& binding);
  void name(ResourceKind kind, uint64_t handle, std::string_view name);
  void destroy(ResourceKind kind, uint64_t handle);

  /// Returns true if a new label would be inside no other of its kind on this thread.
  bool is_outermost(uint64_t thread, MarkSource kind) const;
  void open_label(uint64_t thread, MarkSource kind, std::string_view name);
  void close_label(uint64_t thread, MarkSource kind);

  /// `image` describes each of the swapchain's images. A second call corrects their number.
  void create_swapchain(uint64_t handle, const ImageDesc& image, uint64_t images);
  void destroy_swapchain(uint64_t handle) { swapchains_.erase(handle); }

  /// Reports what is still unbound. What is bound stays live.
  void finish();
  /// Ends all that a destroyed device still held.
  void free_all();

 private:
  /// A request: a range of memory, with the resources that use it.
  struct Span {
    uint64_t end = 0;
    uint64_t id = 0;
    uint32_t users = 1;
  };

  struct TrackedMemory {
    Memory memory;
    uint64_t id = 0;
    /// Keyed by offset.
    std::map<uint64_t, Span> spans;
    bool mapped = false;
  };

  struct Use {
    uint64_t memory = 0;
    /// The block's id, because a handle may be given out again; 0 for no use.
    uint64_t block = 0;
    uint64_t offset = 0;
    /// The request that was made for this resource, if one was.
    uint64_t request = 0;
  };

  struct Resource {
    ResourceDesc desc;
    uint32_t buffer_flags = 0;
    std::string name;
    /// True once the resource was bound, or reported as uncounted.
    bool settled = false;
    /// One for each plane.
    std::array<Use, 3> uses;
  };

  std::unordered_map<uint64_t, Resource>& resources(ResourceKind kind) {
    return resources_[static_cast<size_t>(kind)];
  }
  /// Emits a request for the `whole` resource, or else for plain bytes of the binding's size.
  void request(const Resource& resource, const TrackedMemory& block, const Binding& binding,
               uint64_t id, bool whole);
  /// Returns null if the use ended when its memory was freed.
  TrackedMemory* block_of(const Use& use);
  std::string_view label_on(uint64_t thread) const;
  void leave_uncounted(std::string_view reason) {
    sink_.take({.op = RawOp::uncounted, .name = reason});
  }

  EventSink& sink_;
  uint64_t& next_id_;
  std::unordered_map<uint64_t, TrackedMemory> blocks_;
  std::array<std::unordered_map<uint64_t, Resource>, 2> resources_;
  /// The open labels of each thread that has any, outermost first.
  std::unordered_map<uint64_t, std::vector<std::pair<MarkSource, std::string>>> labels_;
  /// The estimated bytes of each swapchain.
  std::map<uint64_t, uint64_t> swapchains_;
};

/// Sets what a request requires and prefers, from the flags of the memory type that served it.
void set_memory_wishes(uint32_t type_flags, bool optimal_image, RawEvent& event);

}  // namespace vkpool
