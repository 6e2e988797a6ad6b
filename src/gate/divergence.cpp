#include "gate/divergence.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

bool reaches_a_policy(const Event& event) {
  return event.op == Op::alloc || event.op == Op::give_back || event.op == Op::clear;
}

bool ask_the_same(const Trace& a, uint32_t request_of_a, const Trace& b, uint32_t request_of_b) {
  // Shapes and images are numbered by each trace, so they are compared by value.
  RequestSpec first = a.spec_of(request_of_a);
  RequestSpec second = b.spec_of(request_of_b);
  const auto same = [](const auto& these, uint32_t& one, const auto& those, uint32_t& other) {
    const bool equal = one == kNone || other == kNone ? one == other : these[one] == those[other];
    one = other = kNone;
    return equal;
  };
  return same(a.shapes, first.shape, b.shapes, second.shape) &&
         same(a.images, first.image, b.images, second.image) && first == second;
}

Divergence::Side describe_event_request(const Trace& trace, const Event* event) {
  if (event == nullptr) return {std::nullopt, "has ended"};
  if (event->op == Op::clear) return {event->index, "clears the cache"};
  return {event->index, (event->op == Op::alloc ? "asks for " : "returns ") +
                            trace.describe_request(event->subject)};
}

/// Steps through one policy's log.
class LogCursor {
 public:
  explicit LogCursor(const ReplayLog& log)
      : log_(log), changes_{log.changes.begin(), log.changes.begin()} {}

  void advance(uint32_t step) {
    changes_.first = changes_.last;
    while (changes_.last != log_.changes.end() && changes_.last->step == step) ++changes_.last;
  }

  bool acts_like(const LogCursor& other, const Event& event, bool placements) const {
    const auto effect = [](const ReplayLog::Change& change) {
      return std::tie(change.acquired, change.size, change.heap);
    };
    if (!std::ranges::equal(changes_, other.changes_, {}, effect, effect)) return false;
    if (event.op != Op::alloc) return true;
    if (log_.served(event.subject) != other.log_.served(event.subject)) return false;
    if (!placements || !log_.served(event.subject)) return true;
    const ReplayLog::Placed& own = log_.placements[event.subject];
    const ReplayLog::Placed& others = other.log_.placements[event.subject];
    return own.block == others.block && own.offset == others.offset;
  }

  Divergence::Side describe(const Event& event) const {
    std::vector<std::string> actions;
    uint64_t released = 0;
    for (const ReplayLog::Change& change : changes_) {
      released += change.acquired ? 0 : change.size;
      if (change.acquired)
        actions.push_back(
            fmt::format("takes {} from heap {}", format_exact_size(change.size), change.heap));
    }
    if (released > 0) actions.insert(actions.begin(), "gives back " + format_exact_size(released));
    if (event.op == Op::alloc && !log_.served(event.subject)) {
      actions.emplace_back("fails");
    } else if (event.op == Op::alloc) {
      const ReplayLog::Placed& placed = log_.placements[event.subject];
      actions.push_back(fmt::format("{} block {} at offset {}", actions.empty() ? "reuses" : "uses",
                                    placed.block, format_count(placed.offset)));
    }
    return {event.index, actions.empty() ? "keeps its memory" : join(actions)};
  }

 private:
  const ReplayLog& log_;
  ReplayLog::Changes changes_;
};

}  // namespace

std::optional<Divergence> first_different_request(const Trace& before, const Trace& after) {
  const auto next = [](const Trace& trace, size_t& step) -> const Event* {
    while (step < trace.events.size() && !reaches_a_policy(trace.events[step])) ++step;
    return step < trace.events.size() ? &trace.events[step++] : nullptr;
  };
  for (size_t step_before = 0, step_after = 0;;) {
    const Event* first = next(before, step_before);
    const Event* second = next(after, step_after);
    if (first == nullptr && second == nullptr) return std::nullopt;
    const bool same =
        first != nullptr && second != nullptr && first->op == second->op &&
        first->subject == second->subject &&
        (first->op != Op::alloc || ask_the_same(before, first->subject, after, second->subject));
    if (!same)
      return Divergence{"", describe_event_request(before, first),
                        describe_event_request(after, second)};
  }
}

std::optional<Divergence> first_different_action(const Trace& trace, const ReplayLog& before,
                                                 const ReplayLog& after, bool placements) {
  LogCursor first(before);
  LogCursor second(after);
  for (uint32_t step = 0; step < std::min(before.steps, after.steps); ++step) {
    const Event& event = trace.events[step];
    first.advance(step);
    second.advance(step);
    if (first.acts_like(second, event, placements)) continue;
    return Divergence{describe_event_request(trace, &event).action, first.describe(event),
                      second.describe(event)};
  }
  return std::nullopt;
}

}  // namespace vkpool
