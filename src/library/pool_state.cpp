#include "library/pool_state.h"

#include <atomic>

#include "core/result.h"
#include "core/text.h"
#include "core/vulkan_flags.h"
#include "device/memory_type.h"
#include "engine/contents.h"
#include "engine/replay.h"
#include "library/guarded.h"
#include "vulkan/sparse.h"

namespace vkpool {
namespace {

uint64_t next_pool_number() {
  static std::atomic<uint64_t> pools = 0;
  return ++pools;
}

}  // namespace

PoolState::PoolState(const PoolOptions& options, const SparseBinding& sparse,
                     const NamedPolicy& policy)
    : number_(next_pool_number()),
      policy_(policy.factory),
      mutex_(policy_.serial ? serial_policy_mutex() : own_mutex_),
      host_(options, sparse),
      device_(VulkanDevice::borrow(host_.context())),
      deferred_(host_.context()),
      recorder_(options.record, policy.name) {
  if (!device_->info().sparse && !sparse.fall_back)
    fail<DeviceError>(
        "the driver makes no sparse buffer; use adaptive, or set SparseBinding::fall_back");
  streams_.intern(0);
  placer_.emplace(specs_, policy_, *device_, options.budget.value_or(kUnlimited), options.check,
                  [](uint32_t request) { return fmt::format("id {}", request); });
  filler_.emplace(host_);
}

PoolState::~PoolState() {
  filler_.reset();
  const std::lock_guard lock(mutex_);
  for (auto& [id, live] : live_) placer_->abandon(live.memory);
  placer_.reset();
}

std::unique_lock<std::mutex> PoolState::lock_usable() {
  std::unique_lock lock(mutex_);
  raise_any(ended_by_);
  return lock;
}

void PoolState::stop_on(const std::optional<Failure>& fault) {
  if (fault) ended_by_ = fault;
  raise_any(fault);
}

void PoolState::begin_event(const RawEvent& event) {
  placer_->ledger().begin_event(events_++);
  recorder_.add(event);
}

void PoolState::forget_specs() {
  for (auto& [id, live] : live_) live.memory.spec = kNone;
  placer_->forget_specs();
  specs_ = {};
  spec_numbers_ = {};
}

uint32_t PoolState::intern(const RawEvent& event) {
  // A server whose shapes never repeat must not grow without end.
  constexpr size_t kMostSpecs = 65'536;
  if (specs_.specs.size() >= std::max(kMostSpecs, 2 * live_.size())) forget_specs();
  RequestSpec spec = specs_.make(event);
  // An application needs the image itself, and no buffer in its place.
  spec.recorded_size = false;
  if (spec.bytes == 0) fail("the request is empty; Vulkan has no resource of 0 bytes");
  if (event.image == nullptr && (spec.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 &&
      !host_.context().has_device_addresses())
    fail("a buffer with a device address needs VulkanContext::buffer_device_address");
  if (const auto shape = shape_of(event)) spec.shape = specs_.shapes.intern(*shape, make_shape);
  spec.stream = streams_.intern(event.stream.number);
  const auto [entry, is_new] =
      spec_numbers_.try_emplace(spec, static_cast<uint32_t>(specs_.specs.size()));
  if (is_new) specs_.specs.push_back(spec);
  return entry->second;
}

Allocation PoolState::allocate(RawEvent event) {
  host_.require_same_device();
  std::unique_lock lock = lock_usable();
  Allocation allocation = place(event);
  const bool fills = event.fill != Fill::none || policy_.zeroes_memory;
  if (!fills && allocation.memory != VK_NULL_HANDLE) return allocation;

  const Suballocation held = live_[allocation.id].memory;
  const Pattern pattern = pattern_for(specs_.specs[held.spec]);
  const Resource resource = device_->resource(held.handle);
  lock.unlock();
  try {
    if (!resource.unbound.empty()) bind_view(held.handle, resource);
    if (fills) fill(allocation, resource, pattern, event.fill != Fill::none);
  } catch (...) {
    give_back(allocation, {});
    throw;
  }
  return allocation;
}

/// After a failure the view stays unbound, and the next request that gets it tries again.
void PoolState::bind_view(ResourceId id, const Resource& view) {
  SparseBind bind(host_.context());
  {
    const Host::Lease lease(host_);
    bind.submit(view.buffer, view.unbound);
  }
  // The application's own work may hold the queue up for any time.
  bind.wait(UINT64_MAX);
  const std::lock_guard lock(mutex_);
  device_->mark_bound(id);
}

uint64_t PoolState::required_size(const RawEvent& event) {
  check_image(event);
  const Outcome<CreatedResource> probe = device_->create({0, event.usage, *event.image});
  raise_any(failure_of(probe));
  device_->destroy(probe->id);
  return probe->requirements.size;
}

Allocation PoolState::place(RawEvent& event) {
  if (event.image != nullptr && find_format(event.image->format) == nullptr)
    event.size = required_size(event);
  const uint32_t spec = intern(event);
  complete_ready();
  // A resource that the device cannot make at all never reaches a pool, so it is not recorded.
  raise_any(placer_->resolver().resolve(spec));
  if (event.image != nullptr)
    event.size =
        std::max(placer_->resolver()[spec].request.size, placer_->resolver()[spec].lazy_bytes);
  const uint64_t id = event.id.number = ++requests_;
  const uint64_t reserved = placer_->ledger().reserved_bytes();
  placer_->ledger().begin_event(events_);

  Live live;
  Allocation allocation;
  const auto map = [&] {
    return guarded<std::optional<Failure>>([&] {
      allocation = describe(live, id);
      return std::nullopt;
    });
  };
  const std::optional<Failure> failure = placer_->allocate(
      live.memory, {spec, static_cast<uint32_t>(id), phases_ > kDefaultWarmup}, map);
  if (failure && live.memory.state == Suballocation::State::empty)
    refuse(spec, *failure, placer_->ledger().reserved_bytes() < reserved);
  ++events_;
  recorder_.add(event);
  phases_ = std::max<uint64_t>(phases_, 1);
  Live& stored = live_.emplace(id, live).first->second;
  if (!failure) return allocation;
  // The policy has served the request, so the trace shows it as returned at once.
  placer_->retire(stored.memory);
  complete_once_filled(id);
  throw CallFailed(*failure);
}

void PoolState::refuse(uint32_t spec, Failure failure, bool cleared) {
  begin_event({.op = RawOp::uncounted, .size = specs_.specs[spec].bytes, .name = kRefusedReason});
  // A trace cannot say which blocks the policy released as it tried, so a clear stands in for that.
  if (cleared) begin_event({RawOp::clear});
  failure.message = fmt::format("{}: {}", specs_.describe(specs_.specs[spec]), failure.message);
  if (is_fatal(failure.status)) ended_by_ = failure;
  if (const uint64_t waiting = placer_->retired_requests(); waiting > 0) {
    failure.message += fmt::format(". {} still waiting for the device; wait, and ask again",
                                   format_counted(waiting, "return"));
  }
  throw CallFailed(std::move(failure));
}

Allocation PoolState::describe(const Live& live, uint64_t id) {
  const RequestSpec& spec = specs_.specs[live.memory.spec];
  const Resource& resource = device_->resource(live.memory.handle);
  Allocation allocation{.buffer = resource.buffer,
                        .image = resource.image,
                        .memory = resource.memory,
                        .offset = resource.offset,
                        .size = spec.bytes,
                        .memory_type = resource.memory_type,
                        .pool = number_,
                        .id = id};
  const uint32_t flags = device_->info().types[resource.memory_type].flags;
  if (((spec.memory | spec.prefer) & flags & memory_flag::kHostVisible) != 0)
    allocation.mapped =
        device_->map(placer_->ledger().find(live.memory.placement.block)->memory) + resource.offset;
  return allocation;
}

void PoolState::fill(Allocation& allocation, const Resource& resource, const Pattern& pattern,
                     bool asked) {
  if (allocation.mapped != nullptr && allocation.buffer != VK_NULL_HANDLE) {
    fill_mapped(allocation.mapped, allocation.size, pattern);
    synchronise(allocation, /*to_device=*/true);
    return;
  }
  const auto ticket = filler_->submit(resource, pattern);
  if (!ticket && asked)
    fail(
        "this image cannot be filled: it allows no transfers, or has depth and needs a graphics "
        "queue");
  if (!ticket) return;
  if (allocation.image != VK_NULL_HANDLE) allocation.layout = VK_IMAGE_LAYOUT_GENERAL;
  if (allocation.mapped != nullptr) filler_->wait(*ticket);
  const std::lock_guard lock(mutex_);
  live_[allocation.id].fill = *ticket;
}

PoolState::Live& PoolState::find(const Allocation& allocation) {
  if (allocation.pool == 0) fail("this Allocation did not come from a pool");
  if (allocation.pool != number_)
    fail("this Allocation belongs to another pool, perhaps on another device; give it to that one");
  const auto found = live_.find(allocation.id);
  if (found == live_.end() || found->second.memory.state != Suballocation::State::live)
    fail("allocation {} has already been given back", allocation.id);
  return found->second;
}

void PoolState::give_back(const Allocation& allocation, const After& after) {
  const std::unique_lock lock = lock_usable();
  Live& live = find(allocation);
  const bool waits = after.fence != VK_NULL_HANDLE || after.timeline != VK_NULL_HANDLE;
  if (!waits && after.value != 0) fail("the return has a timeline value, but no semaphore");
  if (waits) deferred_.add(after, allocation.id);
  placer_->retire(live.memory);
  if (!waits) complete_once_filled(allocation.id);
}

void PoolState::complete_once_filled(uint64_t id) {
  if (const Filler::Ticket fill = live_[id].fill; !filler_->has_run(fill)) {
    being_filled_.emplace(fill, id);
    return;
  }
  Live live = live_.extract(id).mapped();
  begin_event({RawOp::give_back, {id}});
  stop_on(placer_->complete(live.memory));
}

void PoolState::complete_ready() {
  while (!being_filled_.empty() && filler_->has_run(being_filled_.begin()->first))
    complete_once_filled(being_filled_.extract(being_filled_.begin()).mapped());
  for (const uint64_t id : deferred_.take_ready()) complete_once_filled(id);
}

uint64_t PoolState::collect() {
  const std::unique_lock lock = lock_usable();
  complete_ready();
  return placer_->retired_requests();
}

void PoolState::clear() {
  const std::unique_lock lock = lock_usable();
  complete_ready();
  begin_event({RawOp::clear});
  stop_on(placer_->clear());
}

void PoolState::synchronise(const Allocation& allocation, bool to_device) {
  const std::unique_lock lock = lock_usable();
  const Suballocation& held = find(allocation).memory;
  if (allocation.mapped == nullptr)
    fail("this Allocation is not mapped; ask for host-visible memory");
  const Resource& resource = device_->resource(held.handle);
  if (!is_non_coherent(device_->info().types[resource.memory_type])) return;
  const uint64_t atom = device_->info().limits.atom_size;
  const uint64_t bytes = align_up(resource.requirements.size, atom);
  const bool to_the_end =
      resource.offset + bytes > placer_->ledger().find(held.placement.block)->size;
  const VkMappedMemoryRange range{VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, resource.memory,
                                  resource.offset, to_the_end ? VK_WHOLE_SIZE : bytes};
  const Context& context = host_.context();
  const auto call = to_device ? context.vk().vkFlushMappedMemoryRanges
                              : context.vk().vkInvalidateMappedMemoryRanges;
  require_success(call(context.device(), 1, &range),
                  to_device ? "vkFlushMappedMemoryRanges" : "vkInvalidateMappedMemoryRanges");
}

void PoolState::use(const std::vector<std::reference_wrapper<const Allocation>>& allocations) {
  const std::unique_lock lock = lock_usable();
  // All are checked first, so that a refused call records nothing.
  for (const Allocation& allocation : allocations) find(allocation);
  bool together = false;
  for (const Allocation& allocation : allocations)
    begin_event(
        {.op = RawOp::use, .id = {allocation.id}, .together = std::exchange(together, true)});
}

void PoolState::mark(std::string_view name) {
  const std::lock_guard lock(mutex_);
  ++phases_;
  begin_event({.op = RawOp::mark, .name = name});
  if (!ended_by_) ended_by_ = placer_->begin_phase();
}

Figures PoolState::statistics() {
  const std::lock_guard lock(mutex_);
  return placer_->ledger().figures();
}

std::optional<BindFigures> PoolState::bind_statistics() {
  const std::lock_guard lock(mutex_);
  if (!device_->info().sparse) return std::nullopt;
  return placer_->ledger().views().figures();
}

void PoolState::end_recording() {
  const std::lock_guard lock(mutex_);
  if (const std::string& error = recorder_.end(); !error.empty()) throw InputError(error);
}

}  // namespace vkpool
