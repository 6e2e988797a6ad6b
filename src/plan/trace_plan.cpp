#include "plan/trace_plan.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

namespace vkpool {
namespace {

constexpr uint32_t kMemoryTypes = 32;

std::vector<Buffer> buffers_of(const Trace& trace,
                               const std::vector<ResolvedSpec>& resolved_specs) {
  std::vector<Buffer> buffers(trace.requests.size());
  absl::flat_hash_map<std::string, uint32_t> uses;
  uint32_t next_own_arena = kMemoryTypes;
  for (const Event& event : trace.events) {
    if (event.op == Op::give_back) buffers[event.subject].upper = event.index;
    if (event.op != Op::alloc) continue;
    const TraceRequest& asked = trace.requests[event.subject];
    const ResolvedSpec& resolved = resolved_specs[asked.spec];
    // A trace may use an id again, and a plan may not.
    std::string id = trace.id_text(asked.id);
    for (uint32_t use = 0; (use = ++uses[id]) > 1;) id += fmt::format("#{}", use);
    buffers[event.subject] = {
        .id = std::move(id),
        .lower = event.index,
        .upper = trace.event_count,
        .size = resolved.request.size,
        .alignment = resolved.request.alignment,
        .arena = resolved.dedicated ? next_own_arena++ : resolved.request.memory_type,
        .line = asked.line};
  }
  return buffers;
}

/// No offset in a memory type is finer than its least alignment, so the bytes up to the next one
/// are lost anyway.
void round_sizes(std::vector<Buffer>& buffers, uint64_t largest) {
  std::array<uint64_t, kMemoryTypes> grains{};
  grains.fill(kMaxAlignment);
  for (const Buffer& buffer : buffers) {
    if (buffer.arena < kMemoryTypes)
      grains.at(buffer.arena) = std::min(grains.at(buffer.arena), buffer.alignment);
  }
  for (Buffer& buffer : buffers) {
    if (buffer.arena < kMemoryTypes)
      buffer.size =
          std::max(buffer.size, std::min(align_up(buffer.size, grains.at(buffer.arena)), largest));
  }
}

/// Where optimal images and linear resources meet, whichever are fewer get whole granularity pages.
/// Returns the original buffers if any changed.
std::optional<std::vector<Buffer>> give_whole_pages(std::vector<Buffer>& buffers,
                                                    const std::function<bool(size_t)>& is_image,
                                                    uint64_t page) {
  std::array<std::array<uint64_t, 2>, kMemoryTypes> counts{};
  for (size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index].arena < kMemoryTypes)
      ++counts.at(buffers[index].arena)[is_image(index) ? 1 : 0];
  }
  std::optional<std::vector<Buffer>> before;
  for (size_t index = 0; index < buffers.size(); ++index) {
    Buffer& buffer = buffers[index];
    if (buffer.arena >= kMemoryTypes || (buffer.alignment >= page && buffer.size % page == 0))
      continue;
    const auto [linear, images] = counts.at(buffer.arena);
    if (is_image(index) != (images <= linear)) continue;
    if (!before) before = buffers;
    buffer.alignment = std::max(buffer.alignment, page);
    buffer.size = align_up(buffer.size, page);
  }
  return before;
}

void drop_empty_arenas(Plan& plan) {
  std::vector<uint32_t> numbers;
  numbers.reserve(plan.arenas.size());
  uint32_t next = 0;
  for (const Plan::Arena& arena : plan.arenas) numbers.push_back(arena.size > 0 ? next++ : 0);
  if (next == 0) return;
  for (Buffer& buffer : plan.buffers) buffer.arena = numbers[buffer.arena];
  std::erase_if(plan.arenas, [](const Plan::Arena& arena) { return arena.size == 0; });
}

}  // namespace

Plan plan_trace(const Trace& trace, const std::vector<ResolvedSpec>& resolved_specs,
                const DeviceInfo& device, PlanOptions options) {
  options.largest_arena = device.limits.max_allocation_size;
  std::vector<Buffer> buffers = buffers_of(trace, resolved_specs);
  round_sizes(buffers, options.largest_arena);
  auto unpadded = give_whole_pages(
      buffers,
      [&](size_t request) {
        return resolved_specs[trace.requests[request].spec].request.optimal_image;
      },
      device.limits.granularity);
  Plan plan = make_plan(std::move(buffers), options);
  drop_empty_arenas(plan);
  // Whole pages are only one way to keep the two kinds apart, so a bound proven with them may be
  // wrong.
  if (unpadded) plan.bound = std::min(plan.bound, bound_without_search(std::move(*unpadded)));
  return plan;
}

std::optional<uint32_t> memory_type_of(const Plan::Arena& arena) {
  return arena.group < kMemoryTypes ? std::optional(arena.group) : std::nullopt;
}

MakeLayout planned_layout(uint64_t steps) {
  return [steps](const Trace& trace, const std::vector<ResolvedSpec>& resolved_specs,
                 const DeviceInfo& device) {
    const Plan plan = plan_trace(trace, resolved_specs, device, {.steps = steps});
    Layout layout{.lower_bound = plan.bound, .optimal = plan.is_optimal()};
    for (const Plan::Arena& arena : plan.arenas)
      layout.arenas.push_back({memory_type_of(arena) ? arena.size : 0, arena.group});
    for (const Buffer& buffer : plan.buffers)
      layout.places.push_back({buffer.offset.value(), buffer.arena});
    return layout;
  };
}

ReplayLog log_of_plan(const Plan& plan, const Trace& trace, bool from_lifetimes) {
  ReplayLog log{.steps = static_cast<uint32_t>(trace.events.size())};
  for (BlockId arena = 0; arena < plan.arenas.size(); ++arena)
    log.changes.push_back({.size = plan.arenas[arena].size, .block = arena, .acquired = true});
  absl::flat_hash_map<std::string_view, const Buffer*> by_id;
  for (size_t index = 0; index < plan.buffers.size() && from_lifetimes; ++index)
    by_id[plan.buffers[index].id] = &plan.buffers[index];
  for (size_t request = 0; request < trace.requests.size(); ++request) {
    const Buffer& buffer = from_lifetimes ? *by_id.at(trace.id_text(trace.requests[request].id))
                                          : plan.buffers[request];
    log.placements.push_back({buffer.offset.value(), buffer.arena});
  }
  return log;
}

}  // namespace vkpool
