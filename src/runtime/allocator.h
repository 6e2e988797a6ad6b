#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <mutex>
#include <span>

#include "engine/placer.h"
#include "runtime/deferred_returns.h"
#include "runtime/filler.h"
#include "runtime/idle_watch.h"
#include "runtime/memory_order.h"
#include "runtime/recorder.h"
#include "vulkan/vulkan_device.h"

namespace vkpool {

struct AllocatorOptions {
  /// Takes the policy as it is written after `-p`. Throws an InputError.
  void choose_policy(const std::string& text);

  HostOptions host;
  HeapOptions heaps{};
  PolicyFactory policy{};
  bool policy_reads_keys = true;
  uint64_t budget = kUnlimited;
  bool check = false;
  /// If true, it gives idle memory back by itself, and records that as a `clear`.
  bool clears_by_itself = false;
  std::string record{};
  /// What the trace names as its source.
  std::string source{};
};

/// What a request got.
struct Granted : Allocation {
  MemoryRange range() const { return {memory, offset, size, block_size}; }

  uint64_t block_size = 0;
  bool dedicated = false;
  bool has_address = false;
  void* owner = nullptr;
  /// It lasts until the request is renamed or returned.
  const char* name = nullptr;
};

/// The allocator behind Pool, the C interface and the drop-in for VMA. It uses the same placer as a
/// replay, so replaying its trace gives the same figures. Its methods throw.
class Allocator {
 public:
  explicit Allocator(const AllocatorOptions& options);
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  uint64_t number() const { return number_; }
  const Host& host() const { return host_; }
  const Context& context() const { return host_.context(); }
  const DeviceInfo& device() const { return info_; }
  /// True if it was created with a trace to write.
  bool records() const { return records_; }

  /// These two make the resource, and keep it for the next request of its kind.
  Granted allocate(const BufferRequest& request, uint64_t more_usage, void* owner = nullptr);
  Granted allocate(const ImageRequest& request, std::span<const VkFormat> view_formats,
                   void* owner = nullptr);
  /// The lock is held only while the policy places it.
  Granted allocate(const MemoryOrder& order);
  /// Once the allocator has failed for good, this still ends the request before it throws.
  void give_back(uint64_t id, const After& after = {});
  uint64_t collect();
  void clear();
  void finish_fills() { filler_->finish(); }

  Granted describe(uint64_t id);
  void rename(uint64_t id, std::string_view name);
  void set_owner(uint64_t id, void* owner);
  /// Returns the request's first byte. Memory stays mapped until it is freed.
  std::byte* map(uint64_t id);
  /// Only for dedicated memory.
  void unmap(uint64_t id);
  /// One of the two handles is null. It keeps clear of a thread that maps the same memory.
  VkResult bind(VkBuffer buffer, VkImage image, VkDeviceMemory memory, uint32_t type,
                uint64_t offset, const void* next = nullptr);
  /// Does nothing in coherent memory.
  void synchronise(uint64_t id, uint64_t offset, uint64_t size, bool to_device);

  void use(std::span<const uint64_t> ids);
  void mark(std::string_view name);
  Figures statistics();
  std::optional<BindFigures> bind_statistics();
  /// `mark` does this too.
  void ask_for_budgets();
  HeapStatistics heap_statistics(uint32_t heap);
  /// Calls these for everything that is held, under the lock.
  void inspect(const std::function<void(const DeviceMemory&)>& on_block,
               const std::function<void(const Granted&)>& on_request);
  void end_recording();

 private:
  /// A server whose sizes never repeat must not grow without end, so it then starts anew.
  static constexpr uint32_t kMostSpecs = 65'536;

  struct Live {
    Suballocation memory;
    /// Its id is 0 in a vacant slot.
    Granted granted;
    /// Its id in the trace.
    uint64_t number = 0;
    /// What the heap's statistics count for it.
    uint64_t counted_bytes = 0;
    Filler::Ticket fill = 0;
    std::unique_ptr<std::string> name;
    bool owns_resource = false;
  };

  /// Takes the lock, and throws the failure that ended the allocator's use, if there was one.
  std::unique_lock<std::mutex> lock_usable();
  void require_usable() const;
  /// A policy that the host's lack of memory has interrupted cannot be trusted again.
  template <typename Action>
  auto with_placer(Action action) {
    try {
      return action();
    } catch (const CallFailed&) {
      throw;
    } catch (...) {
      interrupted_ = true;
      throw;
    }
  }

  // Requests with a resource of ours.
  Granted allocate(RawEvent event, void* owner);
  void forget_specs();
  uint32_t intern(const RawEvent& event);
  /// Asks the driver about an image whose format is newer than vkpool.
  uint64_t required_size(const RawEvent& event);
  Live& place(RawEvent& event);
  void describe_resource(Live& live);
  /// Call these two without the lock.
  void bind_view(ResourceId id, const Resource& view);
  void fill(Granted& granted, const Resource& resource, const Pattern& pattern, bool asked);

  // Requests for memory alone.
  Placer::UnboundOrder size_up(const MemoryOrder& order, uint32_t type);
  std::optional<Failure> place(Live& live, const MemoryOrder& order, Placer::UnboundOrder& sized);
  void record(const MemoryOrder& order, const Placer::UnboundOrder& sized, uint64_t number);

  /// Prepares the next request, so that `admit` cannot fail.
  Live begin_request(std::string_view name);
  Live& admit(Live&& live);
  /// Gives back a request that its caller never got.
  void withdraw(Live& live);
  /// Records a refusal, and returns it with what else the caller should know.
  Failure note_refusal(Failure failure, uint64_t bytes, bool cleared);
  bool is_steady() const;
  Live& slot_of(uint64_t id);
  Live& find(uint64_t id);
  std::byte* map_now(Live& live);
  void complete_once_filled(uint64_t id);
  void complete_ready();
  void clear_now();
  std::mutex& mutex_of(VkDeviceMemory memory);
  void drop(Live& live);
  void begin_event(const RawEvent& event);
  void stop_on(std::optional<Failure> fault);

  const uint64_t number_;
  const PolicyFactory policy_;
  const bool policy_reads_keys_;
  const bool records_;
  // The hooks are never called under this lock, because the application may hold its queue's lock
  // while it gives memory back.
  std::mutex own_mutex_;
  std::mutex& mutex_;
  Host host_;
  Heaps heaps_;
  std::unique_ptr<VulkanDevice> device_;
  const DeviceInfo& info_ = device_->info();
  Specs specs_;
  absl::btree_map<RequestSpec, uint32_t> spec_numbers_;
  SpecTable<uint64_t> streams_;
  std::optional<Placer> placer_;
  std::optional<Filler> filler_;
  DeferredReturns deferred_;
  /// Returns that wait only for their own fill.
  absl::btree_multimap<Filler::Ticket, uint64_t> being_filled_;
  Slots<Live> live_;
  uint64_t requests_ = 0;
  uint64_t phases_ = 0;
  uint32_t events_ = 0;
  /// Holds the policy's fault or the lost device that made the allocator unusable.
  std::optional<Failure> ended_by_;
  bool interrupted_ = false;
  std::optional<IdleWatch> idle_watch_;
  /// Each guards some of the VkDeviceMemory objects, and is taken after `mutex_`.
  std::array<std::mutex, 32> memory_mutexes_;
  TraceRecorder recorder_;
};

}  // namespace vkpool
