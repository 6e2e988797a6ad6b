// A plan's offsets, for programs. They are written row by row, since there may be millions.

#include <absl/strings/ascii.h>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "plan/trace_plan.h"
#include "report/caveats.h"
#include "report/plan_report.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

std::string gaps_text(const Buffer& buffer) {
  std::vector<std::string> gaps;
  gaps.reserve(buffer.gaps.size());
  for (const Buffer::Gap& gap : buffer.gaps) {
    gaps.push_back(fmt::format(
        "{}-{}{}", gap.lower, gap.upper,
        gap.held_from == gap.held_to ? "" : fmt::format("@{}:{}", gap.held_from, gap.held_to)));
  }
  return join(gaps, " ");
}

/// Returns true if the text needs no escaping. A negative number is not a formula.
bool is_plain_word(std::string_view text) {
  if (remove_prefix(text, "-")) return std::ranges::all_of(text, absl::ascii_isdigit);
  return std::ranges::all_of(text, [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '.';
  });
}

std::string without_newline(std::string line) {
  line.pop_back();
  return line;
}

std::string json_string(const std::string& text) {
  return is_plain_word(text) ? '"' + text + '"' : without_newline(dump_json(text, -1));
}

Json plan_summary(const PlanReport& report) {
  constexpr std::array kVerdicts{"ok", "fits", "impossible", "not_found", "too_large", "illegal"};
  const Plan& plan = report.plan;
  Json arenas = Json::array();
  for (const Plan::Arena& arena : plan.arenas)
    arenas.push_back(
        {{"bytes", arena.size},
         {"memory_type", report.trace != nullptr ? or_null(memory_type_of(arena)) : Json()}});
  Json json{{"format", "vkpool-plan"},
            {"version", 1},
            {"arena_bytes", plan.size()},
            {"lower_bound_bytes", plan.bound},
            {"gap", fraction(plan.size() - std::min(plan.size(), plan.bound), plan.bound)},
            {"optimal", !report.fault && plan.is_optimal()},
            {"status", kVerdicts.at(static_cast<size_t>(report.verdict()))},
            {"message", report.message()},
            {"name", report.name},
            {"phase", or_null(report.phase)},
            {"device", report.trace != nullptr ? Json(report.device.id) : Json()},
            {"capacity_bytes", or_null(report.capacity)},
            {"stopped_by", report.stopped_by.empty() ? Json() : Json(report.stopped_by)},
            {"steps", plan.steps},
            {"buffer_count", plan.buffers.size()},
            {"arenas", arenas},
            {"caveats", caveats_json(report.caveats())}};
  if (report.initializer_bytes) json["initializer_bytes"] = *report.initializer_bytes;
  if (report.phase) json["outliving_bytes"] = report.outside.outliving_bytes;
  if (report.greedy)
    json["greedy"] = {{"arena_bytes", report.greedy->size},
                      {"seconds", report.greedy->seconds},
                      {"planner_seconds", report.seconds}};
  return json;
}

std::string tensor_fields(const Trace* trace, uint32_t request) {
  if (trace == nullptr) return R"("shape":null,"dtype":null)";
  const RequestSpec& spec = trace->spec_of(request);
  std::string fields = spec.shape == kNone ? R"("shape":null,"dtype":null)"
                                           : fmt::format(R"("shape":[{}],"dtype":"{}")",
                                                         fmt::join(trace->shapes[spec.shape], ","),
                                                         to_string(spec.dtype));
  if (const uint32_t tag = trace->requests[request].tag; tag != 0)
    fields += R"(,"tag":)" + json_string(trace->labels[tag]);
  return fields;
}

}  // namespace

std::string plan_json(const PlanReport& report) {
  std::string out = dump_json(plan_summary(report));
  if (report.only_checked || !report.passed()) return out;
  out.resize(out.rfind("\n}"));
  out += ",\n  \"buffers\": [";
  constexpr size_t kUsualRowBytes = 200;
  out.reserve(out.size() + kUsualRowBytes * report.plan.buffers.size());
  fmt::memory_buffer row;
  for (uint32_t index = 0; index < report.plan.buffers.size(); ++index) {
    const Buffer& buffer = report.plan.buffers[index];
    row.clear();
    fmt::format_to(
        fmt::appender(row),
        FMT_COMPILE(
            R"({}{{"id":{},"arena":{},"offset":{},"bytes":{},"size":{},"alignment":{},"lower":{},"upper":{},{}{}{}}})"),
        index == 0 ? "\n    " : ",\n    ", json_string(buffer.id), buffer.arena,
        buffer.offset.value(), report.requested_bytes(index), buffer.size, buffer.alignment,
        buffer.lower, buffer.upper,
        buffer.gaps.empty() ? "" : fmt::format(R"("gaps":"{}",)", gaps_text(buffer)),
        tensor_fields(report.trace.get(), index),
        report.outlives_phase(buffer) ? R"(,"outlives_phase":true)" : "");
    out.append(row.data(), row.size());
  }
  out += "\n  ]\n}\n";
  return out;
}

std::string plan_csv(const PlanReport& report) {
  const std::vector<Buffer>& buffers = report.plan.buffers;
  const bool alignments =
      std::ranges::any_of(buffers, [](const Buffer& each) { return each.alignment != 1; });
  const bool hints =
      std::ranges::any_of(buffers, [](const Buffer& each) { return each.hint >= 0; });
  const bool gaps =
      std::ranges::any_of(buffers, [](const Buffer& each) { return !each.gaps.empty(); });
  const bool arenas = report.plan.arenas.size() > 1;
  std::string out =
      fmt::format("id,lower,upper,size{}{}{},offset{}\n", alignments ? ",alignment" : "",
                  hints ? ",hint" : "", gaps ? ",gaps" : "", arenas ? ",arena" : "");
  const auto end = std::back_inserter(out);
  for (const Buffer& buffer : buffers) {
    fmt::format_to(end, "{},{},{},{}",
                   is_plain_word(buffer.id) ? buffer.id : without_newline(csv_row({buffer.id})),
                   buffer.lower, buffer.upper, buffer.size);
    if (alignments) fmt::format_to(end, ",{}", buffer.alignment);
    if (hints) fmt::format_to(end, ",{}", buffer.hint);
    if (gaps) out += ',' + gaps_text(buffer);
    fmt::format_to(end, ",{}", buffer.offset.value());
    if (arenas) fmt::format_to(end, ",{}", buffer.arena);
    out += '\n';
  }
  return out;
}

}  // namespace vkpool
