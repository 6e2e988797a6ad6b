#include "what_if/family.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "analysis/repetitions.h"
#include "core/text.h"
#include "what_if/selector.h"

namespace vkpool {
namespace {

/// Turns "level 3/tex_12" into a pattern for every level and texture.
std::string with_wildcard_numbers(std::string_view tag) {
  std::string pattern;
  bool in_number = false;
  for (const char c : literal_pattern(tag)) {
    const bool is_digit = absl::ascii_isdigit(static_cast<unsigned char>(c));
    if (!is_digit || !in_number) pattern += is_digit ? '*' : c;
    in_number = is_digit;
  }
  return pattern;
}

struct Group {
  uint32_t first = 0;
  bool has_one_tag = true;
  bool has_one_module = true;
  bool has_one_shape = true;
};

/// Returns the request's role if one edit frees all that have it, or else "".
std::string family_role(const Trace& trace, uint32_t request) {
  const std::string role(trace.labels[trace.role_of(request)]);
  return role == kGradientsRole || role == kUnusedGraphRole ? role : "";
}

/// Returns what requests of one family have in common.
std::string origin_of(const TraceIndex& index, uint32_t request) {
  const Trace& trace = index.trace();
  if (std::string role = family_role(trace, request); !role.empty()) return role;
  const std::string line(trace.line_of(request));
  if (index.tag(request) == 0 && line.empty()) return std::to_string(index.bytes(request));
  return without_digits(index.tag_name(index.tag(request))) + '\n' + line;
}

Family family_of(const TraceIndex& index, const Group& group) {
  const Trace& trace = index.trace();
  const uint32_t request = group.first;
  if (std::string role = family_role(trace, request); !role.empty())
    return {.role = std::move(role)};
  Family family{.line = std::string(place_of_frame(trace.line_of(request)))};
  if (const uint32_t tag = index.tag(request); tag != 0) {
    family.tag = group.has_one_tag ? literal_pattern(trace.labels[tag])
                                   : with_wildcard_numbers(trace.labels[tag]);
  } else if (family.line.empty()) {
    family.tag = index.tag_name(0);
    family.bytes = index.bytes(request);
  }
  if (group.has_one_shape && trace.spec_of(request).shape != kNone)
    family.shape = index.shape_name(index.shape(request));
  // One line may run a whole model, and then it says little.
  const uint32_t module = trace.module_of(request);
  if (module == 0 || !group.has_one_module) return family;
  family.module = trace.labels[module];
  for (uint32_t other = 0; other < index.request_count() && !family.needs_module; ++other) {
    family.needs_module = trace.requests[other].stack == trace.requests[request].stack &&
                          index.tag(other) == index.tag(request) &&
                          trace.module_of(other) != module;
  }
  return family;
}

}  // namespace

std::string Family::selector() const {
  std::vector<std::string> terms;
  if (!tag.empty()) terms.push_back(tag);
  if (!role.empty()) terms.push_back("role:" + literal_pattern(role));
  if (needs_module) terms.push_back("module:" + literal_pattern(module));
  if (!line.empty()) terms.push_back("line:" + literal_pattern(line));
  if (bytes) terms.push_back("size:" + std::to_string(*bytes));
  return join(terms, " & ");
}

bool is_resident(const Trace& trace, uint32_t request) {
  constexpr auto kRoles =
      std::to_array<std::string_view>({"parameters", "buffers", "optimizer state", "initializers"});
  return std::ranges::count(kRoles, trace.labels[trace.role_of(request)]) > 0 ||
         trace.labels[trace.requests[request].tag].ends_with("before recording");
}

bool is_result_of_model(const Trace& trace, uint32_t request) {
  const std::string_view role = trace.labels[trace.role_of(request)];
  return role.ends_with("activations") || role == kUnusedGraphRole;
}

std::vector<Family> largest_families(const TraceIndex& index, const std::vector<uint32_t>& requests,
                                     size_t most) {
  const Trace& trace = index.trace();
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t, uint64_t>, uint32_t> numbers;
  TextTable origins;
  std::vector<Group> groups;
  Tally tally;
  for (const uint32_t request : requests) {
    const uint32_t tag = index.tag(request);
    const auto [number, is_new] =
        numbers.try_emplace({tag, trace.requests[request].stack, trace.role_of(request),
                             tag == 0 ? index.bytes(request) : 0});
    if (is_new) number->second = origins.intern(origin_of(index, request));
    if (number->second == groups.size()) groups.push_back({request});
    Group& group = groups[number->second];
    group.has_one_tag = group.has_one_tag && tag == index.tag(group.first);
    group.has_one_module =
        group.has_one_module && trace.module_of(request) == trace.module_of(group.first);
    group.has_one_shape = group.has_one_shape && index.shape(request) == index.shape(group.first);
    tally.add(number->second, index.bytes(request));
  }
  std::vector<Family> families;
  for (const Share& share : tally.ranked()) {
    if (families.size() == most || !is_worth_saying(share.bytes, index.peak_bytes())) break;
    families.push_back(family_of(index, groups[share.key]));
  }
  return families;
}

}  // namespace vkpool
