#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "run/check_policy.h"
#include "run/gate.h"
#include "run/plan.h"
#include "run/profile.h"
#include "run/sweep.h"
#include "run/what_if.h"

namespace vkpool {

enum ExitCode : int { kExitOk = 0, kExitFailed = 1, kExitBadInput = 2, kExitNoDevice = 3 };

struct CiFiles {
  std::optional<std::string> junit;
  std::optional<std::string> benchmark_smaller;
  std::optional<std::string> benchmark_bigger;
  std::optional<std::string> bencher;
};

/// Everything that can be given on a command line. An option means the same in every command.
struct Arguments {
  /// Our own name, as it was typed.
  std::string program;
  RunOptions run;
  bool half_precision = false;
  bool anonymize = false;
  /// The program to record, with its arguments.
  std::vector<std::string> command;
  bool stacks = false;
  uint64_t frames = 0;
  /// The shards to merge.
  std::vector<std::string> reports;

  Limits limits;
  SweepRequest sweep;
  ProfileRequest profile;
  WhatIfRequest what_if;
  GateRequest gate;
  PlanRequest plan;
  CheckPolicyRequest check_policy;

  OutputOptions output;
  CiFiles ci_files;
  std::optional<std::string> timeline;
  std::optional<std::string> export_file;
  std::optional<std::string> saved_trace;

  /// Returns `run`, with the charts that the outputs need.
  RunOptions run_for(const Output& destination) const {
    RunOptions options = run;
    options.for_page = destination.format() == Format::html;
    options.for_timeline = timeline.has_value();
    return options;
  }
};

// Each throws an InputError or a DeviceError.
ExitCode replay_command(const Arguments& arguments);
ExitCode compare_command(const Arguments& arguments);
ExitCode tune_command(const Arguments& arguments);
ExitCode merge_command(const Arguments& arguments);
ExitCode profile_command(const Arguments& arguments);
ExitCode what_if_command(const Arguments& arguments);
ExitCode gate_command(const Arguments& arguments);
ExitCode diff_command(const Arguments& arguments);
ExitCode plan_command(const Arguments& arguments);
/// Returns the recorded program's own exit code.
ExitCode record_command(const Arguments& arguments);
ExitCode convert_command(const Arguments& arguments);
ExitCode check_policy_command(const Arguments& arguments);
ExitCode devices_command(const Arguments& arguments);
ExitCode policies_command(const Arguments& arguments);

/// `check-policy` starts vkpool again with this and a policy. It is not for users.
inline constexpr const char* kServeTrials = "--serve-trials";

/// Parses the arguments and runs the command they name.
ExitCode run_command_line(std::vector<std::string> words);

}  // namespace vkpool
