#include "cli/sweep_output.h"

#include "cli/console.h"
#include "report/page.h"
#include "report/run_report.h"
#include "report/tune_report.h"
#include "sweep/shard_file.h"

namespace vkpool {
namespace {

RunReport joined(const std::vector<RunReport>& reports) {
  RunReport all;
  for (const RunReport& report : reports)
    all.traces.insert(all.traces.end(), report.traces.begin(), report.traces.end());
  return all;
}

OutputOptions as_json(OutputOptions options) {
  options.usual = Format::json;
  return options;
}

bool has_untrustworthy_result(const Sweep& sweep) {
  return std::ranges::any_of(sweep.files, [](const Sweep::File& file) {
    return file.error.empty() && std::ranges::any_of(file.runs, [](const TraceRun& run) {
             return std::ranges::any_of(run.results, &Result::untrustworthy);
           });
  });
}

}  // namespace

SweepOutput::SweepOutput(const OutputOptions& options, Sweep& sweep, std::optional<Shard> shard)
    : sweep_(sweep), shard_(shard), output_(shard ? as_json(options) : options, renderers()) {
  if (shard && format() != Format::json)
    fail("a shard is written as JSON; choose another format in vkpool merge");
}

Renderers SweepOutput::renderers() const {
  Renderers renderers{.csv = [this] { return run_csv(joined(reports_)); },
                      .most_markdown_bytes = kMostCommentBytes};
  if (sweep_.space) {
    renderers.document = [this](Medium medium) {
      return tune_document(reports_.front(), tuning_, medium);
    };
    renderers.json = [this] { return tune_json(reports_.front(), tuning_); };
    renderers.html = [this] { return tune_page(reports_.front(), tuning_); };
  } else {
    renderers.document = [this](Medium medium) {
      return compare_document(reports_, comparisons_, medium);
    };
    renderers.json = [this] { return compare_json(reports_, comparisons_); };
    renderers.html = [this] {
      return render_page("compare", compare_document(reports_, comparisons_, Medium::page),
                         reports_.front(), &comparisons_.front());
    };
  }
  if (shard_) {
    renderers.document = [this](Medium) {
      return Document{Paragraph{fmt::format("Shard {}/{} is done; vkpool merge joins the shards.",
                                            shard_->index, shard_->count)}};
    };
    renderers.json = [this] { return shard_json(sweep_, *shard_); };
  }
  return renderers;
}

ExitCode SweepOutput::write() {
  const std::vector<std::string> errors = sweep_.all_errors();
  std::ranges::for_each(errors, print_error);
  bool failed = has_untrustworthy_result(sweep_);
  if (!shard_) {
    if (std::ranges::count(sweep_.files, "", &Sweep::File::error) == 0) return kExitBadInput;
    reports_ = sweep_.take_reports();
    if (sweep_.space) {
      tuning_ = tune(*sweep_.space, sweep_.goal, reports_.front().traces);
      // The results of `tune` are those of its settings.
      for (TraceRun& trace : reports_.front().traces) {
        if (trace.recorded() != nullptr) trace.results.pop_back();
      }
      failed |= !tuning_.winner || (sweep_.goal.is_given() && !tuning_.goal_is_met());
    } else {
      for (const RunReport& report : reports_)
        comparisons_.push_back(compare_runs(report.traces, sweep_.goal.min_reuse));
    }
  }
  output_.write();
  if (!errors.empty()) return kExitBadInput;
  return failed ? kExitFailed : kExitOk;
}

}  // namespace vkpool
