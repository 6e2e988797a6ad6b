#include "trace/stack_tags.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/text.h"

namespace vkpool {
namespace {

/// A stack's frames, innermost first.
using CallPath = std::vector<std::string_view>;

struct Naming {
  /// The specs that the path asks for.
  std::set<uint32_t> specs;
  std::string tag;
  /// The place in its stack of the innermost frame that the tag names.
  size_t depth = 0;
};

/// Leaves out the " (file:line)" of each frame, so that two calls from one function are alike.
CallPath functions_of(std::string_view stack) {
  CallPath frames = split(stack, "\n");
  for (std::string_view& frame : frames) frame = frame.substr(0, frame.rfind(" ("));
  return frames;
}

/// A lone stack has nothing to part from. If a function up to `main` is in another file or library
/// than the innermost, then the frames before it are an allocator's.
size_t first_frame_elsewhere(const CallPath& frames) {
  const auto file_of = [](std::string_view frame) {
    frame.remove_prefix(frame.rfind('(') + 1);
    return frame.substr(0, std::min(frame.rfind(':'), frame.rfind("+0x")));
  };
  const auto main = std::ranges::find_if(
      frames, [](std::string_view frame) { return frame.starts_with("main ("); });
  const auto other = std::ranges::find_if(
      frames, [&](std::string_view frame) { return file_of(frame) != file_of(frames.front()); });
  return main != frames.end() && other <= main ? static_cast<size_t>(other - frames.begin()) : 0;
}

/// Walks the tree that the paths form from their innermost frames outwards.
class Namer {
 public:
  explicit Namer(std::map<CallPath, Naming>& paths) {
    for (auto& entry : paths) {
      const CallPath& path = entry.first;
      if (!path.empty()) sorted_.push_back(&entry);
      for (size_t depth = 1; depth < path.size(); ++depth) {
        callees_[path[depth]].insert(path[depth - 1]);
        callers_[path[depth - 1]].insert(path[depth]);
      }
    }
  }

  /// Returns true if the paths fork anywhere past their innermost frames.
  bool name_all() {
    std::vector<Branch> open;
    split_at(sorted_, 0, open);
    bool forked = false;
    while (!open.empty()) {
      const Branch branch = open.back();
      open.pop_back();
      forked = forked || branch.depth > 0;
      if (is_funnel(branch)) {
        split_at(branch.paths, next_fork(branch), open, branch.depth);
      } else {
        for (Entry* entry : branch.paths)
          name(entry->first, past_detour(entry->first, branch.depth), entry->second);
      }
    }
    return forked;
  }

 private:
  using Entry = std::pair<const CallPath, Naming>;

  /// Paths that agree up to `depth`, where they parted from others.
  struct Branch {
    std::span<Entry*> paths;
    size_t depth = 0;
  };

  /// Paths that ask for the same things are one purpose, and so are a few paths among very many.
  bool is_funnel(const Branch& branch) const {
    constexpr size_t kLeastPartOfAll = 16;
    if (branch.depth == 0) return branch.paths.size() > 1;
    const auto differs = [&](const Entry* entry) {
      return entry->second.specs != branch.paths.front()->second.specs;
    };
    return branch.paths.size() * kLeastPartOfAll >= sorted_.size() &&
           std::ranges::any_of(branch.paths, differs);
  }

  static size_t next_fork(const Branch& branch) {
    const CallPath& first = branch.paths.front()->first;
    return static_cast<size_t>(std::ranges::mismatch(first, branch.paths.back()->first).in1 -
                               first.begin());
  }

  /// A path that ends before `depth` keeps the depth of its `last_fork`.
  static void split_at(std::span<Entry*> paths, size_t depth, std::vector<Branch>& open,
                       size_t last_fork = 0) {
    if (!paths.empty() && paths.front()->first.size() == depth) {
      open.push_back({paths.first(1), last_fork});
      paths = paths.subspan(1);
    }
    while (!paths.empty()) {
      const auto end = std::ranges::partition_point(paths, [&](const Entry* entry) {
        return entry->first[depth] == paths.front()->first[depth];
      });
      open.push_back({{paths.begin(), end}, depth});
      paths = {end, paths.end()};
    }
  }

  bool calls_several(std::string_view frame) const { return callees_.at(frame).size() > 1; }

  /// An allocator may reach its innermost frames by a short and a long way. The fork between those
  /// tells nothing, so the path goes on to where the allocator's own callers differ, if they do.
  size_t past_detour(const CallPath& path, size_t depth) {
    if (depth == 0) return depth;
    // On the long way the next frame also calls the one before the fork. On the short way, this
    // frame also has a callee that does.
    const std::set<std::string_view>& ways = callers_[path[depth - 1]];
    const auto is_another_way = [&](std::string_view frame) {
      return frame != path[depth] && ways.contains(frame);
    };
    const bool is_long = depth + 1 < path.size() && is_another_way(path[depth + 1]);
    if (!is_long && std::ranges::none_of(callees_[path[depth]], is_another_way)) return depth;
    size_t fork = depth + (is_long ? 2 : 1);
    while (fork < path.size() && callers_[path[fork - 1]].size() == 1) ++fork;
    // A fork that is further out is among the program's own callers.
    constexpr size_t kMostAllocatorFrames = 5;
    return fork < path.size() && fork <= depth + kMostAllocatorFrames ? fork : depth;
  }

  /// Returns true if the frame's other callees all have fewer callers than this one.
  bool is_most_general(std::string_view callee, std::string_view frame) {
    return std::ranges::all_of(callees_[frame], [&](std::string_view other) {
      return other == callee || callers_[other].size() < callers_[callee].size();
    });
  }

  void name(const CallPath& path, size_t depth, Naming& naming) {
    const bool is_alone = depth == 0;
    if (is_alone) {
      // Nothing shares this way into Vulkan, so the tag is where the program turned towards it.
      while (depth + 1 < path.size() && !calls_several(path[depth + 1])) ++depth;
      if (depth + 1 == path.size()) depth = 0;
    }
    naming.tag = path[depth];
    naming.depth = depth;
    if (!is_alone && !is_most_general(path[depth - 1], path[depth]))
      naming.tag += fmt::format(" → {}", path[--naming.depth]);
  }

  std::vector<Entry*> sorted_;
  std::map<std::string_view, std::set<std::string_view>> callees_;
  std::map<std::string_view, std::set<std::string_view>> callers_;
};

}  // namespace

void tag_from_stacks(Trace& trace) {
  std::map<uint32_t, std::set<uint32_t>> specs_by_label;
  for (const TraceRequest& request : trace.requests) {
    if (request.stack != 0) specs_by_label[request.stack].insert(request.spec);
  }
  // The texts are copied, because new tags may move the table that holds them.
  std::map<uint32_t, std::string> texts;
  std::map<CallPath, Naming> by_function;
  std::map<CallPath, Naming> by_line;
  for (const auto& [label, specs] : specs_by_label) {
    const std::string& text = texts[label] = trace.labels[label];
    by_function[functions_of(text)].specs.insert(specs.begin(), specs.end());
    by_line[split(text, "\n")].specs = specs;
  }
  // Where one function makes everything, only the lines in it tell requests apart.
  const bool use_lines = !Namer(by_function).name_all() && Namer(by_line).name_all();

  if (!use_lines && by_function.size() == 1 && !by_function.begin()->first.empty()) {
    auto& [functions, naming] = *by_function.begin();
    naming.depth = first_frame_elsewhere(by_line.rbegin()->first);
    naming.tag = functions[naming.depth];
  }

  // The first of the pair is the tag that older recordings gave an unnamed request.
  std::map<uint32_t, std::pair<std::string_view, std::string_view>> tags;
  for (const auto& [label, text] : texts) {
    const CallPath functions = functions_of(text);
    if (functions.empty()) continue;
    const Naming& naming = use_lines ? by_line[split(text, "\n")] : by_function[functions];
    if (naming.depth > 0) trace.common_frames[label] = static_cast<uint32_t>(naming.depth);
    tags[label] = {functions.front(), naming.tag};
  }
  if (tags.empty() || !trace.meta.try_emplace(kTaggedKey, "true").second) return;
  for (uint32_t number = 0; number < trace.requests.size(); ++number) {
    TraceRequest& request = trace.requests[number];
    const auto found = tags.find(request.stack);
    if (found != tags.end() &&
        (request.tag == 0 || trace.labels[request.tag] == found->second.first))
      request.tag = trace.labels.intern(found->second.second);
  }
}

}  // namespace vkpool
