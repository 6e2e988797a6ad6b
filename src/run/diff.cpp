#include "run/diff.h"

#include "core/error.h"
#include "run/setup.h"

namespace vkpool {
namespace {

struct Side {
  Side(const std::string& file, const RunOptions& options, Observer& observer)
      : trace(load_and_warn(file, options.load, observer)),
        summariser(trace, options.replay.warmup) {}

  Measurement measure(const Backend& backend, const NamedPolicy& policy, ReplayOptions options,
                      ReplayLog& log) const {
    options.log = &log;
    const Result result = backend.run(trace, policy, options);
    return {result, options.warmup, summariser.summarise(log, result.figures.peak_reserved_bytes)};
  }

  Trace trace;
  Summariser summariser;
};

Difference diff_policies(const Side& side, const std::vector<NamedPolicy>& policies,
                         const Backend& backend, const ReplayOptions& options) {
  ReplayLog before;
  ReplayLog after;
  Difference difference{policies[0].name, policies[1].name,
                        side.measure(backend, policies[0], options, before),
                        side.measure(backend, policies[1], options, after)};
  difference.first = first_different_action(side.trace, before, after, /*placements=*/true);
  const auto in_memory = first_different_action(side.trace, before, after, /*placements=*/false);
  if (in_memory && difference.first && in_memory->before.event != difference.first->before.event)
    difference.first_in_memory = in_memory;
  return difference;
}

Difference diff_traces(const Side& before, const Side& after, const NamedPolicy& policy,
                       const Backend& backend, const ReplayOptions& options) {
  ReplayLog first;
  ReplayLog second;
  return {.before_label = before.trace.path,
          .after_label = after.trace.path,
          .before = before.measure(backend, policy, options, first),
          .after = after.measure(backend, policy, options, second),
          .first = first_different_request(before.trace, after.trace)};
}

}  // namespace

DiffReport run_diff(const RunOptions& options, Observer& observer) {
  const auto policies = parse_policies(options.policies, core_policies(), observer);
  const std::vector<std::string> files = expand_folders(options.traces);
  if (files.size() != 2 && (files.size() != 1 || policies.size() != 2))
    fail("diff takes two traces, or one trace and two policies: vkpool diff TRACE -p A -p B");
  const Backend backend = open_backend(options.device, "sim", /*verify=*/false, observer);

  const Side before(files.front(), options, observer);
  DiffReport report{backend.info(), before.trace.name};
  if (files.size() == 1) {
    report.differences.push_back(diff_policies(before, policies, backend, options.replay));
  } else {
    const Side after(files.back(), options, observer);
    for (const NamedPolicy& policy : policies)
      report.differences.push_back(diff_traces(before, after, policy, backend, options.replay));
  }
  for (Difference& difference : report.differences)
    difference.explanation = explain(difference.before, difference.after);
  return report;
}

}  // namespace vkpool
