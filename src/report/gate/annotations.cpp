#include <algorithm>

#include "report/gate/explaining.h"
#include "report/gate_report.h"

namespace vkpool {
namespace {

// GitHub shows ten errors for a step, of up to 4,096 characters.
constexpr size_t kMostAnnotations = 10;
constexpr size_t kMostAnnotationBytes = 4000;

struct Annotation {
  /// How far the figure is past its limit, as a share of that limit.
  double excess = 0;
  std::string title;
  std::vector<std::string> lines;
  std::string file;
  uint32_t line = 0;
};

std::string escape_command_data(std::string_view text) {
  return replace_all(without_ci_commands(printable(text)), "%", "%25");
}

std::string escape_property(std::string_view text) {
  return replace_all(replace_all(escape_command_data(text), ":", "%3A"), ",", "%2C");
}

std::string format_annotation(const Annotation& annotation) {
  std::string out = "::error ";
  if (!annotation.file.empty()) out += fmt::format("file={},", escape_property(annotation.file));
  if (annotation.line > 0) out += fmt::format("line={},", annotation.line);
  std::string message;
  for (const std::string& line : annotation.lines) {
    constexpr size_t kMostColumns = 900;
    const std::string more = (message.empty() ? "" : "%0A") +
                             escape_command_data(shorten(printable(line), kMostColumns));
    if (message.size() + more.size() <= kMostAnnotationBytes) message += more;
  }
  constexpr size_t kMostTitleColumns = 200;
  return fmt::format(
      "{}title={}::{}\n", out,
      escape_property(shorten(printable("vkpool: " + annotation.title), kMostTitleColumns)),
      message);
}

void add_annotations(const Judgement& judgement, std::vector<Annotation>& annotations) {
  const std::string subject = describe_subject(judgement.run.result);
  if (judgement.problem)
    annotations.push_back({HUGE_VAL, subject, {judgement.problem->message}, judgement.path});
  for (const Check& check : judgement.checks) {
    if (!check.failed()) continue;
    const double excess = check.value && check.bound && check.bound->part > 0
                              ? std::abs(check.value->value() / check.bound->value() - 1)
                              : HUGE_VAL;
    annotations.push_back({excess, subject, describe_failure(judgement, check), judgement.path,
                           check.first_over ? check.first_over->line : 0});
  }
}

}  // namespace

std::string gate_annotations(const GateReport& report) {
  std::vector<Annotation> annotations;
  for (const Problem& problem : report.problems) {
    annotations.push_back(
        {HUGE_VAL, problem.trace.empty() ? "gate" : describe_subject(problem), {problem.message}});
  }
  for (const Judgement& judgement : report.judgements) add_annotations(judgement, annotations);
  std::ranges::stable_sort(annotations, std::greater(), &Annotation::excess);
  if (const size_t count = annotations.size(); count > kMostAnnotations) {
    annotations.resize(kMostAnnotations);
    annotations.back() = {
        0,
        "gate",
        {fmt::format("{} more failures; the log has them all", count - (kMostAnnotations - 1))}};
  }
  std::string out;
  for (const Annotation& annotation : annotations) out += format_annotation(annotation);
  return out;
}

}  // namespace vkpool
