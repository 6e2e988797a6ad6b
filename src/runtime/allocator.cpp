// The life of any request. allocate_resource.cpp and allocate_memory.cpp place the two kinds.

#include "runtime/allocator.h"

#include <atomic>

#include "core/result.h"
#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "engine/replay.h"
#include "policy/registry.h"
#include "runtime/guarded.h"
#include "runtime/own_resource.h"

namespace vkpool {
namespace {

/// An id is a slot under a serial number, so that a stale or foreign one finds nothing.
constexpr int kSlotBits = 24;
constexpr uint32_t kMostLive = 1U << kSlotBits;

uint64_t next_allocator_number() {
  static std::atomic<uint64_t> allocators = 0;
  return ++allocators;
}

}  // namespace

void AllocatorOptions::choose_policy(const std::string& text) {
  const std::string name = to_lower(split_name(text).name);
  if (name == "planned" || name == "recorded")
    fail("{} needs a whole trace; a pool takes an online policy", quote(text));
  policy = parse_policy(text);
  policy_reads_keys = reads_keys(text);
}

Allocator::Allocator(const AllocatorOptions& options)
    : number_(next_allocator_number()),
      policy_(options.policy),
      policy_reads_keys_(options.policy_reads_keys),
      records_(!options.record.empty()),
      mutex_(policy_.serial ? serial_policy_mutex() : own_mutex_),
      host_(options.host),
      heaps_(host_.context(), options.heaps),
      device_(VulkanDevice::borrow(host_.context(), heaps_.limited_device(), heaps_)),
      deferred_(host_.context()),
      recorder_(options.record, options.source) {
  if (!device_->info().sparse && !options.host.sparse.fall_back)
    fail<DeviceError>(
        "the driver makes no sparse buffer; use adaptive, or set SparseBinding::fall_back");
  if (options.clears_by_itself) idle_watch_.emplace();
  streams_.intern(0);
  placer_.emplace(specs_, policy_, *device_, options.budget, options.check,
                  [](uint32_t request) { return fmt::format("id {}", request); });
  filler_.emplace(host_);
}

Allocator::~Allocator() {
  filler_.reset();
  const std::lock_guard lock(mutex_);
  for (uint32_t slot = 0; slot < live_.extent(); ++slot) {
    if (live_[slot].granted.id != 0) drop(live_[slot]);
  }
  placer_.reset();
}

void Allocator::require_usable() const {
  raise_any(ended_by_);
  if (!interrupted_) return;
  throw CallFailed(Failure::refusal(Status::out_of_memory, RefusedBy::host,
                                    "the policy was interrupted by an exception or a lack of host "
                                    "memory; create a new allocator"));
}

std::unique_lock<std::mutex> Allocator::lock_usable() {
  std::unique_lock lock(mutex_);
  require_usable();
  return lock;
}

void Allocator::stop_on(std::optional<Failure> fault) {
  if (!fault) return;
  ended_by_ = std::move(fault);
  raise_any(ended_by_);
}

void Allocator::begin_event(const RawEvent& event) {
  placer_->ledger().begin_event(events_++);
  recorder_.add(event);
}

bool Allocator::is_steady() const { return phases_ > kDefaultWarmup; }

Allocator::Live Allocator::begin_request(std::string_view name) {
  complete_ready();
  if (placer_->ledger().live_requests() >= kMostLive) {
    throw CallFailed(Failure::refusal(
        Status::too_many_allocations, RefusedBy::host,
        fmt::format("an allocator holds at most {}", format_counted(kMostLive, "request"))));
  }
  live_.reserve_one();
  placer_->ledger().begin_event(events_);
  Live live{.number = requests_ + 1};
  if (!name.empty()) live.granted.name = (live.name = std::make_unique<std::string>(name))->c_str();
  return live;
}

Allocator::Live& Allocator::admit(Live&& live) {
  requests_ = live.number;
  ++events_;
  phases_ = std::max<uint64_t>(phases_, 1);
  if (idle_watch_) idle_watch_->note_request(placer_->ledger().idle_bytes());
  heaps_.count_request(live.granted.memory_type, live.counted_bytes);
  const uint32_t slot = live_.add(std::move(live));
  Live& stored = live_[slot];
  stored.granted.pool = number_;
  stored.granted.id = (requests_ + number_ * kGoldenRatio) << kSlotBits | uint64_t{1} << 63 | slot;
  return stored;
}

void Allocator::withdraw(Live& live) {
  // The policy has served the request, so the trace shows it as returned at once.
  live.owns_resource = false;
  placer_->retire(live.memory);
  complete_once_filled(live.granted.id);
}

Failure Allocator::note_refusal(Failure failure, uint64_t bytes, bool cleared) {
  if (bytes > 0) begin_event({.op = RawOp::uncounted, .size = bytes, .name = kRefusedReason});
  // A trace cannot say which blocks the policy released as it tried, so a clear stands in for that.
  if (cleared) begin_event({RawOp::clear});
  if (is_fatal(failure.status)) ended_by_ = failure;
  if (const uint64_t waiting = placer_->retired_requests(); waiting > 0) {
    failure.message += fmt::format(". {} still waiting for the device; wait, and ask again",
                                   format_counted(waiting, "return"));
  }
  return failure;
}

Allocator::Live& Allocator::slot_of(uint64_t id) {
  return live_[static_cast<uint32_t>(id % kMostLive)];
}

Allocator::Live& Allocator::find(uint64_t id) {
  if (id == 0 || id % kMostLive >= live_.extent() || slot_of(id).granted.id != id ||
      slot_of(id).memory.state != Suballocation::State::live)
    fail("this allocation has already been given back, or did not come from this allocator");
  return slot_of(id);
}

void Allocator::give_back(uint64_t id, const After& after) {
  const std::lock_guard lock(mutex_);
  Live& live = find(id);
  const bool waits = after.fence != VK_NULL_HANDLE || after.timeline != VK_NULL_HANDLE;
  if (!waits && after.value != 0) fail("the return has a timeline value, but no semaphore");
  if (waits) deferred_.add(after, id);
  placer_->retire(live.memory);
  live.granted.owner = nullptr;
  if (!waits) complete_once_filled(id);
  require_usable();
  if (idle_watch_ && idle_watch_->is_due_after_return(placer_->ledger().idle_bytes())) clear_now();
}

void Allocator::complete_once_filled(uint64_t id) {
  Live& live = slot_of(id);
  if (live.fill != 0 && !filler_->has_run(live.fill)) {
    being_filled_.emplace(live.fill, id);
    return;
  }
  // A whole event is too large to fill in for nothing.
  if (recorder_.is_open()) recorder_.add({RawOp::give_back, {live.number}});
  placer_->ledger().begin_event(events_++);
  Suballocation memory = live.memory;
  live.memory.handle = kNone;
  drop(live);
  if (ended_by_ || interrupted_) return placer_->abandon(memory);
  stop_on(with_placer([&] { return placer_->complete(memory); }));
}

void Allocator::drop(Live& live) {
  placer_->abandon(live.memory);
  const Granted& granted = live.granted;
  if (live.owns_resource) host_.context().destroy_own(granted.buffer, granted.image);
  heaps_.count_return(granted.memory_type, live.counted_bytes);
  live_.remove(static_cast<uint32_t>(granted.id % kMostLive));
}

void Allocator::complete_ready() {
  if (placer_->retired_requests() == 0) return;
  while (!being_filled_.empty() && filler_->has_run(being_filled_.begin()->first))
    complete_once_filled(being_filled_.extract(being_filled_.begin()).mapped());
  for (const uint64_t id : deferred_.take_ready()) complete_once_filled(id);
}

uint64_t Allocator::collect() {
  const std::unique_lock lock = lock_usable();
  complete_ready();
  return placer_->retired_requests();
}

void Allocator::clear() {
  const std::unique_lock lock = lock_usable();
  complete_ready();
  clear_now();
}

void Allocator::clear_now() {
  begin_event({RawOp::clear});
  stop_on(with_placer([&] { return placer_->clear(); }));
  if (idle_watch_) idle_watch_->note_clear(placer_->ledger().idle_bytes());
}

Granted Allocator::describe(uint64_t id) {
  const std::lock_guard lock(mutex_);
  return find(id).granted;
}

void Allocator::rename(uint64_t id, std::string_view name) {
  auto copy = name.empty() ? nullptr : std::make_unique<std::string>(name);
  const std::lock_guard lock(mutex_);
  Live& live = find(id);
  live.name.swap(copy);
  live.granted.name = live.name ? live.name->c_str() : nullptr;
  if (live.name) begin_event({.op = RawOp::retag, .id = {live.number}, .tag = *live.name});
}

void Allocator::set_owner(uint64_t id, void* owner) {
  const std::lock_guard lock(mutex_);
  find(id).granted.owner = owner;
}

std::mutex& Allocator::mutex_of(VkDeviceMemory memory) {
  return memory_mutexes_[(reinterpret_cast<uint64_t>(memory) * kGoldenRatio >> 32) %
                         memory_mutexes_.size()];
}

VkResult Allocator::bind(VkBuffer buffer, VkImage image, VkDeviceMemory memory, uint32_t type,
                         uint64_t offset, const void* next) {
  std::unique_lock lock(mutex_of(memory), std::defer_lock);
  if ((info_.types[type].flags & memory_flag::kHostVisible) != 0) lock.lock();
  return bind_memory(context(), buffer, image, memory, offset, next);
}

void Allocator::unmap(uint64_t id) {
  const std::lock_guard lock(mutex_);
  Live& live = find(id);
  const std::lock_guard memory_lock(mutex_of(live.granted.memory));
  device_->unmap(placer_->ledger().find(live.memory.placement.block)->memory);
  live.granted.mapped = nullptr;
}

std::byte* Allocator::map_now(Live& live) {
  const std::lock_guard memory_lock(mutex_of(live.granted.memory));
  std::byte* block = device_->map(placer_->ledger().find(live.memory.placement.block)->memory);
  live.granted.mapped = block + live.granted.offset;
  return block + live.granted.offset;
}

std::byte* Allocator::map(uint64_t id) {
  const std::lock_guard lock(mutex_);
  return map_now(find(id));
}

void Allocator::synchronise(uint64_t id, uint64_t offset, uint64_t size, bool to_device) {
  std::unique_lock lock = lock_usable();
  const Live& live = find(id);
  const Granted granted = live.granted;
  const uint64_t required_bytes = live.counted_bytes;
  lock.unlock();
  if (granted.mapped == nullptr) fail("this allocation is not mapped; ask for host-visible memory");
  if (offset > granted.size || (size != VK_WHOLE_SIZE && size > granted.size - offset))
    fail("the range goes past the allocation's {}", format_counted(granted.size, "byte"));
  if (!is_non_coherent(device().types[granted.memory_type]) || size == 0 || offset == granted.size)
    return;
  MemoryRange whole = granted.range();
  // A linear image's rows may be padded, so its bytes reach further than its texels.
  if (granted.image != VK_NULL_HANDLE) whole.size = required_bytes;
  const VkMappedMemoryRange range = whole.atoms_over(offset, size, device().limits.atom_size);
  context().synchronise({&range, 1}, to_device);
}

void Allocator::use(std::span<const uint64_t> ids) {
  const std::unique_lock lock = lock_usable();
  // All are checked first, so that a refused call records nothing.
  for (const uint64_t id : ids) find(id);
  bool together = false;
  for (const uint64_t id : ids)
    begin_event(
        {.op = RawOp::use, .id = {slot_of(id).number}, .together = std::exchange(together, true)});
}

void Allocator::mark(std::string_view name) {
  const std::lock_guard lock(mutex_);
  ++phases_;
  begin_event({.op = RawOp::mark, .name = name});
  heaps_.ask_for_budgets();
  if (ended_by_ || interrupted_) return;
  ended_by_ = with_placer([&] { return placer_->begin_phase(); });
  const Ledger& ledger = placer_->ledger();
  if (idle_watch_ && !ended_by_ &&
      idle_watch_->is_due_after_phase(ledger.idle_bytes(), ledger.reserved_bytes(),
                                      heaps_.is_over_budget()))
    clear_now();
}

Figures Allocator::statistics() {
  const std::lock_guard lock(mutex_);
  return placer_->ledger().figures();
}

std::optional<BindFigures> Allocator::bind_statistics() {
  const std::lock_guard lock(mutex_);
  if (!device_->info().sparse) return std::nullopt;
  return placer_->ledger().views().figures();
}

void Allocator::ask_for_budgets() {
  const std::lock_guard lock(mutex_);
  heaps_.ask_for_budgets();
}

HeapStatistics Allocator::heap_statistics(uint32_t heap) {
  if (heap >= device().heaps.size()) fail("the device has no heap {}", heap);
  // A program may ask from its own callback, which already runs under the lock.
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!heaps_.is_calling_back()) lock.lock();
  return heaps_.statistics(heap);
}

void Allocator::inspect(const std::function<void(const DeviceMemory&)>& on_block,
                        const std::function<void(const Granted&)>& on_request) {
  const std::lock_guard lock(mutex_);
  const Ledger& ledger = placer_->ledger();
  for (BlockId id = 0; id < ledger.block_limit(); ++id) {
    if (const Ledger::DeviceBlock* block = ledger.find(id))
      on_block(device_->memory(block->memory));
  }
  for (uint32_t slot = 0; slot < live_.extent(); ++slot) {
    if (live_[slot].granted.id != 0) on_request(live_[slot].granted);
  }
}

void Allocator::end_recording() {
  const std::lock_guard lock(mutex_);
  recorder_.end();
}

}  // namespace vkpool
