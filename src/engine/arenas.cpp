#include "engine/arenas.h"

#include "core/stopwatch.h"
#include "engine/pools.h"

namespace vkpool {

Arenas::Arenas(const Trace& trace, const MakeLayout& make, SpecResolver& resolver,
               const DeviceInfo& device)
    : trace_(trace), resolver_(resolver) {
  const Stopwatch watch;
  resolver.resolve_all();
  layout_ = make(trace, resolver.all(), device);
  figures_ = {layout_.lower_bound, layout_.optimal, watch.seconds()};
}

std::optional<Failure> Arenas::set_up(Device& device, Ledger& ledger, HandleCache& handles) {
  const Stopwatch watch;
  for (const Layout::Arena& arena : layout_.arenas) {
    blocks_.push_back(kNone);
    if (arena.size == 0) continue;
    const Outcome<BlockId> block =
        ledger.acquire(Pools::first_pool_of(arena.memory_type), arena.memory_type, arena.size);
    if (!block) return block.failure();
    blocks_.back() = *block;
  }
  auto failure = device.has_handles() ? bind_handles(device, ledger, handles) : std::nullopt;
  figures_.setup_seconds = watch.seconds();
  return failure;
}

std::optional<Failure> Arenas::bind_handles(Device& device, const Ledger& ledger,
                                            HandleCache& handles) {
  handles.keep_all();
  for (uint32_t request = 0; request < trace_.requests.size(); ++request) {
    const uint32_t spec = trace_.requests[request].spec;
    const uint32_t description = resolver_[spec].description;
    const Placement placement = placement_of(request);
    if (description == kNone || placement.block == kNone || handles.has(description, placement))
      continue;
    const Outcome<ResourceId> handle = handles.create(description, resolver_.resource_of(spec));
    if (!handle) return handle.failure();
    handles.keep(description, placement, *handle);
    if (auto failure = device.bind(*handle, ledger.find(placement.block)->memory, placement.offset))
      return failure;
  }
  return std::nullopt;
}

}  // namespace vkpool
