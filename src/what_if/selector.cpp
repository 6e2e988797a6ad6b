#include "what_if/selector.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/units.h"
#include "system/wildcards.h"

namespace vkpool {
namespace {

/// What a term is compared with. `any` stands for the tag, each frame, the role and the module.
enum class Aspect : uint8_t { tag, frame, line, role, module, id, size, shape, any };
constexpr auto kAspectPrefixes = std::to_array<std::string_view>(
    {"tag:", "frame:", "line:", "role:", "module:", "id:", "size:", "shape:"});

std::string_view function_of_frame(std::string_view frame) {
  return frame.ends_with(')') ? frame.substr(0, frame.rfind(" (")) : frame;
}

/// Answers once for each of some numbered things.
class Answers {
 public:
  template <typename Ask>
  bool get(uint32_t number, size_t count, Ask ask) {
    if (known_.empty()) known_.resize(count);
    if (!known_[number]) known_[number] = ask();
    return known_[number].value_or(false);
  }

 private:
  std::vector<std::optional<bool>> known_;
};

/// One condition on a request.
class Term {
 public:
  Term(const TraceIndex& index, Aspect aspect, std::string_view pattern)
      : index_(index),
        trace_(index.trace()),
        aspect_(aspect),
        pattern_(pattern),
        is_literal_(pattern.find_first_of("*?[\\") == std::string_view::npos),
        bytes_(aspect == Aspect::size ? parse_size(pattern) : 0) {}

  bool holds_for(uint32_t request) {
    const TraceRequest& record = trace_.requests[request];
    switch (aspect_) {
      case Aspect::tag: return matches_tag(record.tag);
      case Aspect::frame: return matches_stack(record.stack);
      case Aspect::line: return matches_line(request);
      case Aspect::role: return matches_label(trace_.role_of(request));
      case Aspect::module: return matches_label(trace_.module_of(request));
      case Aspect::id: return matches(trace_.id_text(record.id));
      case Aspect::size: return index_.bytes(request) == bytes_;
      case Aspect::shape:
        return shapes_.get(index_.shape(request), index_.shape_count(),
                           [&] { return matches(index_.shape_name(index_.shape(request))); });
      case Aspect::any: break;
    }
    return matches_tag(record.tag) || matches_stack(record.stack) ||
           matches_label(trace_.role_of(request)) || matches_label(trace_.module_of(request));
  }

  bool holds_for(const RefusedRequest& refused) const {
    const bool by_tag = matches(refused.tag.empty() ? index_.tag_name(0) : refused.tag);
    if (aspect_ == Aspect::tag) return by_tag;
    if (aspect_ == Aspect::frame || aspect_ == Aspect::line) return matches_frames(refused.stack);
    if (aspect_ == Aspect::size) return refused.size == bytes_;
    return aspect_ == Aspect::any && (by_tag || matches_frames(refused.stack));
  }

 private:
  bool matches(std::string_view text) const {
    return is_literal_ ? text == pattern_ : matches_pattern(pattern_, text);
  }

  bool matches_frames(std::string_view stack) const {
    return std::ranges::any_of(split(stack, "\n"), [&](std::string_view frame) {
      const std::string_view place = place_of_frame(frame);
      return matches(frame) || matches(function_of_frame(frame)) || matches(place) ||
             matches(place.substr(0, place.rfind(':')));
    });
  }

  bool matches_tag(uint32_t label) {
    return labels_.get(label, trace_.labels.size(),
                       [&] { return matches(index_.tag_name(label)); });
  }

  bool matches_label(uint32_t label) { return label != 0 && matches_tag(label); }

  bool matches_stack(uint32_t label) {
    return label != 0 && stacks_.get(label, trace_.labels.size(),
                                     [&] { return matches_frames(trace_.labels[label]); });
  }

  bool matches_line(uint32_t request) {
    const TraceRequest& record = trace_.requests[request];
    if (!matches_stack(record.stack)) return false;
    const auto [answer, is_new] = lines_.try_emplace({record.tag, record.stack});
    if (is_new) answer->second = matches_frames(trace_.line_of(request));
    return answer->second;
  }

  const TraceIndex& index_;
  const Trace& trace_;
  Aspect aspect_;
  std::string pattern_;
  bool is_literal_;
  uint64_t bytes_;
  Answers labels_;
  Answers stacks_;
  Answers shapes_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, bool> lines_;
};

Term parse_term(const TraceIndex& index, std::string_view text) {
  for (size_t aspect = 0; aspect < kAspectPrefixes.size(); ++aspect) {
    if (remove_prefix(text, kAspectPrefixes[aspect]))
      return {index, static_cast<Aspect>(aspect), trim(text)};
  }
  return {index, Aspect::any, text};
}

Selection match_terms(const TraceIndex& index, std::vector<Term> terms) {
  Selection selection;
  if (terms.empty()) return selection;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    if (std::ranges::all_of(terms, [&](Term& term) { return term.holds_for(request); }))
      selection.requests.push_back(request);
  }
  if (const auto& refused = index.trace().refused) {
    selection.has_refused =
        std::ranges::all_of(terms, [&](const Term& term) { return term.holds_for(*refused); });
  }
  return selection;
}

/// Returns every name that a TAG could match, with the tags first and the largest of them first.
std::vector<std::string> names_in(const TraceIndex& index) {
  const Trace& trace = index.trace();
  Tally tags;
  Tally owners;
  Tally stacks;
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    tags.add(index.tag(request), index.bytes(request));
    owners.add(trace.role_of(request), index.bytes(request));
    owners.add(trace.module_of(request), index.bytes(request));
    stacks.add(trace.requests[request].stack, index.bytes(request));
  }
  TextTable names;
  for (const Share& tag : tags.ranked()) names.intern(index.tag_name(tag.key));
  for (const Share& owner : owners.ranked()) {
    if (owner.key != 0) names.intern(trace.labels[owner.key]);
  }
  for (const Share& stack : stacks.ranked()) {
    for (const std::string_view frame : split(trace.labels[stack.key], "\n")) {
      names.intern(function_of_frame(frame));
      names.intern(place_of_frame(frame));
    }
  }
  return std::move(names).release();
}

std::string describe_near_names(const TraceIndex& index, std::string_view typed) {
  constexpr size_t kMostListed = 6;
  const std::vector<std::string> names = names_in(index);
  if (names.empty()) return "the trace has no requests";
  for (const std::string_view prefix : kAspectPrefixes) remove_prefix(typed, prefix);
  std::string core = to_lower(typed);
  std::erase_if(core, [](char c) { return c == '*' || c == '?'; });

  std::vector<std::string> near;
  if (const auto guess = closest(core, names)) near.push_back(*guess);
  for (const std::string& name : names) {
    if (near.size() < kMostListed && std::ranges::count(near, name) == 0 &&
        to_lower(name).find(core) != std::string::npos)
      near.push_back(name);
  }
  const bool is_near = !near.empty();
  if (!is_near) near.assign(names.begin(), names.begin() + std::min(kMostListed, names.size()));
  std::ranges::transform(near, near.begin(), [](const std::string& name) { return quote(name); });
  if (!is_near && names.size() == 1 && names.front() == index.tag_name(0)) {
    return "the trace has no tags. Select by 'size:4MB' or 'shape:*R8G8B8A8*', or name the "
           "resources, or record with --stacks";
  }
  if (!is_near) return "the largest tags are " + join(near);
  return fmt::format("did you mean {}?", near.size() == 1 ? near[0] : join_alternatives(near));
}

}  // namespace

std::string_view place_of_frame(std::string_view frame) {
  const size_t open = frame.rfind(" (");
  if (open == std::string_view::npos || !frame.ends_with(')')) return frame;
  return frame.substr(open + 2, frame.size() - open - 3);
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    // These would end the term, be trimmed from it, or not survive a copy from a terminal.
    const bool is_awkward = c == '&' || c == ',' || static_cast<unsigned char>(c) < ' ' ||
                            c == '\x7F' || (c == ' ' && (at == 0 || at + 1 == text.size()));
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += is_awkward ? '?' : c;
  }
  return pattern;
}

Selection match_requests(const TraceIndex& index, const std::string& tag) {
  // A C++ function's name may hold an ampersand, and any tag may start as a term does.
  Selection whole = match_terms(index, {Term(index, Aspect::any, tag)});
  if (!whole.empty()) return whole;
  if (trim(tag).starts_with('&') || trim(tag).ends_with('&'))
    fail("{} has nothing on one side of its &", quote(tag));
  std::vector<Term> terms;
  for (const std::string_view term : split(tag, "&"))
    terms.push_back(parse_term(index, trim(term)));
  return match_terms(index, std::move(terms));
}

Selection select_requests(const TraceIndex& index, const std::string& tag) {
  Selection selection = match_requests(index, tag);
  if (!selection.empty()) return selection;
  for (const std::string_view term : split(tag, "&")) {
    if (match_requests(index, std::string(trim(term))).empty())
      fail("no request matches {}; {}", quote(trim(term)), describe_near_names(index, trim(term)));
  }
  fail("no request matches every part of {} at once; leave one out", quote(tag));
}

}  // namespace vkpool
