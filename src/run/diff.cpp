#include "run/diff.h"

#include "core/error.h"
#include "run/charting.h"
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

/// Gathers what a page explores of one side.
class SideView {
 public:
  SideView(const Charting& charting, const Side& side, size_t replays)
      : index_(side.summariser.index()),
        run_(charting.begin(0, side.trace, charting.wanted(0) ? &index_ : nullptr, replays,
                            setup_for(charting, side))) {}

  void add(const Measurement& run, ReplayLog log, std::optional<uint32_t> first_difference) {
    PageView::Replay marks;
    if (first_difference) marks.landmarks.push_back({"First difference", *first_difference});
    run_.results[added_] = run.result;
    Charting::add(run_, added_++, index_, std::move(log), std::move(marks));
  }

  std::shared_ptr<const PageView> page() const { return run_.page; }

 private:
  static PageView::Setup setup_for(const Charting& charting, const Side& side) {
    PageView::Setup setup = charting.for_file(side.trace);
    setup.leaked = side.summariser.leaked_requests();
    return setup;
  }

  const TraceIndex& index_;
  TraceRun run_;
  size_t added_ = 0;
};

void diff_policies(const Side& side, const std::vector<NamedPolicy>& policies,
                   const Backend& backend, const RunOptions& options, DiffReport& report) {
  ReplayLog before;
  ReplayLog after;
  Difference& difference = report.differences.emplace_back(
      Difference{policies[0].name, policies[1].name,
                 side.measure(backend, policies[0], options.replay, before),
                 side.measure(backend, policies[1], options.replay, after)});
  difference.first = first_different_action(side.trace, before, after, /*placements=*/true);
  const auto in_memory = first_different_action(side.trace, before, after, /*placements=*/false);
  if (in_memory && difference.first && in_memory->before.event != difference.first->before.event)
    difference.first_in_memory = in_memory;

  SideView view(Charting(options, 1, 2), side, 2);
  view.add(difference.before, std::move(before),
           difference.first.value_or(Divergence()).before.event);
  view.add(difference.after, std::move(after), std::nullopt);
  report.pages = {view.page()};
}

void diff_traces(const Side& before, const Side& after, const std::vector<NamedPolicy>& policies,
                 const Backend& backend, const RunOptions& options, DiffReport& report) {
  const std::optional<Divergence> first = first_different_request(before.trace, after.trace);
  const Charting charting(options, 2, policies.size());
  SideView before_view(charting, before, policies.size());
  SideView after_view(charting, after, policies.size());
  for (const NamedPolicy& policy : policies) {
    ReplayLog before_log;
    ReplayLog after_log;
    const Difference& difference = report.differences.emplace_back(
        Difference{.before_label = before.trace.path,
                   .after_label = after.trace.path,
                   .before = before.measure(backend, policy, options.replay, before_log),
                   .after = after.measure(backend, policy, options.replay, after_log),
                   .first = first});
    before_view.add(difference.before, std::move(before_log),
                    first.value_or(Divergence()).before.event);
    after_view.add(difference.after, std::move(after_log),
                   first.value_or(Divergence()).after.event);
  }
  report.pages = {before_view.page(), after_view.page()};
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
    diff_policies(before, policies, backend, options, report);
  } else {
    diff_traces(before, Side(files.back(), options, observer), policies, backend, options, report);
  }
  for (Difference& difference : report.differences)
    difference.explanation = explain(difference.before, difference.after);
  return report;
}

}  // namespace vkpool
