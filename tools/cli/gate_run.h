#pragma once

#include <string>
#include <vector>

#include "analysis/run.h"
#include "cli/baseline_paths.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "gate/gate.h"

namespace vkpool {

/// One run of `vkpool gate`, from reading the baseline to writing it.
class GateRun {
 public:
  /// Fills in `report` and `run`, which must not outlive this.
  GateRun(const Arguments& arguments, GateReport& report, RunReport& run)
      : arguments_(arguments), report_(report), run_(run), paths_(arguments.gate.baseline) {}

  /// Throws an InputError or a DeviceError if it cannot begin.
  void run(const std::vector<std::string>& files);

 private:
  void read_inputs();
  bool starts_anew() const { return gate_.updating && !gate_.widening && !arguments_.gate.partial; }
  std::vector<std::string> usual_devices() const;
  /// As in a baseline. A profile's file also gives it the name that it has there.
  Json describe(Target& target) const;
  /// Each has the name that the baseline knows it by.
  std::vector<NamedPolicy> typed_policies() const;
  std::vector<NamedPolicy> stored_policies(const std::vector<const Measurement*>& before) const;
  /// Like the policies, the settings are the baseline's unless they are given.
  ReplayOptions options_for(const std::string& policy,
                            const std::vector<const Measurement*>& before) const;
  /// A job for each policy, which fills in a new one of `judgements`.
  void plan_jobs(const Trace& trace, const Target& target, std::deque<Judgement>& judgements,
                 std::vector<Job>& jobs) const;
  void replay_all(const std::vector<std::string>& files, const std::vector<Target>& targets);
  /// `latest` is the baseline as it is now, with what other jobs have added during this run.
  /// Says what it did.
  std::string write_over(const Baseline& latest);
  void update_baseline();

  const Arguments& arguments_;
  GateReport& report_;
  RunReport& run_;
  BaselinePaths paths_;
  Gate gate_;
  /// Those given with -p.
  std::vector<NamedPolicy> chosen_;
};

}  // namespace vkpool
