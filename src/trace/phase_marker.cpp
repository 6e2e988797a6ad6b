#include "trace/phase_marker.h"

#include <algorithm>
#include <string>
#include <utility>

namespace vkpool {

void MarkChoice::add(MarkSource source) {
  Seen& seen = seen_[static_cast<size_t>(source)];
  ++seen.count;
  seen.longest_gap = std::max(seen.longest_gap, count(MarkSource::submit) - seen.submits);
  seen.submits = count(MarkSource::submit);
}

/// A few labels such as "load" and "run" may leave all of the steps inside one phase.
bool MarkChoice::hides_the_steps(MarkSource source) const {
  constexpr uint64_t kLeastStepsForALabel = 8;
  const Seen& seen = seen_[static_cast<size_t>(source)];
  const uint64_t submits = count(MarkSource::submit);
  return 2 * std::max(seen.longest_gap, submits - seen.submits) > submits &&
         count(MarkSource::wait) >= kLeastStepsForALabel * seen.count;
}

bool MarkChoice::awaits_labels() const {
  return std::ranges::any_of(
      std::array{MarkSource::queue_label, MarkSource::command_label},
      [&](MarkSource source) { return count(source) == 1 && !hides_the_steps(source); });
}

MarkSource MarkChoice::best() const {
  if (count(MarkSource::present) > 0) return MarkSource::present;
  const uint64_t submits = count(MarkSource::submit);
  for (const MarkSource source :
       {MarkSource::queue_label, MarkSource::command_label, MarkSource::wait}) {
    const Seen& seen = seen_[static_cast<size_t>(source)];
    if (hides_the_steps(source)) continue;
    // One mark around much work, such as a wait before the exit, divides nothing.
    const bool divides = seen.count > 1 || (seen.count == 1 && submits <= 1);
    // A label comes before its work, so the last one covers as many submits as the others did.
    const uint64_t ahead =
        source == MarkSource::wait || seen.count < 2 ? 0 : seen.submits / (seen.count - 1);
    if (divides && (seen.count == 1 || 2 * (seen.submits + ahead) >= submits)) return source;
  }
  return MarkSource::submit;
}

void PhaseMarker::mark(MarkSource source, std::string_view name) {
  choice_.add(source);
  sink_.take({.op = RawOp::mark, .name = name, .mark_source = source});
}

void PhaseMarker::submit() {
  if (has_presented()) return;
  ++submits_since_wait_;
  if (choice_.count(MarkSource::wait) == 0) command_label_is_due_ = true;
  mark(MarkSource::submit, "submit " + std::to_string(choice_.count(MarkSource::submit) + 1));
}

void PhaseMarker::wait() {
  if (has_presented() || submits_since_wait_ == 0) return;
  // A step may wait twice, as for its work and then for reading back the result. Once that pattern
  // has been seen, the short second wait is part of the same step.
  constexpr uint64_t kTimesShorter = 3;
  const uint64_t submits = std::exchange(submits_since_wait_, 0);
  const bool is_tail =
      kTimesShorter * submits < covered_[2] && kTimesShorter * covered_[1] < covered_[0];
  covered_ = {covered_[1], covered_[2], submits};
  if (is_tail) return;
  command_label_is_due_ = true;
  mark(MarkSource::wait, "step " + std::to_string(choice_.count(MarkSource::wait) + 2));
}

void PhaseMarker::label(MarkSource source, std::string_view name) {
  if (has_presented()) return;
  // Programs label every pass or operator in a command buffer, and only the first starts a step.
  if (source == MarkSource::command_label && !std::exchange(command_label_is_due_, false)) return;
  // A label comes before its work, so the last phase is over only when one more label comes.
  if (most_marks_ != 0 && choice_.count(source) >= most_marks_ && choice_.best() == source &&
      !expects_presents_)
    has_all_labels_ = true;
  if (!has_all_labels_) mark(source, name);
}

void PhaseMarker::present() {
  mark(MarkSource::present, "frame " + std::to_string(choice_.count(MarkSource::present) + 2));
}

bool PhaseMarker::is_complete() const {
  // A program that has not waited after this many submits is taken never to wait.
  constexpr uint64_t kSubmitsBeforeAnyWait = 100;
  if (most_marks_ == 0 || has_all_labels_) return has_all_labels_;
  const MarkSource source = expects_presents_ ? MarkSource::present : choice_.best();
  if (source == MarkSource::queue_label || source == MarkSource::command_label) return false;
  if (source == MarkSource::wait && choice_.awaits_labels()) return false;
  return choice_.count(source) >=
         std::max(most_marks_, source == MarkSource::submit ? kSubmitsBeforeAnyWait : 0);
}

}  // namespace vkpool
