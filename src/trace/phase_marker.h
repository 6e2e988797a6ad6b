#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "trace/raw_event.h"

namespace vkpool {

/// Decides which kind of candidate marks a recording's phases. That is known only at the end: a
/// program may present late, or wait only while it loads.
class MarkChoice {
 public:
  void add(MarkSource source);
  /// Returns the strongest kind that keeps coming as long as the work does.
  MarkSource best() const;
  /// Returns true if labels have been seen that may yet turn out to mark the steps.
  bool awaits_labels() const;
  uint64_t count(MarkSource source) const { return seen_[static_cast<size_t>(source)].count; }

 private:
  struct Seen {
    uint64_t count = 0;
    /// The number of submits before the latest such mark.
    uint64_t submits = 0;
    /// The most submits between two such marks.
    uint64_t longest_gap = 0;
  };

  bool hides_the_steps(MarkSource source) const;

  std::array<Seen, kMarkSourceNames.size()> seen_;
};

/// Turns a GPU's submits, waits, labels and presents into candidate marks. The recording layer and
/// the GFXReconstruct importer share it.
class PhaseMarker {
 public:
  /// A `most_marks` of 0 is no limit.
  explicit PhaseMarker(EventSink& sink, uint64_t most_marks = 0)
      : sink_(sink), most_marks_(most_marks) {}

  void submit();
  /// The host has learnt that some work is finished.
  void wait();
  /// Only a label that is inside no other one belongs here.
  void label(MarkSource source, std::string_view name);
  void present();
  void expect_presents() { expects_presents_ = true; }

  const MarkChoice& choice() const { return choice_; }
  /// Returns true once there are `most_marks`, of a kind that is unlikely to be outranked later.
  bool is_complete() const;

 private:
  void mark(MarkSource source, std::string_view name);
  bool has_presented() const { return choice_.count(MarkSource::present) > 0; }

  EventSink& sink_;
  uint64_t most_marks_;
  bool has_all_labels_ = false;
  MarkChoice choice_;
  bool expects_presents_ = false;
  uint64_t submits_since_wait_ = 0;
  /// The submits that each of the last three waits covered, oldest first.
  std::array<uint64_t, 3> covered_{};
  /// True if the work under the last command label is over, so that the next one starts a phase.
  bool command_label_is_due_ = true;
};

}  // namespace vkpool
