#include "engine/ledger.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.h"
#include "device/memory_type.h"

namespace vkpool {

Ledger::Ledger(Device& device, uint64_t budget)
    : device_(device),
      info_(device.info()),
      budget_(budget),
      heap_bytes_(info_.heaps.size()),
      views_(device) {
  for (const MemoryHeap& heap : info_.heaps) figures_.heaps.push_back({heap.size});
}

Ledger::~Ledger() {
  views_.destroy_all();
  for (BlockId id = 0; id < blocks_.extent(); ++id) {
    if (blocks_[id].size != 0) device_.free(blocks_[id].memory);
  }
}

std::optional<Failure> Ledger::refusal(uint32_t heap, uint64_t size, bool lazy) const {
  const auto refuse = [&](Status status, RefusedBy refuser, const std::string& cause) {
    return Failure::refusal(status, refuser,
                            fmt::format("a block of {} {}", format_exact_size(size), cause));
  };
  const auto over = [](const std::string& what, uint64_t cap, uint64_t held) {
    return fmt::format("does not fit {} of {}, with {} reserved", what, format_exact_size(cap),
                       format_exact_size(held));
  };
  const DeviceLimits& limits = info_.limits;
  const uint64_t reserved = figures_.final_reserved_bytes;
  if (size > limits.max_allocation_size) {
    return refuse(
        Status::allocation_too_large, RefusedBy::max_allocation_size,
        "exceeds the maxMemoryAllocationSize of " + format_exact_size(limits.max_allocation_size));
  }
  if (block_count_ >= limits.max_allocation_count) {
    return refuse(
        Status::too_many_allocations, RefusedBy::max_allocation_count,
        fmt::format("would pass the maxMemoryAllocationCount of {}; {} of those are idle",
                    format_count(limits.max_allocation_count), format_count(figures_.available)));
  }
  if (lazy) return std::nullopt;
  // If both the budget and the heap are exceeded, the limit with less room is reported.
  const uint64_t budget_room = budget_ - reserved;
  const uint64_t heap_room = info_.heaps[heap].size - heap_bytes_[heap];
  if (!checked_add(figures_.allocated_bytes, size)) {
    return refuse(Status::out_of_memory, RefusedBy::heap,
                  "takes the bytes allocated so far past 2^64");
  }
  if (size > budget_room && budget_room <= heap_room) {
    return refuse(Status::out_of_memory, RefusedBy::budget, over("the budget", budget_, reserved));
  }
  if (size > heap_room) {
    return refuse(Status::out_of_memory, RefusedBy::heap,
                  over(fmt::format("heap {}", heap), info_.heaps[heap].size, heap_bytes_[heap]));
  }
  return std::nullopt;
}

Outcome<BlockId> Ledger::acquire(uint32_t pool, uint32_t type, uint64_t size,
                                 std::optional<ResourceId> dedicated_to) {
  const uint32_t heap = info_.types[type].heap;
  const bool lazy = is_lazy(info_.types[type]);
  if (auto failure = refusal(heap, size, lazy)) return std::move(*failure);
  blocks_.reserve_one();
  const Outcome<MemoryId> memory = device_.allocate(type, size, dedicated_to);
  if (!memory) return memory.failure();

  // No pool could have saved a lazy allocation, so it is no miss.
  acquired_in_event_ = acquired_in_event_ || !lazy;
  const uint64_t charged = lazy ? 0 : size;
  peak_lazy_bytes_ = std::max(peak_lazy_bytes_, lazy_bytes_ += size - charged);
  idle_bytes_ += charged;
  heap_bytes_[heap] += charged;
  ++figures_.available;
  uint64_t& heap_peak = figures_.heaps[heap].peak_reserved_bytes;
  heap_peak = std::max(heap_peak, heap_bytes_[heap]);
  if (count_block(figures_, charged, ++block_count_, event_)) peak_unsettled_ = true;
  const BlockId id = blocks_.add({size, charged, *memory, type, pool});
  log_change(id, true);
  return id;
}

void Ledger::release(BlockId id) {
  settle_peak();
  const DeviceBlock& block = blocks_[id];
  assert(block.size != 0 && block.live_requests == 0);
  log_change(id, false);
  device_.free(block.memory);
  lazy_bytes_ -= block.size - block.charged;
  idle_bytes_ -= block.charged;
  heap_bytes_[info_.types[block.type].heap] -= block.charged;
  --figures_.available;
  count_release(figures_, block.charged);
  --block_count_;
  blocks_.remove(id);
}

Outcome<ViewId> Ledger::bind_view(uint32_t pool, uint8_t view_class, uint64_t usage,
                                  std::span<const PageRun> runs) {
  std::vector<MemoryRun> memory;
  for (size_t run = 0; run < runs.size() && device_.has_handles(); ++run)
    memory.push_back({blocks_[runs[run].block].memory, runs[run].offset, runs[run].size});
  Outcome<ViewId> view = views_.bind(
      {.runs = {runs.begin(), runs.end()}, .pool = pool, .view_class = view_class}, usage, memory);
  if (view && log_ != nullptr)
    log_->bound_for.push_back(static_cast<uint32_t>(log_->placements.size()));
  return view;
}

void Ledger::occupy_view(ViewId id, uint64_t required, bool steady) {
  views_.occupy(id, steady).for_each_piece(required, [&](const PageRun& piece) {
    extend_into(piece.block);
  });
}

void Ledger::vacate_view(ViewId id, uint64_t required) {
  views_.vacate(id).for_each_piece(required,
                                   [&](const PageRun& piece) { withdraw_from(piece.block); });
}

void Ledger::log_change(BlockId id, bool acquired) {
  const DeviceBlock& block = blocks_[id];
  if (log_ == nullptr || block.charged == 0) return;
  log_->changes.push_back({block.size, log_->steps - 1, id, block.pool, acquired,
                           static_cast<uint8_t>(info_.types[block.type].heap)});
}

MemoryUse Ledger::memory_use(uint32_t type) const {
  const uint32_t heap = info_.types[type].heap;
  return {info_.heaps[heap].size, heap_bytes_[heap], budget_, figures_.final_reserved_bytes};
}

Breakdown Ledger::breakdown() const {
  const uint64_t in_use = figures_.final_reserved_bytes - idle_bytes_;
  // Overlapping placements, which --no-check lets through, can require more than is in use.
  return {figures_.final_live_bytes, required_bytes_ - figures_.final_live_bytes,
          in_use - std::min(in_use, required_bytes_), idle_bytes_};
}

Figures Ledger::figures() {
  settle_peak();
  return figures_;
}

}  // namespace vkpool
