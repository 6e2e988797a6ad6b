#include <absl/strings/ascii.h>

#include <map>

#include "report/caveats.h"
#include "report/gate/explaining.h"
#include "report/gate_report.h"

namespace vkpool {
namespace {

class JunitWriter {
 public:
  /// `status` is "failure", "error", or null for a case that passed.
  void add(const std::string& trace, std::string name, const std::string& file, const char* status,
           const std::vector<std::string>& lines) {
    // Jenkins splits a class name at its last dot.
    const std::string suite = "vkpool." + replace_all(trace, ".", "_");
    // GitLab drops a case whose name differs from another's in punctuation alone.
    std::string key = to_lower(suite + name);
    std::erase_if(key, [](char c) { return !absl::ascii_isalnum(c); });
    if (const int count = ++uses_[key]; count > 1) name += fmt::format(" ({})", count);

    ++tests_;
    cases_ += fmt::format(R"(    <testcase classname="{}" name="{}"{} time="0")",
                          escape_html(suite), escape_html(name),
                          file.empty() ? "" : fmt::format(R"( file="{}")", escape_html(file)));
    if (status == nullptr) {
      cases_ += "/>\n";
      return;
    }
    ++(status == std::string_view("error") ? errors_ : failures_);
    std::string body;
    for (const std::string& line : lines) body += escape_html(line) + '\n';
    cases_ += fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n", status,
                          escape_html(lines.front()), body);
  }

  std::string finish(const List& caveats) const {
    std::string output;
    for (const Paragraph& caveat : caveats.items) output += escape_html(caveat.text) + '\n';
    const std::string counts =
        fmt::format(R"(name="vkpool" tests="{}" failures="{}" errors="{}" time="0")", tests_,
                    failures_, errors_);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} "
        "skipped=\"0\">\n{1}  </testsuite>\n</testsuites>\n",
        counts, cases_ + (output.empty() ? "" : "    <system-out>" + output + "</system-out>\n"));
  }

 private:
  std::string cases_;
  std::map<std::string, int> uses_;
  size_t tests_ = 0;
  size_t failures_ = 0;
  size_t errors_ = 0;
};

void add_check(const GateReport& report, const Judgement& judgement, const Check& check,
               JunitWriter& writer) {
  const Result& result = judgement.run.result;
  const char* status = nullptr;
  std::vector<std::string> lines;
  if (check.failed()) {
    status = check.outcome == Check::Outcome::broken ? "failure" : "error";
    lines = describe_failure(judgement, check);
    if (judgement.explanation)
      std::ranges::copy(describe_explanation(*judgement.explanation), std::back_inserter(lines));
    if (!check.breaks_absolute) lines.push_back("To accept it: " + report.accept_command);
  }
  writer.add(result.trace,
             fmt::format("{} {} {}", result.policy, result.device, check.gauge.name()),
             judgement.path, status, lines);
}

}  // namespace

std::string gate_junit(const GateReport& report) {
  JunitWriter writer;
  for (const Problem& problem : report.problems) {
    const bool general = problem.trace.empty();
    writer.add(general ? "gate" : problem.trace,
               general ? problem.kind : fmt::format("{} {} run", problem.policy, problem.device),
               "", "error", {problem.message});
  }
  for (const Judgement& judgement : report.judgements) {
    const Result& result = judgement.run.result;
    const auto& problem = judgement.problem;
    writer.add(result.trace, fmt::format("{} {} run", result.policy, result.device), judgement.path,
               problem ? "error" : nullptr, {problem ? problem->message : ""});
    for (const Check& check : judgement.checks) {
      if (check.outcome != Check::Outcome::unlimited) add_check(report, judgement, check, writer);
    }
  }
  List caveats;
  add_caveats(gather_caveats(report.run.traces), /*name_traces=*/true, caveats);
  return writer.finish(caveats);
}

}  // namespace vkpool
