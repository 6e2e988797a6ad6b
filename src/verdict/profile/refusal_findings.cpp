#include "core/text.h"
#include "core/units.h"
#include "policy/registry.h"
#include "verdict/profile/finding_writer.h"
#include "verdict/torch_advice.h"

namespace vkpool {
namespace {

class RefusalJudge : FindingWriter {
 public:
  RefusalJudge(const ProfileReport& report, const RefusedRequest& refused, const Survival& survival)
      : FindingWriter(report), refused_(refused), survival_(survival) {}

  std::vector<Finding> judge() && {
    describe_request();
    if (refused_.held) describe_held(*refused_.held);
    describe_survivors();
    return take_findings();
  }

 private:
  void describe_request() {
    constexpr size_t kMostFrames = 4;
    constexpr size_t kMostFrameColumns = 60;
    std::vector<std::string> frames;
    for (const std::string_view frame : split(refused_.stack, "\n")) {
      if (frames.size() <= kMostFrames)
        frames.push_back(
            frames.size() == kMostFrames ? "…" : shorten(printable(frame), kMostFrameColumns));
    }
    const uint64_t count = index().trace().refusal_count();
    const bool tag_is_in_stack =
        refused_.stack.starts_with(refused_.tag.substr(0, refused_.tag.find(' ')));
    add("failed_request", Severity::bad, "Out of memory: the program was refused {}{}{}.{}{}",
        format_size(refused_.size), tag_is_in_stack ? "" : " for " + quote(refused_.tag),
        frames.empty() ? "" : ", at " + join(frames, " ← "),
        count > 1 ? fmt::format(" That is the last of {} refusals.", format_count(count)) : "",
        survival_.later_requests > 0
            ? fmt::format(" It went on, and made {} more.",
                          format_counted(survival_.later_requests, "request"))
            : "");
  }

  bool had_hole() const { return refused_.held && refused_.held->largest_hole >= refused_.size; }

  void describe_held(const HeldMemory& held) {
    std::string text = "Its allocator held nothing yet.";
    if (held.reserved_bytes > 0) {
      text = fmt::format(
          "{} held {}, with {} free, and the largest hole was {}.",
          held.assumed ? "If its pool kept what it had handed out, it" : "Its allocator",
          format_size(held.reserved_bytes), format_size(held.free_bytes),
          format_size(held.largest_hole));
    }
    if (had_hole()) {
      text += held.assumed ? " That would have done, so the pool had given it back, or it was "
                             "another stream's."
                           : " That would have done, so it was another stream's or pool's, or a "
                             "setting kept it whole.";
    }
    if (held.pin) {
      text += fmt::format(" A block of {} is pinned by {}.", format_size(held.pinned_block_bytes),
                          describe_pin(static_cast<uint32_t>(*held.pin)));
    }
    if (refused_.device_free_bytes) {
      text += fmt::format(" The device had {} more{}.", format_size(*refused_.device_free_bytes),
                          survival_.device_had_room ? ", so something else set the limit, such as "
                                                      "set_per_process_memory_fraction()"
                                                    : "");
    }
    add("held_at_refusal", Severity::info, "{}", text);
  }

  std::string describe_limit() const {
    const std::string size = format_size(survival_.limit_bytes);
    if (survival_.limit == Survival::Limit::budget) return "the budget of " + size;
    return fmt::format("the {} that the program had{}", size,
                       survival_.limit == Survival::Limit::upper_bound ? " at most" : "");
  }

  void describe_survivors() {
    const char* const kind = "survivors_of_refusal";
    if (survival_.limit == Survival::Limit::unknown) {
      return add(kind, Severity::info,
                 "The trace does not say how much memory there was. Give that with --budget to see "
                 "which policy would have survived.");
    }
    if (survival_.is_hopeless(refused_.size)) {
      const std::string reason =
          survival_.limit == Survival::Limit::upper_bound
              ? "no memory was going to waste"
              : fmt::format("{} were live, and the request on top is more than {}",
                            format_size(survival_.live_bytes), describe_limit());
      return add(kind, Severity::warning,
                 "No policy or setting would have survived: {}. The program must ask for less, or "
                 "be allowed more.",
                 reason);
    }
    if (survival_.model_is_refused == false) {
      const auto& torch = index().trace().torch;
      const bool is_set =
          torch && torch->conf.find("expandable_segments:True") != std::string::npos;
      return add(kind, Severity::warning,
                 "The bytes would fit {}, but vkpool cannot say what would have helped: its model "
                 "of PyTorch's allocator is not refused here. {}",
                 describe_limit(),
                 is_set ? "You already set expandable_segments:True, so check that PyTorch does "
                          "not warn that your platform lacks it."
                        : "expandable_segments:True in PYTORCH_ALLOC_CONF is the usual cure.");
    }
    if (survival_.setting) {
      const auto conf_of = [&](const std::string& policy) {
        const auto& torch = index().trace().torch;
        return environment_for(policy, torch ? torch->conf : "").value().value.value_or("");
      };
      add(kind, Severity::good, "PyTorch's allocator would have survived with {}{}.{}",
          describe_conf(conf_of(*survival_.setting)),
          survival_.limit == Survival::Limit::upper_bound
              ? ", if the limit allows; give that with --budget"
              : "",
          survival_.other_setting
              ? fmt::format(" Where that is not supported, PYTORCH_CUDA_ALLOC_CONF={} also does.",
                            shell_word(printable(conf_of(*survival_.other_setting))))
              : "");
    } else if (survival_.model_is_refused) {
      add(kind, Severity::warning,
          "No setting of PyTorch's allocator helps, because it is refused with each that was "
          "tried, expandable_segments among them.");
    }
    if (!survival_.attempts.empty()) name_survivors(kind);
  }

  void name_survivors(const char* kind) {
    std::vector<std::string> names;
    for (const Survival::Attempt& attempt : survival_.attempts) {
      if (attempt.survives)
        names.push_back(attempt.policy + (attempt.uses_sparse ? " (with sparse binding)" : ""));
    }
    if (names.empty()) {
      return add(kind, Severity::warning,
                 "The bytes would fit {}, but none of the {} policies finds room for them.",
                 describe_limit(), survival_.attempts.size());
    }
    if (survival_.limit == Survival::Limit::upper_bound) {
      const Survival::Attempt& first = survival_.attempts.front();
      return add(kind, Severity::info,
                 "With the request, {} needs {}, where yours needed {}. The trace does not say how "
                 "much memory there was; give that with --budget to see which policies survive.",
                 first.policy, format_size(first.footprint_bytes),
                 format_size(survival_.limit_bytes + 1));
    }
    add(kind, Severity::info, "Within {}, {} would have survived.", describe_limit(),
        list_names(names, names.size()));
  }

  const RefusedRequest& refused_;
  const Survival& survival_;
};

}  // namespace

std::vector<Finding> refusal_findings(const ProfileReport& report) {
  const auto& refused = report.index.trace().refused;
  if (!refused || !report.survival) return {};
  return RefusalJudge(report, *refused, *report.survival).judge();
}

}  // namespace vkpool
