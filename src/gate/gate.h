#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "gate/baseline.h"
#include "gate/checks.h"
#include "gate/config.h"
#include "gate/explanation.h"

namespace vkpool {

/// The kinds of problem that the code tells apart.
inline constexpr const char* kDifferentDevice = "different_device";
inline constexpr const char* kNoDevice = "no_device";

/// A reason that something could not be judged. It fails the gate.
struct Problem {
  /// A word for scripts: "no_entry", "cut_short".
  std::string kind;
  std::string message;
  /// True if updating the baseline would solve the problem.
  bool ends_with_update = false;
  /// These three are empty if the problem is not about a single entry.
  std::string trace;
  std::string policy;
  std::string device;
};

/// Leaves out the name of the ideal device.
inline std::string policy_on_device(const std::string& policy, const std::string& device) {
  return device == "sim" ? policy : policy + " on " + device;
}

/// "gpt2-decode under bump", for a result or a problem.
template <typename Subject>
std::string describe_subject(const Subject& subject) {
  return subject.trace + " under " + policy_on_device(subject.policy, subject.device);
}

/// One fresh run, judged.
struct Judgement {
  Measurement run;
  /// The trace's file.
  std::string path;
  const Measurement* baseline = nullptr;
  std::optional<Problem> problem;
  std::vector<Check> checks;
  /// This is set if the run was compared with a baseline.
  std::optional<Explanation> explanation;
  /// This is set only for a page. The runs of one trace on one device share it.
  std::shared_ptr<const PageView> page;

  bool passed() const { return !problem && std::ranges::none_of(checks, &Check::failed); }
  /// Returns true if the run beats its baseline by so much that an equal regression would now pass.
  bool improved() const;
  /// Returns true if the trace has the baseline's requests in another order, as threads can cause.
  bool differs_only_in_order() const;
  /// Returns true if this run leaks and its baseline did not.
  bool newly_leaks() const;
};

struct Gate;

struct GateReport {
  std::string baseline_path;
  /// Keeps alive the baseline that the judgements point into.
  std::shared_ptr<const Gate> gate;
  /// Holds the same results as `judgements`, in the same order.
  RunReport run;
  std::vector<Judgement> judgements;
  /// The problems that belong to no single judgement.
  std::vector<Problem> problems;
  /// Baseline entries that this run left alone.
  size_t skipped_entries = 0;
  bool updating = false;
  /// What an update did to the baseline; empty if it was not written.
  std::string update;
  /// The command that makes this run the baseline.
  std::string accept_command;

  bool passed() const {
    return problems.empty() && std::ranges::all_of(judgements, &Judgement::passed);
  }
  /// Returns true if running `accept_command` would make a failed gate pass.
  bool ends_with_update() const;
};

/// The rules of one run of the gate. Its methods may be called from several threads.
struct Gate {
  Baseline baseline;
  LimitsFile limits_file;
  Limits flags;
  /// The devices of this run by their ids, as in a report.
  std::map<std::string, Json> devices;
  /// True if this run becomes the baseline, so that only absolute limits apply.
  bool updating = false;
  bool widening = false;

  Judgement judge(Result result, const Summariser& trace, const ReplayLog& log) const;
  /// Returns the baseline entries that match none of these runs.
  std::vector<const Baseline::Entry*> entries_without(
      const std::vector<Judgement>& judgements) const;
  /// Returns a problem for each unmatched entry, unless a run already named it as another device's.
  std::vector<Problem> absent_entries(const std::vector<Judgement>& judgements) const;
  /// Reports overrides that match no run, because they are probably mistakes.
  std::vector<Problem> unused_overrides(const std::vector<Judgement>& judgements,
                                        bool baseline_stays) const;
};

}  // namespace vkpool
