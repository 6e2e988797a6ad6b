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

/// A reason that something could not be judged. It fails the gate.
struct Problem {
  /// A word for scripts: "no_entry", "cut_short".
  std::string kind;
  std::string message;
  /// A new baseline would end it.
  bool ends_with_update = false;
  /// Empty if it is about no one entry.
  std::string trace;
  std::string policy;
  std::string device;
};

/// The ideal device goes without saying.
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
  /// If it was compared with a baseline.
  std::optional<Explanation> explanation;

  bool passed() const { return !problem && std::ranges::none_of(checks, &Check::failed); }
  /// So much better than its baseline that a regression as large would now pass.
  bool improved() const;
  /// Its trace has the baseline's requests in another order, as a threaded program's may.
  bool differs_only_in_order() const;
  /// The baseline had no leak and this has one.
  bool newly_leaks() const;
};

struct Gate;

struct GateReport {
  std::string baseline_path;
  /// The judgements point into its baseline.
  std::shared_ptr<const Gate> gate;
  /// It has the same results as the judgements, in the same order.
  RunReport run;
  std::vector<Judgement> judgements;
  /// Those of no one judgement.
  std::vector<Problem> problems;
  /// Baseline entries that this run left alone.
  size_t skipped_entries = 0;
  bool updating = false;
  /// What an update did to the baseline; empty if it was not written.
  std::string update;
  /// Makes this run the baseline.
  std::string accept_command;

  bool passed() const {
    return problems.empty() && std::ranges::all_of(judgements, &Judgement::passed);
  }
  /// The accept command would make a failed gate pass.
  bool ends_with_update() const;
};

/// The rules of one run of the gate. Its methods may be called from several threads.
struct Gate {
  Baseline baseline;
  LimitsFile limits_file;
  Limits flags;
  /// The devices of this run by their ids, as in a report.
  std::map<std::string, Json> devices;
  /// This run becomes the baseline, so only absolute limits apply.
  bool updating = false;
  bool widening = false;

  Judgement judge(Result result, const Summariser& trace, const ReplayLog& log) const;
  /// The entries that none of these runs stands for.
  std::vector<const Baseline::Entry*> entries_without(
      const std::vector<Judgement>& judgements) const;
  /// A problem for each of those, unless a run has already named it as another device's.
  std::vector<Problem> absent_entries(const std::vector<Judgement>& judgements) const;
  /// A limit that applies to nothing is more likely a slip than a wish.
  std::vector<Problem> unused_overrides(const std::vector<Judgement>& judgements,
                                        bool baseline_stays) const;
};

}  // namespace vkpool
