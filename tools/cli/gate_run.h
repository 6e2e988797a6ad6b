#pragma once

#include <string>
#include <vector>

#include "analysis/run.h"
#include "cli/batch.h"
#include "cli/commands.h"
#include "gate/gate.h"

namespace vkpool {

/// One run of `vkpool gate`, from reading the baseline to writing it.
class GateRun {
 public:
  /// Fills in `report` and `run`, which must not outlive this.
  GateRun(const Arguments& arguments, GateReport& report, RunReport& run)
      : arguments_(arguments), report_(report), run_(run) {}

  /// Throws an InputError or a DeviceError if it cannot begin.
  void run(const std::vector<std::string>& files);

 private:
  void read_inputs();
  std::vector<std::string> usual_devices() const;
  /// Like the policies, the settings are the baseline's unless they are given.
  ReplayOptions options_for(const std::string& policy,
                            const std::vector<const Measurement*>& before) const;
  /// A job for each policy, which fills in a new one of `judgements`.
  void plan_jobs(const Trace& trace, const Target& target, std::deque<Judgement>& judgements,
                 std::vector<Job>& jobs) const;
  void replay_all(const std::vector<std::string>& files, const std::vector<Target>& targets);
  void update_baseline();

  const Arguments& arguments_;
  GateReport& report_;
  RunReport& run_;
  Gate gate_;
  /// Those given with -p.
  std::vector<NamedPolicy> chosen_;
};

}  // namespace vkpool
