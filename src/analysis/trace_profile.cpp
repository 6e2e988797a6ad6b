#include "analysis/trace_profile.h"

#include <algorithm>
#include <bit>
#include <map>

#include "core/slots.h"

namespace vkpool {
namespace {

void add_to_histogram(Histogram& histogram, uint64_t value, uint64_t bytes) {
  grow_to(histogram, std::bit_width(value | 1) - 1).add(bytes);
}

std::vector<Stage> measure_phases(const TraceIndex& index) {
  std::vector<Stage> phases(index.phase_count(), {.phases = 1});
  std::vector<bool> seen(index.shape_count());
  uint32_t current = 0;
  uint64_t live = 0;
  for (const Event& event : index.trace().events) {
    if (event.op == Op::mark) {
      current = event.subject;
    } else if (event.op == Op::alloc) {
      live += index.bytes(event.subject);
      phases[current].requested.add(index.bytes(event.subject));
      phases[current].new_shapes += seen[index.shape(event.subject)] ? 0 : 1;
      seen[index.shape(event.subject)] = true;
    } else if (event.op == Op::give_back) {
      live -= index.bytes(event.subject);
    } else {
      continue;
    }
    phases[current].peak_live_bytes = std::max(phases[current].peak_live_bytes, live);
    phases[current].end_live_bytes = live;
  }
  return phases;
}

void extend(Stage& stage, const Stage& next) {
  stage.phases += next.phases;
  stage.requested += next.requested;
  stage.new_shapes += next.new_shapes;
  stage.peak_live_bytes = std::max(stage.peak_live_bytes, next.peak_live_bytes);
  stage.end_live_bytes = next.end_live_bytes;
}

void add_owners(const Trace& trace, Moment& moment) {
  Tally roles;
  Tally modules;
  Tally lines;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> key_by_origin;
  std::map<std::string_view, uint32_t> key_by_line;
  for (const uint32_t request : moment.requests) {
    const uint64_t bytes = trace.spec_of(request).bytes;
    roles.add(trace.role_of(request), bytes);
    modules.add(trace.module_of(request), bytes);
    const auto [key, is_new] =
        key_by_origin.try_emplace({trace.requests[request].tag, trace.requests[request].stack});
    if (is_new)
      key->second = key_by_line.try_emplace(trace.line_of(request), request).first->second;
    lines.add(key->second, bytes);
  }
  const auto if_known = [](Ranking ranking) {
    return ranking.size() == 1 && ranking.front().key == 0 ? Ranking() : ranking;
  };
  moment.by_role = if_known(roles.ranked());
  moment.by_module = if_known(modules.ranked());
  if (key_by_line.size() > key_by_line.count("")) moment.by_line = lines.ranked();

  if (trace.reservations.empty()) return;
  uint64_t reserved = 0;
  for (const Event& event : trace.events) {
    if (event.index > moment.event) break;
    if (event.op == Op::reserve) reserved += trace.reservations[event.subject];
    if (event.op == Op::release) reserved -= trace.reservations[event.subject];
  }
  moment.cache_bytes = reserved - std::min(reserved, moment.live.bytes);
}

}  // namespace

Moment moment_at(const TraceIndex& index, uint32_t event) {
  Moment moment{.event = event};
  Tally tags;
  Tally shapes;
  Tally stacks;
  bool any_stack = false;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (index.born(request) > event) break;
    if (index.ended(request) <= event) continue;
    const uint64_t bytes = index.bytes(request);
    const uint32_t stack = index.trace().requests[request].stack;
    moment.live.add(bytes);
    moment.requests.push_back(request);
    tags.add(index.tag(request), bytes);
    shapes.add(index.shape(request), bytes);
    stacks.add(stack, bytes);
    any_stack = any_stack || stack != 0;
  }
  moment.by_tag = tags.ranked();
  moment.by_shape = shapes.ranked();
  if (any_stack) moment.by_stack = stacks.ranked();
  add_owners(index.trace(), moment);
  std::ranges::stable_sort(moment.requests, std::greater(),
                           [&](uint32_t request) { return index.bytes(request); });
  return moment;
}

TraceProfile profile_trace(const TraceIndex& index, uint64_t warmup, std::optional<uint32_t> at) {
  TraceProfile profile{.warmup_phases = warmup};
  if (const auto peak = index.peak_event()) profile.peak = moment_at(index, *peak);
  if (at) profile.chosen = moment_at(index, *at);

  Tally shapes;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    const uint64_t bytes = index.bytes(request);
    profile.requested.add(bytes);
    shapes.add(index.shape(request), bytes);
    add_to_histogram(profile.sizes, bytes, bytes);
    if (!index.survives(request)) {
      add_to_histogram(profile.lifetimes, index.ended(request) - index.born(request), bytes);
    }
  }
  profile.shapes = shapes.ranked();
  std::ranges::stable_sort(profile.shapes, std::greater(), &Share::count);

  profile.phases = measure_phases(index);
  for (size_t phase = 0; phase < profile.phases.size(); ++phase) {
    extend(phase < warmup ? profile.warmup : profile.steady, profile.phases[phase]);
  }
  profile.growing = find_growth(index);
  profile.leaks = find_leaks(index, warmup);
  profile.survivors = judge_survivors(index, warmup, profile.leaks, profile.growing);
  return profile;
}

}  // namespace vkpool
