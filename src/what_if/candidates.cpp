#include "what_if/candidates.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "core/vulkan_flags.h"
#include "trace/intent.h"
#include "what_if/family.h"
#include "what_if/idleness.h"
#include "what_if/selector.h"

namespace vkpool {
namespace {

/// Only the host can fill such a buffer, and the device can only copy from it.
bool is_staging_request(const RequestSpec& spec) {
  return spec.image == kNone && is_staging(spec.usage) && (spec.usage & kTransferDstUsage) == 0 &&
         (spec.memory & memory_flag::kHostVisible) != 0;
}

class CandidateFinder {
 public:
  CandidateFinder(const TraceIndex& index, const Usage& usage, const TraceProfile& profile)
      : index_(index),
        trace_(index.trace()),
        usage_(usage),
        profile_(profile),
        peak_(profile.peak.value()),
        trusts_uses_(!usage.empty() && std::ranges::count(trace_.caveats, caveat_kind::kUnseenUses,
                                                          &Caveat::kind) == 0),
        idleness_(index, usage, profile) {}

  std::vector<Suggestion> find() && {
    add_growing();
    add_old_and_new();
    if (trusts_uses_) {
      add_held_after_use();
      add_made_early();
    }
    add_staging_without_uses();
    for (Suggestion& targets : find_equal_targets(index_, usage_, peak_)) {
      targets.is_supported = targets.is_supported && trusts_uses_;
      found_.push_back(std::move(targets));
    }
    return std::move(found_);
  }

 private:
  template <typename Test>
  std::vector<Family> families_at_peak(size_t most, Test test) const {
    std::vector<uint32_t> requests;
    std::ranges::copy_if(peak_.requests, std::back_inserter(requests), test);
    return largest_families(index_, requests, most);
  }

  Suggestion& add(Waste waste, ChangeKind kind, const Family& family) {
    return found_.emplace_back(Suggestion{waste, family, parse_change(kind, family.selector())});
  }

  void add_held_after_use() {
    constexpr size_t kMostFamilies = 6;
    const auto is_idle = [&](uint32_t request) {
      return idleness_.is_spent(request) && idleness_.is_done_with(request) &&
             idleness_.could_be_freed(request);
    };
    for (const Family& family : families_at_peak(kMostFamilies, is_idle)) {
      std::vector<uint32_t> spent = match_requests(index_, family.selector()).requests;
      std::erase_if(spent, [&](uint32_t request) {
        return !idleness_.is_spent(request) || index_.ended(request) <= peak_.event;
      });
      const auto all = [&](auto test) { return std::ranges::all_of(spent, test); };
      if (spent.empty() || !all([&](uint32_t request) { return idleness_.is_done_with(request); }))
        continue;
      const bool is_staging =
          all([&](uint32_t request) { return is_staging_request(trace_.spec_of(request)); });
      Suggestion& suggestion = add(is_staging ? Waste::kept_staging : Waste::held_after_use,
                                   ChangeKind::free_at_last_use, family);
      suggestion.has_survivors =
          !all([&](uint32_t request) { return !idleness_.lasts_to_the_end(request); });
      const std::string_view frame = idleness_.frame_of_last_use(spent.front());
      if (all([&](uint32_t request) { return idleness_.frame_of_last_use(request) == frame; }))
        suggestion.line_of_last_use = place_of_frame(frame);
    }
  }

  void add_made_early() {
    constexpr size_t kMostFamilies = 3;
    const auto is_early = [&](uint32_t request) { return idleness_.could_be_made_later(request); };
    for (const Family& family : families_at_peak(kMostFamilies, is_early))
      add(Waste::made_early, ChangeKind::make_at_first_use, family);
  }

  void add_old_and_new() {
    constexpr size_t kMostFamilies = 2;
    const uint32_t phase = index_.phase_at(peak_.event);
    absl::flat_hash_set<uint32_t> shapes_on_the_way_out;
    for (const uint32_t request : peak_.requests) {
      if (!index_.survives(request) && index_.phase_at(index_.born(request)) < phase &&
          index_.phase_at(index_.ended(request)) == phase)
        shapes_on_the_way_out.insert(index_.shape(request));
    }
    const auto is_new_copy = [&](uint32_t request) {
      // A model's results are not state, and its code cannot be told where to write them.
      return shapes_on_the_way_out.contains(index_.shape(request)) &&
             !is_result_of_model(trace_, request) &&
             index_.phase_at(index_.born(request)) == phase &&
             (index_.survives(request) || index_.phase_at(index_.ended(request)) > phase);
    };
    for (const Family& family : families_at_peak(kMostFamilies, is_new_copy))
      add(Waste::old_and_new, ChangeKind::in_place, family).is_supported = trusts_uses_;
  }

  void add_growing() {
    constexpr size_t kMostTags = 3;
    for (size_t rank = 0; rank < std::min(profile_.growing.size(), kMostTags); ++rank) {
      const std::string tag = index_.tag_name(profile_.growing[rank].tag);
      // Any tensor grows with the length of its input. Only uses show that one fills the next.
      add(Waste::growing_cache, ChangeKind::preallocate, {.tag = literal_pattern(tag)})
          .is_supported =
          trace_.runtime() != Runtime::pytorch || !usage_.empty() || tag == kConcatenationTag;
    }
  }

  void add_staging_without_uses() {
    constexpr uint32_t kLeastPhasesKept = 4;
    const uint32_t phase = index_.phase_at(peak_.event);
    const auto is_kept = [&](uint32_t request) {
      return is_staging_request(trace_.spec_of(request)) && !usage_.is_used(request) &&
             index_.phase_at(index_.born(request)) + kLeastPhasesKept <= phase;
    };
    for (const Family& family : families_at_peak(1, is_kept)) {
      // A family that also has short-lived members would be dropped with them.
      const Selection selection = match_requests(index_, family.selector());
      if (std::ranges::all_of(selection.requests, [&](uint32_t request) {
            return is_kept(request) || index_.born(request) > peak_.event ||
                   index_.ended(request) <= peak_.event;
          }))
        add(Waste::kept_staging, ChangeKind::drop, family).is_supported = false;
    }
  }

  const TraceIndex& index_;
  const Trace& trace_;
  const Usage& usage_;
  const TraceProfile& profile_;
  const Moment& peak_;
  bool trusts_uses_;
  Idleness idleness_;
  std::vector<Suggestion> found_;
};

}  // namespace

std::vector<Suggestion> find_candidates(const TraceIndex& index, const Usage& usage,
                                        const TraceProfile& profile) {
  return CandidateFinder(index, usage, profile).find();
}

}  // namespace vkpool
