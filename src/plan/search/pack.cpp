#include "plan/search/pack.h"

#include <algorithm>
#include <memory>
#include <queue>

#include "plan/search/first_fit.h"
#include "plan/search/part_solver.h"

namespace vkpool {
namespace {

/// A buffer that holds no byte can lie anywhere, but the arena must still reach its end.
Packing start_packing(std::span<const Buffer> buffers, const std::vector<Part>& parts) {
  Packing packing;
  for (const Buffer& buffer : buffers) {
    packing.offsets.push_back(buffer.offset.value_or(0));
    packing.height = std::max(packing.height, packing.offsets.back() + buffer.size);
  }
  packing.bound = packing.height;
  for (const Part& part : parts) packing.bound = std::max(packing.bound, part.base + part.bound);
  return packing;
}

void take_offsets(const Part& part, const Offsets& offsets, Packing& packing) {
  for (size_t index = 0; index < offsets.size(); ++index)
    packing.offsets[part.items[index].buffer] = part.base + offsets[index];
  packing.height = std::max(packing.height, part.base + part.height_of(offsets));
}

}  // namespace

Packing pack(std::span<const Buffer> buffers, std::optional<uint64_t> capacity, Effort& effort,
             const KeepPacking& go_on, Paging paging) {
  std::vector<Part> parts = split_into_parts(buffers, /*layered=*/paging.stride == 0);
  for (Part& part : parts) part.paging = paging;
  Packing packing = start_packing(buffers, parts);
  effort.spend(0);

  // Only the highest part is worth working on. Parts that are low enough keep no solver.
  std::vector<std::unique_ptr<PartSolver>> solvers(parts.size());
  std::priority_queue<std::pair<uint64_t, size_t>> highest;
  SeededRandom random;
  const auto goal = [&] { return capacity.value_or(packing.bound); };
  const auto settle = [&](size_t index) {
    take_offsets(parts[index], solvers[index]->offsets(), packing);
    solvers[index].reset();
  };
  const auto enqueue = [&](size_t index) {
    const uint64_t base = parts[index].base;
    packing.bound = std::max(packing.bound, base + solvers[index]->bound());
    if (base + solvers[index]->height() <= std::max(goal(), packing.bound)) return settle(index);
    highest.emplace(base + solvers[index]->height(), index);
  };
  for (size_t index = 0; index < parts.size(); ++index) {
    solvers[index] = std::make_unique<PartSolver>(buffers, parts[index], effort, random);
    enqueue(index);
  }
  while (!highest.empty() && highest.top().first > goal() && packing.bound <= goal() &&
         !effort.stopped() && go_on(highest.top().first, packing.bound)) {
    const size_t index = highest.top().second;
    highest.pop();
    solvers[index]->improve(goal() - parts[index].base);
    enqueue(index);
  }
  for (; !highest.empty(); highest.pop()) settle(highest.top().second);
  return packing;
}

Packing pack_greedily(std::span<const Buffer> buffers) {
  const std::vector<Part> parts = split_into_parts(buffers, /*layered=*/false);
  Packing packing = start_packing(buffers, parts);
  Effort effort([](uint64_t) { return Purpose::better_plan; });
  for (const Part& part : parts)
    take_offsets(part, first_fit(part, largest_first(part), effort).value(), packing);
  return packing;
}

uint64_t plain_bound(std::span<const Buffer> buffers) {
  return start_packing(buffers, split_into_parts(buffers)).bound;
}

}  // namespace vkpool
