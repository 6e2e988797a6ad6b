#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

#include "analysis/repetitions.h"
#include "core/text.h"
#include "core/vulkan_flags.h"
#include "what_if/candidates.h"
#include "what_if/family.h"
#include "what_if/selector.h"

namespace vkpool {
namespace {

using Targets = std::vector<uint32_t>;

constexpr size_t kMostTargets = 12;

/// A target is what the device draws into or computes into. A texture is only read.
bool is_image_target(const RequestSpec& spec) {
  constexpr uint64_t kStorageOrAttachment = 0x38;
  return spec.image != kNone && (spec.usage & kStorageOrAttachment) != 0 &&
         (spec.usage & kTransientUsage) == 0;
}

/// When a target is needed, within one phase.
struct Need {
  uint32_t request = 0;
  uint32_t first_event = 0;
  uint32_t last_event = 0;
  uint32_t operations = 0;
};

/// Returns the most targets whose uses do not overlap in the phase in which the first is last used.
Targets never_used_together(const TraceIndex& index, const Usage& usage, const Targets& targets) {
  const Trace& trace = index.trace();
  const uint32_t phase = index.phase_at(usage.last(targets.front())->first_event);
  absl::btree_map<uint32_t, Need> needs;
  for (const uint32_t request : targets) needs[request].request = request;
  for (auto operation = std::ranges::lower_bound(
           usage.operations(), trace.phases[phase].first_event, {}, &Operation::first_event);
       operation != usage.operations().end() && index.phase_at(operation->first_event) == phase;
       ++operation) {
    for (uint32_t use = operation->first_use; use < operation->end_use; ++use) {
      const auto need = needs.find(trace.uses[use].request);
      if (need == needs.end()) continue;
      if (need->second.operations++ == 0) need->second.first_event = operation->first_event;
      need->second.last_event = operation->last_event;
    }
  }
  std::vector<Need> by_end;
  // Scratch memory is written and then read. What is used once in a phase holds older contents.
  for (const auto& [request, need] : needs) {
    if (need.operations > 1) by_end.push_back(need);
  }
  std::ranges::stable_sort(by_end, {}, &Need::last_event);
  Targets apart;
  uint32_t free_from = 0;
  for (const Need& need : by_end) {
    if (need.first_event < free_from) continue;
    apart.push_back(need.request);
    free_from = need.last_event + 1;
  }
  return apart;
}

/// Without uses, only names tell targets for different passes from the copies of one target.
Targets differently_named(const TraceIndex& index, const Targets& targets) {
  std::set<std::string> names;
  Targets named;
  std::ranges::copy_if(targets, std::back_inserter(named), [&](uint32_t request) {
    return index.tag(request) != 0 && is_image_target(index.trace().spec_of(request)) &&
           names.insert(without_digits(index.tag_name(index.tag(request)))).second;
  });
  return named;
}

std::string alias_of(const TraceIndex& index, const Moment& peak, const Targets& targets) {
  std::vector<std::string> tags;
  for (const uint32_t request : targets) {
    const uint32_t tag = index.tag(request);
    const bool is_alone = tag != 0 && std::ranges::find(peak.by_tag, tag, &Share::key)->count == 1;
    tags.push_back(is_alone ? literal_pattern(index.tag_name(tag))
                            : "id:" + literal_pattern(index.trace().id_text(
                                          index.trace().requests[request].id)));
  }
  return join(tags, ",");
}

}  // namespace

std::vector<Suggestion> find_equal_targets(const TraceIndex& index, const Usage& usage,
                                           const Moment& peak) {
  constexpr size_t kMostGroups = 2;
  const Trace& trace = index.trace();
  // A runtime of tensors shares scratch memory by returning it. What it keeps, it keeps for a
  // reason.
  if (trace.runtime() == Runtime::pytorch) return {};
  absl::flat_hash_map<uint32_t, Targets> by_shape;
  Tally tally;
  for (const uint32_t request : peak.requests) {
    const RequestSpec& spec = trace.spec_of(request);
    const bool outlives_its_phase =
        index.survives(request) ||
        index.phase_at(index.ended(request)) > index.phase_at(index.born(request));
    if (spec.image != kNone
            ? !is_image_target(spec)
            : !usage.is_used(request) || !outlives_its_phase || is_resident(trace, request))
      continue;
    Targets& equal = by_shape[index.shape(request)];
    if (!equal.empty()) tally.add(index.shape(request), index.bytes(request));
    equal.push_back(request);
  }

  std::vector<Suggestion> found;
  Ranking groups = tally.ranked();
  groups.resize(std::min(groups.size(), 2 * kMostGroups));
  for (const Share& group : groups) {
    Targets& equal = by_shape[group.key];
    const bool are_used =
        std::ranges::all_of(equal, [&](uint32_t request) { return usage.is_used(request); });
    Targets targets =
        are_used ? never_used_together(index, usage, equal) : differently_named(index, equal);
    if (targets.size() < 2 || found.size() == kMostGroups) continue;
    targets.resize(std::min(targets.size(), kMostTargets));
    const std::string alias = alias_of(index, peak, targets);
    // Buffers that are written and read in turn are as often caches or state as they are scratch.
    const bool is_supported = are_used && trace.spec_of(targets.front()).image != kNone;
    found.push_back({Waste::equal_targets,
                     {.tag = alias},
                     parse_change(ChangeKind::alias, alias),
                     is_supported});
  }
  return found;
}

}  // namespace vkpool
