#include "what_if/candidates.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "core/vulkan_flags.h"
#include "trace/intent.h"
#include "what_if/family.h"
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
                                                          &Caveat::kind) == 0) {
    for (const Survivor& survivor : profile.survivors.requests) {
      if (survivor.fate == Fate::in_flight || survivor.fate == Fate::leak)
        passing_.insert(survivor.request);
    }
  }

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

  /// The last request that was made by the time of this event.
  uint32_t newest_at(uint32_t event) const { return index_.requests_by(event) - 1; }

  /// What is idle only while one line of the program runs is held by a library, not by the user.
  bool has_moved_on_since(uint32_t event) const {
    constexpr uint32_t kLongestStatement = 256;
    const uint32_t stack = trace_.requests[newest_at(peak_.event)].stack;
    return stack == 0 || stack != trace_.requests[newest_at(event)].stack ||
           peak_.event - event > kLongestStatement;
  }

  bool is_spent_at_peak(uint32_t request) const {
    return usage_.is_used(request) && usage_.last(request)->last_event < peak_.event;
  }

  /// The end of a trace is no last use. It counts as one only for a request that is replaced in
  /// each repetition, or that has been idle for two whole repetitions.
  bool shows_last_use(uint32_t request) const {
    if (is_resident(trace_, request)) return false;
    if (!index_.survives(request) || passing_.contains(request)) return true;
    const std::vector<Repetitions::One>& all = profile_.leaks.repetitions.all;
    return all.size() >= kLeastRepetitions &&
           usage_.last(request)->last_event < all[all.size() - 2].first_event;
  }

  void add_held_after_use() {
    constexpr size_t kMostFamilies = 6;
    const auto is_idle = [&](uint32_t request) {
      return is_spent_at_peak(request) && shows_last_use(request) &&
             has_moved_on_since(usage_.last(request)->last_event);
    };
    for (const Family& family : families_at_peak(kMostFamilies, is_idle)) {
      std::vector<uint32_t> spent = match_requests(index_, family.selector()).requests;
      std::erase_if(spent, [&](uint32_t request) {
        return !is_spent_at_peak(request) || index_.ended(request) <= peak_.event;
      });
      if (!std::ranges::all_of(spent, [&](uint32_t request) { return shows_last_use(request); }))
        continue;
      const bool is_staging = std::ranges::all_of(
          spent, [&](uint32_t request) { return is_staging_request(trace_.spec_of(request)); });
      add(is_staging ? Waste::kept_staging : Waste::held_after_use, ChangeKind::free_at_last_use,
          family)
          .has_survivors = std::ranges::any_of(spent, [&](uint32_t request) {
        return index_.survives(request) &&
               (!passing_.contains(request) || profile_.leaks.leaked.holds(request));
      });
    }
  }

  void add_made_early() {
    constexpr size_t kMostFamilies = 3;
    const std::vector<Repetitions::One>& all = profile_.leaks.repetitions.all;
    const auto is_early = [&](uint32_t request) {
      const Operation* first = usage_.first(request);
      if (first == nullptr || first->first_event <= peak_.event || is_resident(trace_, request) ||
          !has_moved_on_since(index_.born(request)))
        return false;
      // What is never returned would be live in the next repetition, if the trace showed one.
      return !index_.survives(request) ||
             (all.size() >= kLeastRepetitions && first->first_event < all.back().first_event);
    };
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
      return shapes_on_the_way_out.contains(index_.shape(request)) &&
             index_.phase_at(index_.born(request)) == phase &&
             (index_.survives(request) || index_.phase_at(index_.ended(request)) > phase);
    };
    for (const Family& family : families_at_peak(kMostFamilies, is_new_copy))
      add(Waste::old_and_new, ChangeKind::in_place, family).is_supported = trusts_uses_;
  }

  void add_growing() {
    constexpr size_t kMostTags = 3;
    for (const Growth& growth : profile_.growing | std::views::take(kMostTags)) {
      add(Waste::growing_cache, ChangeKind::preallocate,
          {.tag = literal_pattern(index_.tag_name(growth.tag))});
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
  /// The survivors that are live only because the trace ends, or that leak.
  absl::flat_hash_set<uint32_t> passing_;
  std::vector<Suggestion> found_;
};

}  // namespace

std::vector<Suggestion> find_candidates(const TraceIndex& index, const Usage& usage,
                                        const TraceProfile& profile) {
  return CandidateFinder(index, usage, profile).find();
}

}  // namespace vkpool
