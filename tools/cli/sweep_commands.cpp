#include "cli/sweep_output.h"
#include "cli/sweep_run.h"
#include "core/error.h"
#include "core/suggest.h"
#include "plan/trace_plan.h"
#include "policy/registry.h"
#include "sweep/shard_file.h"

namespace vkpool {

ExitCode compare_command(const Arguments& arguments) {
  auto policies = parse_policies(arguments.policies, names_of(available_policies()));
  if (arguments.with_plan &&
      std::ranges::none_of(policies, [](const NamedPolicy& policy) { return bool(policy.layout); }))
    policies.push_back(parse_policies({kPlannedPolicy}, {}).front());
  return run_sweep(arguments, policies, std::nullopt);
}

ExitCode tune_command(const Arguments& arguments) {
  if (arguments.policies.size() != 1)
    fail("tune takes one policy, as in -p bump; vkpool compare ranks several");
  if (arguments.target.devices.size() > 1) fail("tune takes one device");
  const std::string& start = arguments.policies.front();
  if (!parse_policies({start}, {}).front().factory.create)
    fail("{} is not an online policy, and has nothing to tune", quote(start));
  Space space = make_space(start, arguments.varied, arguments.trials.value_or(kDefaultTuneTrials));
  std::vector<NamedPolicy> policies;
  for (const std::string& policy : space.policies()) {
    try {
      policies.push_back({policy, parse_policy(policy)});
    } catch (const InputError& error) {
      fail("cannot try {}: {}", printable(policy), error.what());
    }
  }
  return run_sweep(arguments, policies, std::move(space));
}

ExitCode merge_command(const Arguments& arguments) {
  Sweep sweep = merge_shards(expand_folders(arguments.reports));
  return SweepOutput(arguments.output, sweep, std::nullopt).write();
}

}  // namespace vkpool
