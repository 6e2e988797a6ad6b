// Requests for memory alone. Each is sized and recorded as a replay would size it.

#include <bit>

#include "core/units.h"
#include "core/vulkan_flags.h"
#include "runtime/allocator.h"
#include "runtime/guarded.h"

namespace vkpool {
namespace {

void check_order(const MemoryOrder& order) {
  const Requirements& needs = order.needs;
  if (needs.size == 0) fail("the request is empty; Vulkan has no memory of 0 bytes");
  if (!std::has_single_bit(needs.alignment) || needs.alignment > kMaxAlignment)
    fail("alignment {} is not a power of two up to 2^32", needs.alignment);
  if (needs.size > kMaxSize) {
    throw CallFailed(Failure::refusal(Status::allocation_too_large, RefusedBy::max_allocation_size,
                                      "the request is larger than the limit of 2^60 bytes"));
  }
}

bool wants_own_memory(const MemoryOrder& order) {
  return order.separate || order.terms.next != nullptr;
}

}  // namespace

Placer::UnboundOrder Allocator::size_up(const MemoryOrder& order, uint32_t type) {
  const DeviceLimits& limits = device().limits;
  const Requirements& needs = order.needs;
  const Occupant& occupant = order.occupant;
  const bool non_coherent = is_non_coherent(device().types[type]);
  Placer::UnboundOrder sized{
      .wanted = {.size = needs.size,
                 .alignment = std::max(needs.alignment, kLeastAlignment),
                 .stream = order.stream == 0 ? 0 : streams_.intern(order.stream),
                 .memory_type = type},
      .number = static_cast<uint32_t>(requests_ + 1),
      .steady = is_steady()};
  Request& wanted = sized.wanted;
  wanted.separate = wants_own_memory(order);
  wanted.optimal_image =
      !occupant.is_of_any_kind() && occupant.kind == Occupant::Kind::optimal_image;
  const bool lazy = is_lazy(device().types[type]);
  // The last quarter of the device's allocations is kept for blocks that many requests share.
  const bool prefers = follows_preference(needs, device().types[type]) &&
                       !order.terms.never_allocate &&
                       placer_->ledger().block_count() < limits.max_allocation_count / 4 * 3;
  if (needs.dedicated || lazy || prefers) sized.dedicated_size = needs.size;
  const bool has_neighbours = !wanted.separate && !needs.dedicated && !lazy;
  if (has_neighbours && occupant.is_of_any_kind()) {
    // On whole pages it can lie among buffers, whatever it is. A replay makes a storage buffer of
    // it.
    wanted.size = align_up(wanted.size, limits.granularity);
    wanted.alignment =
        std::max({wanted.alignment, limits.granularity, limits.storage_offset_alignment});
  }
  sized.live_bytes = occupant.bytes == 0 || occupant.is_of_any_kind()
                         ? wanted.size
                         : std::min(occupant.bytes, wanted.size);
  if (has_neighbours && non_coherent) round_to_atoms(wanted, limits);
  if (lazy) sized.live_bytes = wanted.size = 0;
  if (policy_reads_keys_) {
    if (placer_->resolver().key_count() >= std::max(kMostSpecs, 2 * live_.extent())) forget_specs();
    wanted.key = placer_->resolver().key_of_size(sized.live_bytes, wanted.size);
  }
  return sized;
}

std::optional<Failure> Allocator::place(Live& live, const MemoryOrder& order,
                                        Placer::UnboundOrder& sized) {
  std::optional<Failure> failure;
  if (sized.dedicated_size != 0 && sized.wanted.size != 0) {
    // Dedicated memory has exactly the required size, with none of the padding for neighbours.
    Placer::UnboundOrder exact = sized;
    exact.wanted.size = sized.dedicated_size;
    exact.live_bytes = std::min(sized.live_bytes, exact.wanted.size);
    failure = placer_->allocate_unbound(live.memory, exact);
    if (!failure) sized = exact;
    if (!failure || order.needs.dedicated || is_fatal(failure->status)) return failure;
    sized.dedicated_size = 0;
  }
  return placer_->allocate_unbound(live.memory, sized);
}

Granted Allocator::allocate(const MemoryOrder& order) {
  check_order(order);
  const std::vector<MemoryType>& types = device().types;
  uint32_t untried = order.needs.type_bits;
  std::optional<uint32_t> type = best_memory_type(types, untried, order.wishes);
  if (!type) {
    throw CallFailed({Status::no_memory_type,
                      fmt::format("none of the memory types {:#b} offers {}", untried,
                                  format_flags(FlagSet::memory, order.wishes.required))});
  }

  const std::unique_lock lock = lock_usable();
  Live live = begin_request(order.name);
  const uint64_t reserved = placer_->ledger().reserved_bytes();
  bool cleared = false;
  Placer::UnboundOrder sized;
  std::optional<Failure> refusal;
  heaps_.take_refusal();
  for (;;) {
    heaps_.set_terms(&order.terms);
    std::optional<Failure> failure =
        with_placer([&] { return place(live, order, sized = size_up(order, *type)); });
    heaps_.set_terms(nullptr);
    if (!failure) break;
    cleared = cleared || placer_->ledger().reserved_bytes() < reserved;
    if (!refusal || is_fatal(failure->status)) refusal = std::move(failure);
    type = best_memory_type(types, untried &= ~(1U << *type), order.wishes);
    if (type && !is_fatal(refusal->status)) continue;
    throw DriverFailed(note_refusal(*refusal, order.is_probe ? 0 : order.needs.size, cleared),
                       heaps_.take_refusal());
  }

  const DeviceMemory& block =
      device_->memory(placer_->ledger().find(live.memory.placement.block)->memory);
  Granted& granted = live.granted;
  granted.buffer = order.owns_resource ? order.terms.buffer : VK_NULL_HANDLE;
  granted.image = order.owns_resource ? order.terms.image : VK_NULL_HANDLE;
  granted.memory = block.handle;
  granted.offset = live.memory.placement.offset;
  granted.size = live.counted_bytes = order.needs.size;
  granted.memory_type = *type;
  granted.block_size = block.size;
  granted.dedicated = block.dedicated;
  granted.has_address = granted.buffer != VK_NULL_HANDLE &&
                        (order.occupant.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  granted.owner = order.owner;
  live.owns_resource = order.owns_resource;
  if (cleared) {
    recorder_.add({RawOp::clear});
    ++events_;
  }
  if (recorder_.is_open()) record(order, sized, live.number);
  Live& stored = admit(std::move(live));
  if (order.map && (types[*type].flags & memory_flag::kHostVisible) != 0) {
    try {
      map_now(stored);
    } catch (...) {
      withdraw(stored);
      throw;
    }
  }
  return stored.granted;
}

void Allocator::record(const MemoryOrder& order, const Placer::UnboundOrder& sized,
                       uint64_t number) {
  const Occupant& occupant = order.occupant;
  const Request& wanted = sized.wanted;
  RawEvent event{.id = {number},
                 .size = sized.live_bytes != 0 ? sized.live_bytes : order.needs.size,
                 .alignment = wanted.alignment > kLeastAlignment ? wanted.alignment : 1,
                 .memory = order.wishes.required,
                 .prefer = order.wishes.preferred,
                 .separate = wanted.separate,
                 .tag = order.name,
                 .stream = {order.stream}};
  if (!occupant.is_of_any_kind()) {
    event.usage = occupant.image || occupant.kind == Occupant::Kind::buffer ? occupant.usage : 0;
    event.image = occupant.image.get();
    if (event.image != nullptr) event.size = order.needs.size;
  }
  // A trace has no unwanted properties and no mask of types. If the wishes alone would not lead a
  // replay to this type, the type's own properties are what was preferred.
  const std::vector<MemoryType>& types = device().types;
  if (best_memory_type(types, ~0U, {order.wishes.required, order.wishes.preferred}) !=
      wanted.memory_type)
    event.prefer = types[wanted.memory_type].flags & ~order.wishes.required;
  recorder_.add(event);
}

}  // namespace vkpool
