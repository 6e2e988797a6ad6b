// A plan as a C header.

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/text.h"
#include "report/plan_report.h"

namespace vkpool {
namespace {

/// Two question marks start a trigraph, and two hashes a command for a CI runner.
std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool is_doubled = (letter == '?' || letter == '#') && literal.back() == letter;
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += absl::ascii_isprint(letter) && !is_doubled
                   ? std::string(1, letter)
                   : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

/// Turns "/stem/Conv_output_0" into "STEM_CONV_OUTPUT_0".
std::string constant_name(std::string_view text) {
  constexpr size_t kLongestName = 120;
  std::string name;
  for (const char letter : text.substr(0, kLongestName)) {
    if (absl::ascii_isalnum(letter)) {
      name += absl::ascii_toupper(letter);
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

std::string_view tag_of(const PlanReport& report, uint32_t buffer) {
  if (report.trace == nullptr) return "";
  return report.trace->labels[report.trace->requests[buffer].tag];
}

/// A counter or an address says nothing, so such a buffer is named for its module and its tag.
std::string name_of_buffer(const PlanReport& report, uint32_t buffer) {
  const std::string& id = report.plan.buffers[buffer].id;
  const bool is_number = id.starts_with("0x") || std::ranges::none_of(id, absl::ascii_isalpha);
  std::string name;
  if (is_number && report.trace != nullptr) {
    name = constant_name(fmt::format("{} {}", report.trace->labels[report.trace->module_of(buffer)],
                                     tag_of(report, buffer)));
  }
  if (name.empty()) name = constant_name(id);
  return name.empty() ? "UNNAMED" : name;
}

std::string index_constants(const PlanReport& report, const std::string& prefix) {
  if (report.plan.buffers.empty()) return "";
  std::string out = "/* Each buffer's place in the list below. */\nenum {\n";
  absl::flat_hash_map<std::string, uint32_t> counts;
  for (uint32_t buffer = 0; buffer < report.plan.buffers.size(); ++buffer) {
    std::string name = name_of_buffer(report, buffer);
    for (uint32_t count = 0; (count = ++counts[name]) > 1;) name += fmt::format("_{}", count);
    fmt::format_to(std::back_inserter(out), "  {}_BUF_{} = {},\n", prefix, name, buffer);
  }
  return out + "};\n\n";
}

}  // namespace

std::string plan_header(const PlanReport& report, std::string_view name) {
  const Plan& plan = report.plan;
  std::string prefix =
      (name.empty() || !absl::ascii_isalpha(name.front()) ? "plan_" : "") + to_lower(name);
  std::ranges::replace_if(
      prefix, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  const std::string upper_prefix = absl::AsciiStrToUpper(prefix);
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

{6}static const struct {0}_buffer {{
  const char* id;
  uint32_t arena;
  uint64_t offset;
  uint64_t bytes;
  const char* tag;
  /* Nonzero if it is needed after the planned phase. Copy it out before the arena is used again. */
  int outlives_phase;
}} {0}_buffers[] = {{
)",
      prefix, upper_prefix, plan.size(), plan.arenas.size(), plan.buffers.size(), sizes,
      index_constants(report, upper_prefix));
  for (uint32_t index = 0; index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    fmt::format_to(std::back_inserter(out), "  {{{}, {}, {}, {}, {}, {:d}}},\n",
                   c_string(buffer.id), buffer.arena, buffer.offset.value(),
                   report.requested_bytes(index), c_string(tag_of(report, index)),
                   report.outlives_phase(buffer));
  }
  return out += "  {0, 0, 0, 0, 0, 0}};\n\n#endif\n";
}

}  // namespace vkpool
