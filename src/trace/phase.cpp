#include "trace/phase.h"

#include <algorithm>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

std::vector<uint32_t> phases_named(const Trace& trace, std::string_view name) {
  std::vector<uint32_t> found;
  for (uint32_t phase = 0; phase < trace.phases.size(); ++phase) {
    if (trace.labels[trace.phases[phase].name] == name) found.push_back(phase);
  }
  return found;
}

[[noreturn]] void refuse_unknown_phase(const Trace& trace, std::string_view name,
                                       const char* option) {
  constexpr size_t kMostListed = 12;
  std::vector<std::string> names;
  std::vector<std::string> listed;
  for (const Phase& phase : trace.phases) {
    const std::string& text = names.emplace_back(trace.labels[phase.name]);
    if (listed.size() < kMostListed && std::ranges::count(listed, quote(text)) == 0)
      listed.push_back(quote(text));
  }
  if (std::ranges::all_of(names, &std::string::empty))
    fail("it has no named phases; drop {}", option);
  const auto guess = closest(name, names);
  fail("it has no phase {}; {}", quote(name),
       guess ? fmt::format("did you mean {}?", quote(*guess)) : "it starts with " + join(listed));
}

/// `numbers` gives each of the phase's requests its new number, or `kNone` to leave it out.
LongList<Event> events_between(const Trace& trace, const Phase& phase, const Phase& next,
                               const std::vector<uint32_t>& numbers) {
  LongList<Event> kept;
  for (const Event& event : trace.events) {
    if (event.index >= next.first_event) break;
    if ((event.op != Op::alloc && event.op != Op::give_back) || event.subject < phase.first_request)
      continue;
    if (const uint32_t number = numbers[event.subject - phase.first_request]; number != kNone)
      kept.append() = {event.index - phase.first_event, event.slot, number, event.op};
  }
  return kept;
}

}  // namespace

uint32_t find_phase(const Trace& trace, std::string_view name, const char* option) {
  std::vector<uint32_t> found = phases_named(trace, name);
  if (found.size() == 1) return found.front();
  if (found.size() > 1)
    fail("{} phases are named {}; choose one, as in {} {}", found.size(), quote(name), option,
         shell_word(printable(name) + "#2"));
  const size_t hash = name.rfind('#');
  if (hash != std::string_view::npos) found = phases_named(trace, name.substr(0, hash));
  if (found.empty()) refuse_unknown_phase(trace, name, option);
  const uint64_t number = parse_count(name.substr(hash + 1));
  if (number == 0 || number > found.size())
    fail("the phases named {} are numbered from 1 to {}", quote(name.substr(0, hash)),
         found.size());
  return found[number - 1];
}

void drop_marks(Trace& trace, const std::vector<bool>& dropped) {
  std::vector<Phase> phases;
  LongList<Event> kept;
  uint32_t step = 0;
  const uint32_t refused_step = trace.refused ? trace.refused->step : 0;
  for (Event event : trace.events) {
    const bool is_before_refusal = step++ < refused_step;
    if (event.op == Op::mark && event.subject < dropped.size() && dropped[event.subject]) {
      if (is_before_refusal) --trace.refused->step;
      continue;
    }
    if (event.op == Op::alloc && phases.empty()) phases.push_back({0, event.index, event.subject});
    if (event.op == Op::mark) {
      phases.push_back(trace.phases[event.subject]);
      event.subject = static_cast<uint32_t>(phases.size() - 1);
    }
    kept.append() = event;
  }
  trace.events = std::move(kept);
  trace.phases = std::move(phases);
}

OutsidePhase keep_only_phase(Trace& trace, std::string_view name, bool keeps_outliving) {
  const size_t chosen = find_phase(trace, compose(name), "--phase");
  const Phase phase = trace.phases[chosen];
  const Phase next =
      chosen + 1 < trace.phases.size()
          ? trace.phases[chosen + 1]
          : Phase{0, trace.event_count, static_cast<uint32_t>(trace.requests.size())};
  OutsidePhase outside;
  std::vector<bool> outlives(next.first_request - phase.first_request, true);
  for (const Event& event : trace.events) {
    if (event.index >= next.first_event) break;
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    if (event.index < phase.first_event) {
      const uint64_t bytes = trace.spec_of(event.subject).bytes;
      outside.earlier_bytes += event.op == Op::alloc ? bytes : 0 - bytes;
    } else if (event.op == Op::give_back && event.subject >= phase.first_request) {
      outlives[event.subject - phase.first_request] = false;
    }
  }

  LongList<TraceRequest> requests;
  std::vector<uint32_t> roles;
  std::vector<uint32_t> modules;
  std::vector<uint32_t> numbers(outlives.size(), kNone);
  for (uint32_t request = phase.first_request; request < next.first_request; ++request) {
    if (outlives[request - phase.first_request]) {
      ++outside.outliving_requests;
      outside.outliving_bytes += trace.spec_of(request).bytes;
      if (!keeps_outliving) continue;
    }
    numbers[request - phase.first_request] = static_cast<uint32_t>(requests.size());
    requests.append() = trace.requests[request];
    roles.push_back(trace.role_of(request));
    modules.push_back(trace.module_of(request));
  }
  trace.events = events_between(trace, phase, next, numbers);
  trace.event_count = next.first_event - phase.first_event;
  trace.requests = std::move(requests);
  trace.roles = std::move(roles);
  trace.modules = std::move(modules);
  trace.phases = {{phase.name}};
  trace.uses = {};
  trace.reservations.clear();
  trace.torch.reset();
  return outside;
}

}  // namespace vkpool
