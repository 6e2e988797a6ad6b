#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/targets.h"
#include "engine/replay.h"
#include "gate/limits.h"
#include "sweep/sweep.h"
#include "trace/load.h"

namespace vkpool {

enum ExitCode : int { kExitOk = 0, kExitFailed = 1, kExitBadInput = 2, kExitNoDevice = 3 };

/// What `replay`, `gate` and `diff` run unless told otherwise.
inline std::vector<std::string> core_policies() { return {"shape-pool", "size-multimap", "bump"}; }

struct GateOptions {
  std::string baseline;
  bool update = false;
  bool widen = false;
  bool partial = false;
  std::optional<std::string> config;
  std::optional<std::string> junit;
  std::optional<std::string> benchmark_smaller;
  std::optional<std::string> benchmark_bigger;
  std::optional<std::string> bencher;
};

struct PlanArguments {
  std::optional<std::string> phase;
  std::optional<uint64_t> capacity;
  std::optional<double> seconds;
  std::optional<uint64_t> steps;
  bool check = false;
  bool with_greedy = false;
};

/// Everything that can be given on a command line. An option means the same in every command.
struct Arguments {
  /// As it was typed.
  std::string program;
  std::vector<std::string> traces;
  LoadOptions load;
  /// Each --limit, as it was typed.
  std::vector<std::string> input_limits;
  bool half_precision = false;
  bool anonymize = false;
  /// The program to record, with its arguments.
  std::vector<std::string> command;
  bool stacks = false;

  std::vector<std::string> policies;
  TargetOptions target;
  ReplayOptions replay;
  bool warmup_given = false;
  bool budget_given = false;

  std::optional<uint64_t> jobs;

  Limits limits;
  Goal goal;
  std::vector<std::string> varied;
  std::optional<Shard> shard;
  /// The shards to merge.
  std::vector<std::string> reports;
  bool with_plan = false;
  GateOptions gate;
  PlanArguments plan;

  std::optional<uint64_t> at;
  std::optional<uint64_t> top;
  bool full = false;
  OutputOptions output;
  std::optional<std::string> timeline;
  std::optional<std::string> export_file;

  std::optional<uint64_t> trials;
  uint64_t seed = 0;
};

// Each throws an InputError or a DeviceError.
ExitCode replay_command(const Arguments& arguments);
ExitCode compare_command(const Arguments& arguments);
ExitCode tune_command(const Arguments& arguments);
ExitCode merge_command(const Arguments& arguments);
ExitCode profile_command(const Arguments& arguments);
ExitCode gate_command(const Arguments& arguments);
ExitCode diff_command(const Arguments& arguments);
ExitCode plan_command(const Arguments& arguments);
/// Gives the program's own exit code.
ExitCode record_command(const Arguments& arguments);
ExitCode convert_command(const Arguments& arguments);
ExitCode check_policy_command(const Arguments& arguments);
ExitCode devices_command(const Arguments& arguments);
ExitCode policies_command(const Arguments& arguments);

/// Parses the arguments and runs the command they name.
ExitCode run_command_line(int argc, char** argv);

}  // namespace vkpool
