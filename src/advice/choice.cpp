#include "advice/choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/logarithm.h"
#include "core/units.h"
#include "policy/torch/model.h"

namespace vkpool {
namespace {

/// This many device calls are too few for anyone to notice their cost.
constexpr uint64_t kFewCalls = 32;
constexpr uint64_t kRequestsPerSpareCall = 100;
constexpr double kSmallSaving = 4 * kMB;
constexpr double kChurnFactor = 3;
/// A device call counts as this many bytes. That only settles near ties, so it never costs more
/// than a tenth of the footprint.
constexpr double kBytesPerCall = 256 * kKB;

Cost one_run(bool finished, uint64_t requests, uint64_t allocations, uint64_t binds,
             uint64_t allocated_bytes, uint64_t footprint) {
  const auto bytes = static_cast<double>(footprint);
  const auto allocated = static_cast<double>(allocated_bytes);
  const uint64_t calls = allocations + binds;
  // A request that takes new memory may bind it too, and that is still only one slow request.
  const bool churns = allocated > kChurnFactor * bytes ||
                      (2 * std::max(allocations, binds) > requests && calls > kFewCalls);
  return {.traces = 1,
          .unfinished = finished ? 0U : 1U,
          .churning = churns ? 1U : 0U,
          .requests = requests,
          .allocations = allocations,
          .binds = binds,
          .allocated_bytes = allocated,
          .total_footprint = bytes,
          .log_footprint = portable_log(std::max(bytes, 1.0))};
}

bool clearly_beats(const Cost& one, const Cost& other) {
  const uint64_t spare = std::max(kFewCalls, other.requests / kRequestsPerSpareCall);
  return is_clearly_smaller(one, other) && one.device_calls() <= other.device_calls() + spare;
}

double price_of(const Cost& cost) {
  return cost.footprint() + kBytesPerCall * fraction(cost.device_calls(), cost.traces);
}

/// The candidates that are still in the running.
class Field {
 public:
  explicit Field(const std::vector<Candidate>& candidates)
      : candidates_(&candidates), members_(candidates.size()) {
    std::iota(members_.begin(), members_.end(), size_t{0});
  }

  const std::vector<size_t>& members() const { return members_; }
  void remove(size_t member) { std::erase(members_, member); }

  template <typename Test>
  void keep_if(Test test) {
    std::erase_if(members_, [&](size_t member) { return !test((*candidates_)[member]); });
  }

  template <typename Test>
  bool has(Test test) const {
    return std::ranges::any_of(members_,
                               [&](size_t member) { return test((*candidates_)[member]); });
  }

  /// Returns the first member with the smallest `key`. The field must not be empty.
  template <typename Key>
  size_t least(Key key) const {
    return std::ranges::min(members_, {}, [&](size_t each) { return key((*candidates_)[each]); });
  }

  template <typename Key>
  void keep_least(Key key) {
    const auto lowest = key((*candidates_)[least(key)]);
    keep_if([&](const Candidate& each) { return key(each) == lowest; });
  }

  void keep_about_as_small(Cost Candidate::*run) {
    const Cost& smallest =
        (*candidates_)[least([&](const Candidate& each) { return (each.*run).footprint(); })].*run;
    keep_if([&](const Candidate& each) { return !is_clearly_smaller(smallest, each.*run); });
  }

  /// The last step of the rule.
  size_t pick() const {
    Field near = *this;
    near.keep_about_as_small(&Candidate::cost);
    return near.least([](const Candidate& each) {
      return std::tuple(each.handicap, price_of(each.cost), each.cost.allocated_bytes,
                        each.changes);
    });
  }

 private:
  const std::vector<Candidate>* candidates_;
  std::vector<size_t> members_;
};

void keep_those_that_hold_up(Field& field) {
  const auto grows = [](const Candidate& each) {
    return each.longer.requests != each.cost.requests || each.longer.unfinished > 0;
  };
  if (!field.has(grows)) return;
  field.keep_least([](const Candidate& each) { return each.longer.unfinished; });
  // Runs that stopped at different points cannot be compared.
  if (field.has([](const Candidate& each) { return each.longer.unfinished > 0; })) return;
  field.keep_about_as_small(&Candidate::longer);
  field.keep_least([](const Candidate& each) { return each.longer.churning; });
}

Choice::Yours judge_yours(const Cost& yours, const Field& eligible) {
  using Yours = Choice::Yours;
  if (yours.unfinished > 0) return Yours::unfinished;
  if (eligible.has([&](const Candidate& each) { return each.cost.churning < yours.churning; })) {
    const auto can_be_compared = [&](const Candidate& each) {
      return each.comparable.footprint() < yours.footprint() ||
             !is_clearly_smaller(each.cost, yours);
    };
    return eligible.has(can_be_compared) ? Yours::churns : Yours::in_doubt;
  }
  const auto is_beaten_in = [&](Cost Candidate::*run) {
    return eligible.has([&](const Candidate& each) {
      return each.cost.churning == yours.churning && clearly_beats(each.*run, yours);
    });
  };
  if (is_beaten_in(&Candidate::comparable)) return Yours::beaten;
  return is_beaten_in(&Candidate::cost) ? Yours::in_doubt : Yours::kept;
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  traces += other.traces;
  unfinished += other.unfinished;
  churning += other.churning;
  requests += other.requests;
  allocations += other.allocations;
  binds += other.binds;
  allocated_bytes += other.allocated_bytes;
  total_footprint += other.total_footprint;
  log_footprint += other.log_footprint;
  return *this;
}

double Cost::footprint() const {
  return traces <= 1 ? total_footprint : portable_exp(log_footprint / static_cast<double>(traces));
}

Cost cost_of(const Result& result) {
  const Figures& figures = result.figures;
  return one_run(!result.failure && !result.untrustworthy() && !result.overfull_heap(),
                 figures.requests, figures.allocations, result.binds.binds, figures.allocated_bytes,
                 figures.peak_reserved_bytes);
}

bool is_notably_smaller(const Cost& one, const Cost& other) {
  return std::max(other.footprint() - one.footprint(),
                  other.total_footprint - one.total_footprint) >= kSmallSaving;
}

bool is_clearly_smaller(const Cost& one, const Cost& other) {
  return 10 * one.footprint() <= 9 * other.footprint() && is_notably_smaller(one, other);
}

uint64_t comparable_footprint(const Result& result, const Result& recorded) {
  const uint64_t own = result.figures.peak_reserved_bytes;
  uint64_t raised = own;
  uint64_t floor = 0;
  for (const Caveat& caveat : recorded.caveats) {
    // The model of the program's own allocator cannot save anything by being wrong.
    if (caveat.kind == caveat_kind::kModelDiffers && !is_torch_model(result.policy)) continue;
    // Later requests can reuse older memory, so it is a floor. Other unexplained memory adds on
    // top.
    if (caveat.kind == caveat_kind::kOlderMemory) {
      floor = std::max(floor, caveat.unexplained_bytes);
    } else {
      raised = checked_add(raised, caveat.unexplained_bytes).value_or(UINT64_MAX);
    }
  }
  return std::max(own, std::min(std::max(raised, floor), recorded.figures.peak_reserved_bytes));
}

Candidate& Candidate::operator+=(const Candidate& other) {
  cost += other.cost;
  longer += other.longer;
  comparable += other.comparable;
  return *this;
}

Candidate candidate_of(const Result& result, const Result* recorded) {
  const Cost cost = cost_of(result);
  Candidate candidate{cost, cost, cost};
  if (const auto& run = result.longer_run) {
    candidate.longer = one_run(run->finished, run->requests, run->allocations, run->binds,
                               run->allocated_bytes, run->peak_reserved_bytes);
  }
  if (recorded != nullptr) {
    candidate.comparable = one_run(cost.unfinished == 0, cost.requests, cost.allocations,
                                   cost.binds, 0, comparable_footprint(result, *recorded));
  }
  return candidate;
}

Choice choose(const std::vector<Candidate>& candidates, const std::optional<Cost>& yours) {
  Choice choice{std::vector(candidates.size(), Choice::Mark::unfinished)};
  Field field(candidates);
  const auto mark = [&](Choice::Mark reached) {
    for (const size_t member : field.members()) choice.marks[member] = reached;
  };
  field.keep_if([](const Candidate& each) { return each.cost.unfinished == 0; });
  if (!field.members().empty()) {
    mark(Choice::Mark::churns);
    field.keep_least([](const Candidate& each) { return each.cost.churning; });
    mark(Choice::Mark::falls_behind);
    keep_those_that_hold_up(field);
    mark(Choice::Mark::eligible);
  }
  if (yours) choice.yours = judge_yours(*yours, field);
  if (field.members().empty()) return choice;

  // A change must be worth making, so the pick is itself clearly smaller than what it replaces.
  if (yours && choice.yours == Choice::Yours::beaten)
    field.keep_if(
        [&](const Candidate& each) { return is_clearly_smaller(each.comparable, *yours); });
  choice.best = field.pick();

  Field others(candidates);
  others.remove(*choice.best);
  others.keep_if([](const Candidate& each) { return each.cost.unfinished == 0; });
  if (others.members().empty()) return choice;
  others.keep_least([](const Candidate& each) { return each.cost.churning; });
  keep_those_that_hold_up(others);
  choice.runner_up = others.pick();
  return choice;
}

}  // namespace vkpool
