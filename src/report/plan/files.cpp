// A plan's offsets, for programs. They are written row by row, since there may be millions.

#include <absl/strings/ascii.h>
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

/// Returns the bytes that were requested. The buffer's `size` may be larger.
uint64_t requested_bytes(const PlanReport& report, uint32_t index) {
  return report.trace != nullptr ? report.trace->spec_of(index).bytes
                                 : report.plan.buffers[index].size;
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

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool safe = absl::ascii_isalnum(letter) ||
                      std::string_view(" _.:-+[](),").find(letter) != std::string_view::npos ||
                      (letter == '#' && literal.back() != '#');
    literal +=
        safe ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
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
            {"caveats", report.trace != nullptr ? caveats_json(gather_caveats(*report.trace))
                                                : Json::array()}};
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
  for (uint32_t index = 0; index < report.plan.buffers.size(); ++index) {
    const Buffer& buffer = report.plan.buffers[index];
    fmt::format_to(
        std::back_inserter(out),
        R"({}{{"id":{},"arena":{},"offset":{},"bytes":{},"size":{},"alignment":{},"lower":{},"upper":{},{}{}}})",
        index == 0 ? "\n    " : ",\n    ", json_string(buffer.id), buffer.arena,
        buffer.offset.value(), requested_bytes(report, index), buffer.size, buffer.alignment,
        buffer.lower, buffer.upper,
        buffer.gaps.empty() ? "" : fmt::format(R"("gaps":"{}",)", gaps_text(buffer)),
        tensor_fields(report.trace.get(), index));
  }
  return out += "\n  ]\n}\n";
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

std::string plan_header(const PlanReport& report, std::string_view name) {
  const Plan& plan = report.plan;
  std::string prefix =
      (name.empty() || !absl::ascii_isalpha(name.front()) ? "plan_" : "") + to_lower(name);
  std::ranges::replace_if(
      prefix, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  std::string sizes;
  for (const Plan::Arena& arena : plan.arenas) sizes += fmt::format("UINT64_C({}), ", arena.size);
  std::string out = fmt::format(
      R"(/* Made by vkpool plan. Each list ends with an entry of zeros, which its count leaves out. */
#ifndef {1}_VKPOOL_H
#define {1}_VKPOOL_H

#include <stdint.h>

#define {1}_ARENA_BYTES UINT64_C({2}) /* of all arenas together */
#define {1}_ARENA_COUNT {3}
#define {1}_BUFFER_COUNT {4}

static const uint64_t {0}_arena_bytes[] = {{{5}0}};

static const struct {0}_buffer {{
  const char* id;
  uint32_t arena;
  uint64_t offset;
  uint64_t bytes;
}} {0}_buffers[] = {{
)",
      prefix, absl::AsciiStrToUpper(prefix), plan.size(), plan.arenas.size(), plan.buffers.size(),
      sizes);
  for (uint32_t index = 0; index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    fmt::format_to(std::back_inserter(out), "  {{{}, {}, {}, {}}},\n", c_string(buffer.id),
                   buffer.arena, buffer.offset.value(), requested_bytes(report, index));
  }
  return out += "  {0, 0, 0, 0}};\n\n#endif\n";
}

}  // namespace vkpool
