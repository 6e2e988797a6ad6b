#include "engine/placer.h"

#include <fmt/format.h>

#include "core/result.h"
#include "engine/refusal.h"

namespace vkpool {

Placer::Placer(const Specs& specs, const PolicyFactory& policy, Device& device, uint64_t budget,
               bool check, Checker::DescribeRequest describe)
    : device_(device),
      has_handles_(device.has_handles()),
      ledger_(device, budget),
      checker_(ledger_, device.info().limits.granularity, check, std::move(describe)),
      handles_(device),
      resolver_(specs, device.info(), handles_),
      binder_(device, ledger_, handles_, resolver_),
      pools_(policy, device.info(), ledger_, checker_, handles_, resolver_) {}

std::optional<Failure> Placer::allocate_unbound(Suballocation& request, const UnboundOrder& order) {
  const Request& wanted = order.wanted;
  std::optional<Placement> placement;
  uint32_t pool = kNone;
  if (order.dedicated_size == 0) {
    if (wanted.separate) pools_.dedicate_to(kCallersResource, wanted.size);
    placement = pools_.allocate(wanted);
    const bool is_dedicated = placement && pools_.dedicated_block() == placement->block;
    pools_.dedicate_to(std::nullopt);
    if (pools_.fault()) return pools_.fault();
    if (!placement) return pools_.refusal();
    pool = pools_.pool_for(wanted);
    // Some policies keep such a block for others, but the caller may export it.
    if (wanted.separate && !is_dedicated) pools_.deallocate(pool, *std::exchange(placement, {}));
  }
  if (!placement) {
    const Outcome<BlockId> block =
        ledger_.acquire(pool = kNone, wanted.memory_type,
                        std::max(order.dedicated_size, wanted.size), kCallersResource);
    if (!block) return block.failure();
    placement = {*block};
  }
  request = {*placement, order.live_bytes, wanted.size, kNone};
  request.steady = order.steady;
  if (auto fault = check(request, order.number, wanted, pool)) return fault;
  count_as_live(request);
  return std::nullopt;
}

std::optional<Failure> Placer::place_specially(Suballocation& request, const Order& order) {
  const ResolvedSpec& resolved = resolver_[request.spec];
  if (request.planned && !resolved.dedicated) {
    request.placement = *order.planned;
    return check(request, order.number, resolved.request, pools_.pool_for(resolved.request));
  }
  const auto refusal =
      request.planned ? take_dedicated(request, resolved.request) : take(request, resolved.request);
  if (!refusal) return check(request, order.number, resolved.request, request.pool);
  return request.planned || is_fatal(refusal->status)
             ? refusal
             : spill_or_explain(request, order.number, *refusal);
}

std::optional<Failure> Placer::take(Suballocation& request, const Request& wanted) {
  const ResolvedSpec& resolved = resolver_[request.spec];
  if (!resolved.dedicated) return take_from_pool(request, wanted);
  auto refusal = take_dedicated(request, wanted);
  return refusal && resolved.may_share && !is_fatal(refusal->status)
             ? take_from_pool(request, wanted)
             : refusal;
}

std::optional<Failure> Placer::spill_or_explain(Suballocation& request, uint32_t number,
                                                const Failure& refusal) {
  const MemoryWishes wishes = resolver_.wishes_of(request.spec);
  // A driver may refuse long before its heap is full, because other programs use it too.
  if (refusal.refused_by() == RefusedBy::heap ||
      (refusal.refused_by() == RefusedBy::driver && refusal.status == Status::out_of_memory)) {
    const std::vector<MemoryType>& types = device_.info().types;
    const ResolvedSpec& resolved = resolver_[request.spec];
    const uint32_t granted = types[resolved.request.memory_type].flags & wishes.preferred;
    for (const uint32_t type : resolver_.other_types(request.spec, wishes.required)) {
      Request wanted = resolved.request;
      wanted.memory_type = type;
      if (is_non_coherent(types[type]) && resolved.may_share) continue;
      if (is_non_coherent(types[type]) && !resolved.dedicated)
        round_to_atoms(wanted, device_.info().limits);
      auto failure = take(request, wanted);
      if (failure && is_fatal(failure->status)) return failure;
      if (failure) continue;
      request.required_bytes = wanted.size;
      if ((granted & ~types[type].flags) != 0) count_as_spilled(request);
      return check(request, number, wanted, request.pool);
    }
  }
  Failure explained = refusal;
  explained.message += explain_refusal(refusal, request.spec, resolver_, ledger_, device_.info());
  return explained;
}

std::optional<Failure> Placer::take_from_pool(Suballocation& request, const Request& wanted) {
  if (wanted.separate && has_handles_ && !resolver_[request.spec].plain) {
    if (auto failure = binder_.create(request)) return failure;
    pools_.dedicate_to(request.handle, wanted.size);
  }
  const std::optional<Placement> placement = pools_.allocate(wanted);
  pools_.dedicate_to(std::nullopt);
  if (pools_.fault()) return pools_.fault();
  if (!placement) return pools_.refusal();
  request.placement = *placement;
  request.pool = pools_.pool_for(wanted);
  return std::nullopt;
}

std::optional<Failure> Placer::take_dedicated(Suballocation& request, const Request& wanted) {
  // A dedicated allocation names its resource, so here the handle comes before the memory.
  if (auto failure = has_handles_ ? binder_.create(request) : std::nullopt) return failure;
  const Outcome<BlockId> block =
      ledger_.acquire(kNone, wanted.memory_type,
                      std::max(wanted.size, resolver_[request.spec].lazy_bytes), request.handle);
  if (!block) return block.failure();
  request.placement = {*block};
  request.pool = kNone;
  return std::nullopt;
}

std::optional<Failure> Placer::check_across_blocks(Suballocation& request, uint32_t number,
                                                   Request wanted) {
  std::vector<BlockId> further = std::exchange(pools_.further_blocks(), {});
  uint64_t left = wanted.size;
  for (size_t piece = 0; piece <= further.size(); ++piece) {
    const Placement place = piece == 0 ? request.placement : Placement{further[piece - 1]};
    const Ledger::DeviceBlock* block = ledger_.find(place.block);
    const uint64_t room = block == nullptr ? 0 : block->size - std::min(block->size, place.offset);
    // Every piece but the last must reach the end of its block, and leave something for the next.
    if (piece < further.size() && (room == 0 || room >= left))
      return Failure{
          Status::corrupt,
          fmt::format("illegal placement: it does not run past the end of block {}", place.block)};
    wanted.size = piece < further.size() ? room : left;
    left -= wanted.size;
    if (const auto fault = checker_.place(number, wanted, request.pool, place))
      return Failure{Status::corrupt, "illegal placement: " + *fault};
  }
  for (const BlockId block : further) ledger_.extend_into(block);
  request.spans_blocks = true;
  further_blocks_[{request.placement.block, request.placement.offset}] = std::move(further);
  return std::nullopt;
}

std::vector<PageRun> Placer::pieces_of(const Suballocation& request) const {
  const Placement& start = request.placement;
  std::vector<PageRun> pieces;
  if (start.is_view()) {
    ledger_.views()
        .find(start.view())
        ->for_each_piece(request.required_bytes,
                         [&](const PageRun& piece) { pieces.push_back(piece); });
    return pieces;
  }
  pieces.push_back({start.block, start.offset, request.required_bytes});
  for (const BlockId next : further_blocks_.find({start.block, start.offset})->second) {
    PageRun& last = pieces.back();
    const uint64_t room = ledger_.find(last.block)->size - last.offset;
    const uint64_t left = std::exchange(last.size, room) - room;
    pieces.push_back({next, 0, left});
  }
  return pieces;
}

void Placer::complete_specially(Suballocation& request) {
  if (request.spilled) spilled_bytes_ -= request.live_bytes;
  if (request.spans_blocks) {
    const auto further =
        further_blocks_.extract({request.placement.block, request.placement.offset});
    for (const BlockId block : further.mapped()) {
      checker_.remove({block}, 0);
      ledger_.withdraw_from(block);
    }
  }
  request.spilled = request.spans_blocks = false;
}

void Placer::count_as_spilled(Suballocation& request) {
  ++fallback_requests_;
  request.spilled = true;
  spilled_bytes_ += request.live_bytes;
  peak_spilled_bytes_ = std::max(peak_spilled_bytes_, spilled_bytes_);
}

std::optional<Failure> Placer::clear() {
  pools_.clear();
  handles_.clear();
  return pools_.fault();
}

}  // namespace vkpool
