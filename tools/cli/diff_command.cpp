#include "cli/commands.h"
#include "cli/console.h"
#include "report/gate_report.h"
#include "report/page.h"

namespace vkpool {
namespace {

struct Side {
  Side(const std::string& file, const Arguments& arguments)
      : trace(load_trace(file, arguments.load)), summariser(trace, arguments.replay.warmup) {
    for (const std::string& warning : trace.warnings) print_warning(warning);
  }

  Measurement measure(const Target& target, const NamedPolicy& policy, ReplayOptions options,
                      ReplayLog& log) const {
    options.log = &log;
    const Result result = target.run(trace, policy, options);
    return {result, options.warmup, summariser.summarise(log, result.figures.peak_reserved_bytes)};
  }

  Trace trace;
  Summariser summariser;
};

Difference diff_policies(const Side& side, const std::vector<NamedPolicy>& policies,
                         const Target& target, const ReplayOptions& options) {
  ReplayLog before;
  ReplayLog after;
  Difference difference{policies[0].name, policies[1].name,
                        side.measure(target, policies[0], options, before),
                        side.measure(target, policies[1], options, after)};
  difference.first = first_different_action(side.trace, before, after, /*placements=*/true);
  const auto in_memory = first_different_action(side.trace, before, after, /*placements=*/false);
  if (in_memory && difference.first && in_memory->before.event != difference.first->before.event)
    difference.first_in_memory = in_memory;
  return difference;
}

Difference diff_traces(const Side& before, const Side& after, const NamedPolicy& policy,
                       const Target& target, const ReplayOptions& options) {
  ReplayLog first;
  ReplayLog second;
  return {.before_label = before.trace.path,
          .after_label = after.trace.path,
          .before = before.measure(target, policy, options, first),
          .after = after.measure(target, policy, options, second),
          .first = first_different_request(before.trace, after.trace)};
}

}  // namespace

ExitCode diff_command(const Arguments& arguments) {
  const auto policies = parse_policies(arguments.policies, core_policies());
  const std::vector<std::string> files = expand_folders(arguments.traces);
  if (files.size() != 2 && (files.size() != 1 || policies.size() != 2)) {
    fail("diff takes two traces, or one trace and two policies: vkpool diff TRACE -p A -p B");
  }
  RunReport run;
  std::vector<Difference> differences;
  const auto document = [&](Medium /*medium*/) { return diff_document(differences, run.device); };
  const Output output(arguments.output,
                      {.document = document,
                       .json = [&] { return diff_json(differences); },
                       .html = [&] { return render_page("diff", document(Medium::page), run); },
                       .most_markdown_bytes = kMostCommentBytes});
  const Target target = open_target(arguments.target, "sim", /*verify=*/false);
  run.device = target.info();

  const Side before(files.front(), arguments);
  run.traces.push_back({before.trace.name});
  if (files.size() == 1) {
    differences.push_back(diff_policies(before, policies, target, arguments.replay));
  } else {
    const Side after(files.back(), arguments);
    for (const NamedPolicy& policy : policies)
      differences.push_back(diff_traces(before, after, policy, target, arguments.replay));
  }
  bool untrustworthy = false;
  for (Difference& difference : differences) {
    difference.explanation = explain(difference.before, difference.after);
    untrustworthy = untrustworthy || difference.before.result.untrustworthy() ||
                    difference.after.result.untrustworthy();
  }
  output.write();
  return untrustworthy ? kExitFailed : kExitOk;
}

}  // namespace vkpool
