// vkpool's own policy. docs/adaptive.md explains each rule, and where it loses.

#include <array>
#include <cassert>

#include "core/error.h"
#include "policy/conventions.h"
#include "policy/ranges/by_class.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"
#include "policy/trim.h"

namespace vkpool {
namespace {

constexpr uint32_t kSmall = 0;
constexpr uint32_t kLarge = 1;

/// A ratio of whole numbers. It divides first, so it cannot overflow.
struct Factor {
  uint64_t numerator;
  uint64_t denominator;

  constexpr uint64_t of(uint64_t bytes) const { return bytes / denominator * numerator; }
};

// These values were found by a search over the bundled traces, not derived from theory.

/// A request is small below the larger of these shares of the peak and of `min_block`.
constexpr Factor kSmallShareOfPeak{1, 100};
constexpr Factor kSmallShareOfMinBlock{1, 6};
/// A block for small or for large requests has this share of what `growth` gives.
constexpr Factor kSmallBlockGrowth{3, 3};
constexpr Factor kLargeBlockGrowth{2, 3};

/// A long-lived request avoids a block that is above this share of the peak,
constexpr Factor kLargeBlockShareOfPeak{1, 14};
/// that would still be filled to less than this,
constexpr Factor kMostlyEmpty{3, 8};
/// and for which a new block of less than this share of its size would do instead.
constexpr Factor kCheapReplacement{4, 9};
/// It stops avoiding blocks once this share of all released bytes is above the peak.
constexpr Factor kChurnLimit{3, 5};

/// Blocks are released to make room until they add up to this many times the peak.
constexpr uint64_t kReleaseAllowance = 2;
/// A growing request's block is larger by this share of all released bytes,
constexpr Factor kGrowthPerReleasedByte{1, 10};
/// or by this share of the request for each percent of the allowance that is spent.
constexpr Factor kHeadroomPerSpentPercent{1, 144};

/// Holes by size class: for small and for large requests, each in blocks in use and in empty ones.
class ByGroup {
 public:
  template <typename Blocks>
  void insert(Ranges& ranges, RangeId id, const Blocks& blocks) {
    list_of(ranges[id], blocks).insert(ranges, id, blocks);
  }
  template <typename Blocks>
  void erase(Ranges& ranges, RangeId id, const Blocks& blocks) {
    list_of(ranges[id], blocks).erase(ranges, id, blocks);
  }

  const ByClass& holes(uint32_t group) const { return lists_[group]; }
  const ByClass& empty_blocks(uint32_t group) const { return lists_[group + 2]; }

 private:
  template <typename Blocks>
  ByClass& list_of(const Range& range, const Blocks& blocks) {
    return lists_[blocks[range.block].group + (range.is_whole_block() ? 2 : 0)];
  }

  std::array<ByClass, 4> lists_;
};

/// Learns the program's loop from the order of its requests and returns. A site stands for one
/// place in that loop: the number of live requests, with the order of the last few requests and
/// returns. Unlike a size, that stays the same when a batch or a sequence grows.
class LifetimePredictor {
 public:
  /// What a request's site predicts about the request.
  struct Prediction {
    /// True if the request will outlive the next few requests, or if nothing is known of its site.
    bool long_lived = false;
    /// True if the request is the largest yet at its site, by a little or for the fourth time in a
    /// row, like a cache that grows with each token.
    bool growing = false;
    /// True if live bytes are near their record at this point of the loop, so a new peak may
    /// follow.
    bool near_record = false;
    /// Pass this to `end` when the request is returned.
    uint32_t ticket = 0;
  };

  Prediction begin(uint64_t size) {
    ++requests_;
    live_bytes_ += size;
    history_ = history_ << 1 | 1;
    const auto number = static_cast<uint32_t>(
        ((++live_count_ << kHistoryBits | history_ % (1U << kHistoryBits)) * kGoldenRatio) >>
        (64 - kSiteBits));
    Site& site = sites_[number];
    site.least_live = std::min(site.least_live, live_bytes_);
    site.most_live = std::max(site.most_live, live_bytes_);
    if (site.most_live - live_bytes_ <= kNearRecord.of(site.most_live - site.least_live))
      record_until_ = requests_ + kRecordSpan;
    const uint64_t largest = std::exchange(site.largest, std::max(site.largest, size));
    if (size != largest && largest != 0) site.records = size > largest ? site.records + 1 : 0;
    return {
        !std::exchange(site.short_lived, false),
        size > largest && (size - largest < kSmallStep.of(largest) || site.records >= kRisesInARow),
        requests_ <= record_until_, static_cast<uint32_t>(requests_ << kSiteBits | number)};
  }

  void end(uint32_t ticket, uint64_t size) {
    assert(live_count_ > 0 && live_bytes_ >= size);
    --live_count_;
    live_bytes_ -= size;
    history_ <<= 1;
    // The ticket's clock wraps; a very old request that seems young is only a wrong hint.
    const uint32_t now = static_cast<uint32_t>(requests_ + 1) << kSiteBits;
    sites_[ticket % sites_.size()].short_lived = (now - ticket) >> kSiteBits < kShortLife;
  }

  uint64_t requests() const { return requests_; }

 private:
  static constexpr int kSiteBits = 13;
  static constexpr int kHistoryBits = 7;
  /// Live bytes are near a site's record within this share of the range that it has seen.
  static constexpr Factor kNearRecord{1, 16};
  /// A size is growing if it rises by less than this, or this many times in a row.
  static constexpr Factor kSmallStep{1, 64};
  static constexpr uint32_t kRisesInARow = 4;
  // These two are measured in requests.
  static constexpr uint64_t kRecordSpan = 4;
  static constexpr uint32_t kShortLife = 16;

  struct Site {
    uint64_t least_live = UINT64_MAX;
    uint64_t most_live = 0;
    uint64_t largest = 0;
    uint32_t records = 0;
    bool short_lived = false;
  };

  std::array<Site, size_t{1} << kSiteBits> sites_;
  uint64_t requests_ = 0;
  uint64_t live_count_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t record_until_ = 0;
  uint32_t history_ = 0;
};

class Adaptive final : public Policy {
 public:
  Adaptive(Backing& backing, const Options& options)
      : backing_(backing),
        holes_(backing),
        min_block_(options.size("min_block")),
        growth_(*options.optional_ratio("growth")),
        headroom_(*options.optional_ratio("headroom")),
        misses_(*options.optional_ratio("misses")) {}

  std::optional<Placement> allocate(const Request& request) override {
    const uint64_t size = align_up(request.size, ByClass::kGrain);
    if (request.separate || size > backing_.limits().max_allocation_size) [[unlikely]]
      return place_in_dedicated_block(request);
    const Want want{size, request.alignment, size < small_below_ ? kSmall : kLarge,
                    predictor_.begin(size)};
    RangeId hole = find(want, want.prediction.long_lived && want.prediction.near_record);
    if (hole == kNone) [[unlikely]] {
      hole = make_room(want);
      if (hole == kNone) {
        predictor_.end(want.prediction.ticket, size);
        return std::nullopt;
      }
    }
    const RangeId id = holes_.take(hole, size, holes_[hole].padding_for(want.alignment));
    used_[holes_[id].block] += size;
    return Placement{holes_[id].block, holes_[id].offset,
                     uint64_t{id} << 32 | want.prediction.ticket};
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) {
      reserved_ -= used_[placement.block];
      return;
    }
    const auto id = static_cast<RangeId>(placement.token >> 32);
    predictor_.end(static_cast<uint32_t>(placement.token), holes_[id].size);
    assert(used_[placement.block] >= holes_[id].size);
    used_[placement.block] -= holes_[id].size;
    holes_.give_back(id);
  }

  void clear() override {
    for (RangeId hole = smallest_empty(); hole != kNone; hole = smallest_empty()) release(hole);
  }

 private:
  /// Holes of a request's own class that are tried, before one of a larger class is taken.
  static constexpr int kTries = 4;
  /// Misses allowed before there are requests to earn them.
  static constexpr uint64_t kFirstMisses = 16;

  struct Want {
    uint64_t size;
    uint64_t alignment;
    uint32_t group;
    LifetimePredictor::Prediction prediction;
  };

  /// Tries the request's own group before the other, and in each a block in use before an empty
  /// one.
  RangeId find(const Want& want, bool avoid_pinning) const {
    const auto fit = [&](const ByClass& list, uint64_t alignment) {
      const RangeId hole = list.find<kTries>(holes_.ranges(), want.size, alignment);
      return hole != kNone && avoid_pinning && would_pin(want, holes_[hole].block) ? kNone : hole;
    };
    for (const uint32_t group : {want.group, kSmall + kLarge - want.group}) {
      RangeId hole = fit(holes_.index().holes(group), want.alignment);
      if (hole == kNone) hole = fit(holes_.index().empty_blocks(group), ByClass::kGrain);
      if (hole != kNone) return hole;
    }
    return kNone;
  }

  /// Returns true if the request would keep a large, mostly empty block from being released, and
  /// the policy can afford a miss instead.
  bool would_pin(const Want& want, BlockId block) const {
    const uint64_t size = holes_.block(block).size;
    return size > kLargeBlockShareOfPeak.of(peak_) &&
           (used_[block] == 0 || used_[block] + want.size < kMostlyEmpty.of(size)) &&
           kCheapReplacement.of(size) > block_size_for_growth(want) && !churned() &&
           blocks_made_ < kFirstMisses + misses_.of(predictor_.requests());
  }

  bool churned() const { return kChurnLimit.of(released_) > peak_; }

  uint64_t block_size_for_growth(const Want& want) const {
    const uint64_t usual = std::max(
        min_block_,
        (want.group == kSmall ? kSmallBlockGrowth : kLargeBlockGrowth).of(growth_.of(peak_)));
    // More requests of this size tend to follow, so a whole multiple of it leaves no unused tail.
    uint64_t size = (usual + want.size / 2) / want.size * want.size;
    if (want.prediction.growing) {
      // Only geometric growth lasts, so the steps widen as the allowance for releases runs down.
      const uint64_t spent_percent = released_ / (peak_ / (100 / kReleaseAllowance) + 1);
      size = std::max(usual + kGrowthPerReleasedByte.of(released_),
                      want.size + headroom_.of(want.size) +
                          kHeadroomPerSpentPercent.of(want.size) * spent_percent);
    }
    return block_size_for(backing_, size, want.size);
  }

  /// Stopping at twice the peak keeps all that is ever allocated within three times the peak.
  void release_to_make_room(uint64_t size) {
    for (RangeId hole = smallest_empty();
         hole != kNone && reserved_ + size > peak_ &&
         (released_ + holes_[hole].size) / kReleaseAllowance <= peak_;
         hole = smallest_empty()) {
      released_ += holes_[hole].size;
      release(hole);
    }
  }

  RangeId make_room(const Want& want) {
    const uint64_t size = block_size_for_growth(want);
    release_to_make_room(size);
    RangeId hole = grow(size, want.group);
    if (hole == kNone) hole = find(want, /*avoid_pinning=*/false);
    if (hole != kNone) return hole;
    clear();
    backing_.clear_other_pools();
    for (uint64_t less = size;; less = align_up(less / 2, ByClass::kGrain)) {
      hole = grow(std::max(less, want.size), want.group);
      if (hole != kNone || less <= want.size) return hole;
    }
  }

  std::optional<Placement> place_in_dedicated_block(const Request& request) {
    release_to_make_room(request.size);
    const auto placement = retry_after_trim(backing_, *this, /*trim=*/true,
                                            [&] { return place_in_own_block(backing_, request); });
    if (!placement) return std::nullopt;
    grow_to(used_, placement->block) = request.size;
    count_reserved(request.size);
    return placement;
  }

  RangeId grow(uint64_t size, uint32_t group) {
    const RangeId hole = holes_.grow(size, group);
    if (hole == kNone) return kNone;
    grow_to(used_, holes_[hole].block) = 0;
    ++blocks_made_;
    count_reserved(size);
    return hole;
  }

  void count_reserved(uint64_t size) {
    reserved_ += size;
    peak_ = std::max(peak_, reserved_);
    small_below_ = std::max(kSmallShareOfPeak.of(peak_), kSmallShareOfMinBlock.of(min_block_));
  }

  void release(RangeId hole) {
    assert(holes_[hole].is_whole_block() && used_[holes_[hole].block] == 0);
    reserved_ -= holes_[hole].size;
    holes_.release(hole);
  }

  RangeId smallest_empty() const {
    const RangeId small = holes_.index().empty_blocks(kSmall).first_from(0);
    const RangeId large = holes_.index().empty_blocks(kLarge).first_from(0);
    if (small == kNone || large == kNone) return std::min(small, large);
    return holes_[small].size <= holes_[large].size ? small : large;
  }

  Backing& backing_;
  Holes<ByGroup> holes_;
  uint64_t min_block_;
  Ratio growth_;
  Ratio headroom_;
  Ratio misses_;
  /// Holds the bytes in use in each block.
  std::vector<uint64_t> used_;
  uint64_t small_below_ = kSmallShareOfMinBlock.of(min_block_);
  uint64_t reserved_ = 0;
  uint64_t peak_ = 0;
  /// Counts only bytes released to make room, because a `clear` is the program's choice.
  uint64_t released_ = 0;
  uint64_t blocks_made_ = 0;
  LifetimePredictor predictor_;
};

PolicyFactory configure_adaptive(const Options& options) {
  for (const char* name : {"growth", "headroom", "misses"}) {
    if (options.optional_ratio(name)->billionths > Ratio::kOne)
      fail("option {} must be at most 100%", name);
  }
  return factory_of<Adaptive>(options);
}

}  // namespace

PolicyInfo adaptive_policy() {
  return {
      .name = "adaptive",
      .summary = "vkpool's own: blocks sized to the workload, and traded in before the peak rises.",
      .options = {{"min_block", OptionType::size, "2.5MB", "about the least size of a block", 64,
                   "512KB..8MB"},
                  {"growth", OptionType::ratio, "3%",
                   "a new block's least share of the peak so far", 0, "1%..8%"},
                  {"headroom", OptionType::ratio, "6%",
                   "the least spare room for a size that keeps growing", 0, "3%|6%|12%"},
                  {"misses", OptionType::ratio, "1.6%",
                   "the share of requests that may miss to keep large blocks free", 0,
                   "0%|1.6%|5%"}},
      .configure = configure_adaptive,
  };
}

}  // namespace vkpool
