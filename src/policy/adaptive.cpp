// vkpool's own policy. docs/adaptive.md explains each rule, and where it loses.

#include <absl/container/btree_map.h>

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
/// Shares below are in thousandths. A growing size's headroom widens by this much of the share of
/// the allowance that is spent, and twice as fast as that share once it is nearly all.
constexpr uint64_t kWhole = 1000;
constexpr uint64_t kHeadroomWhenSpent = 450;
constexpr uint64_t kNearlySpent = 900;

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
    return {!std::exchange(site.short_lived, false), requests_ <= record_until_,
            static_cast<uint32_t>(requests_ << kSiteBits | number)};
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
  // These two are measured in requests.
  static constexpr uint64_t kRecordSpan = 4;
  static constexpr uint32_t kShortLife = 16;

  struct Site {
    uint64_t least_live = UINT64_MAX;
    uint64_t most_live = 0;
    bool short_lived = false;
  };

  std::array<Site, size_t{1} << kSiteBits> sites_;
  uint64_t requests_ = 0;
  uint64_t live_count_ = 0;
  uint64_t live_bytes_ = 0;
  uint64_t record_until_ = 0;
  uint32_t history_ = 0;
};

/// Tells from the misses alone when sizes keep growing, like a cache that grows with each token.
class GrowthDetector {
 public:
  bool sees_growth() const { return misses_left_ > 0; }

  void count_small_miss() { misses_left_ -= sees_growth() ? 1 : 0; }

  /// Returns true if this miss continues a chain of ever larger ones. `affordable` is the number of
  /// such blocks that may still be released, so with few left a shorter chain is enough.
  bool count_miss(uint64_t size, uint64_t affordable) {
    count_small_miss();
    auto chain = rises_by_size_.upper_bound(size);
    // Sizes that only vary miss below a chain as often as above it.
    if (chain != rises_by_size_.end() && chain->first - size < kLargestRise.of(size))
      chain->second -= chain->second > 0 ? 1 : 0;
    uint64_t rises = 0;
    if (chain != rises_by_size_.begin()) {
      const auto [last_size, last_rises] = *--chain;
      if (size - last_size < kLargestRise.of(last_size)) {
        rises = last_rises + weight_of_rise(last_size, size);
        rises_by_size_.erase(chain);
      }
    }
    rises_by_size_.emplace(size, rises);
    if (rises < std::clamp(affordable, kShortestChain, kLongestChain)) return false;
    misses_left_ = kMissesInForce;
    return true;
  }

 private:
  /// A very small step is unlikely to be chance, so it counts twice.
  static uint64_t weight_of_rise(uint64_t from, uint64_t to) {
    if (to == from) return 0;
    return to - from < kSmallRise.of(from) ? 2 : 1;
  }

  static constexpr Factor kSmallRise{1, 64};
  static constexpr Factor kLargestRise{1, 2};
  static constexpr uint64_t kShortestChain = 2;
  static constexpr uint64_t kLongestChain = 6;
  /// Growth is taken to have ended after this many misses that are in no such chain.
  static constexpr uint32_t kMissesInForce = 8;

  /// The last size of each chain, and how often it has risen.
  absl::btree_map<uint64_t, uint64_t> rises_by_size_;
  uint32_t misses_left_ = 0;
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
    RangeId hole = detector_.sees_growth()
                       ? find_while_growing(want)
                       : find(want, want.prediction.long_lived && want.prediction.near_record);
    if (hole == kNone) [[unlikely]] {
      hole = make_room(want);
      if (hole == kNone) {
        predictor_.end(want.prediction.ticket, size);
        return std::nullopt;
      }
    }
    const RangeId id = holes_.take(hole, size, bytes_to_skip(holes_[hole], want));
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

  /// Tries a block in use before an empty one.
  RangeId find_in(uint32_t group, const Want& want, bool avoid_pinning) const {
    const auto fit = [&](const ByClass& list, uint64_t alignment) {
      const RangeId hole = list.find<kTries>(holes_.ranges(), want.size, alignment);
      return hole != kNone && avoid_pinning && would_pin(want, holes_[hole].block) ? kNone : hole;
    };
    const RangeId hole = fit(holes_.index().holes(group), want.alignment);
    return hole != kNone ? hole : fit(holes_.index().empty_blocks(group), ByClass::kGrain);
  }

  RangeId find(const Want& want, bool avoid_pinning) const {
    const RangeId hole = find_in(want.group, want, avoid_pinning);
    return hole != kNone ? hole : find_in(kSmall + kLarge - want.group, want, avoid_pinning);
  }

  /// Every large block will be outgrown, and one small request in it would prevent its release.
  RangeId find_while_growing(const Want& want) const {
    return want.group == kSmall ? find_in(kSmall, want, /*avoid_pinning=*/false)
                                : find(want, /*avoid_pinning=*/false);
  }

  /// While sizes grow, a block's second request goes to the far end, so that the first can grow.
  uint64_t bytes_to_skip(const Range& hole, const Want& want) const {
    if (!detector_.sees_growth() || hole.above != kNone || hole.below == kNone) [[likely]]
      return hole.padding_for(want.alignment);
    return ((hole.offset + hole.size - want.size) & ~(want.alignment - 1)) - hole.offset;
  }

  /// Returns true if the request would keep a large, mostly empty block from being released, and
  /// the policy can afford a miss instead.
  bool would_pin(const Want& want, BlockId block) const {
    const uint64_t size = holes_.block(block).size;
    return size > kLargeBlockShareOfPeak.of(peak_) &&
           (used_[block] == 0 || used_[block] + want.size < kMostlyEmpty.of(size)) &&
           kCheapReplacement.of(size) > block_size_for_fixed(want) && !churned() &&
           blocks_made_ < kFirstMisses + misses_.of(predictor_.requests());
  }

  bool churned() const { return kChurnLimit.of(released_) > peak_; }

  uint64_t usual_block_size(uint32_t group) const {
    return std::max(
        min_block_,
        (group == kSmall ? kSmallBlockGrowth : kLargeBlockGrowth).of(growth_.of(peak_)));
  }

  /// More requests of this size tend to follow, so a whole multiple of it leaves no unused tail.
  uint64_t block_size_for_fixed(const Want& want) const {
    const uint64_t count = (usual_block_size(want.group) + want.size / 2) / want.size;
    return block_size_for(backing_, count * want.size, want.size);
  }

  /// Tensors that grow in step would outgrow equal blocks all at once, and leave all the new ones
  /// emptiest at once. So their blocks form a ladder of sizes, and each new one is the next rung.
  uint64_t block_size_for_growing(const Want& want) const {
    // Only geometric growth lasts, so the headroom widens as the allowance for releases runs down.
    const uint64_t spent = released_ / (peak_ / (kWhole / kReleaseAllowance) + 1);
    const uint64_t headroom = headroom_.of(kWhole) + spent * kHeadroomWhenSpent / kWhole +
                              2 * (spent - std::min(spent, kNearlySpent));
    uint64_t size = want.size + Factor{headroom, kWhole}.of(want.size);
    const uint64_t lowest = Factor{kWhole, kWhole + headroom}.of(want.size);
    uint64_t top = want.size;
    uint64_t rungs = 0;
    for (BlockId id = 0; id < holes_.blocks().size(); ++id) {
      const auto& block = holes_.block(id);
      if (block.first == kNone || block.size < lowest || block.size > size) continue;
      top = std::max(top, block.size);
      rungs += used_[id] >= lowest ? 1 : 0;
    }
    // This is about 1.5 times the logarithm of the ladder's span, so that it soon reaches the top.
    const Factor climb{3 * headroom, 2 * kWhole + headroom};
    if (rungs > 1) size = std::min(size, top + climb.of(top) / rungs);
    return block_size_for(backing_, std::max(size, usual_block_size(want.group)), want.size);
  }

  /// Stopping at twice the peak keeps all that is ever allocated within three times the peak.
  void release_to_make_room(uint64_t size) {
    for (RangeId hole = smallest_empty(); hole != kNone && reserved_ + size > peak_;
         hole = smallest_empty()) {
      const uint64_t freed = holes_[hole].size;
      if ((released_ + freed) / kReleaseAllowance > std::max(peak_, reserved_ - freed + size))
        return;
      released_ += freed;
      release(hole);
    }
  }

  /// Counts the miss. While some sizes grow, every large request is taken to.
  bool misses_by_growing(const Want& want) {
    const bool in_company = detector_.sees_growth() && want.group == kLarge;
    // A size that fits a block many times outgrows none.
    if (want.size < min_block_ / 4) {
      detector_.count_small_miss();
      return in_company;
    }
    const uint64_t left = peak_ - std::min(peak_, released_ / kReleaseAllowance);
    return detector_.count_miss(want.size, divide_up(left, want.size / kReleaseAllowance)) ||
           in_company;
  }

  RangeId make_room(const Want& want) {
    const uint64_t size =
        misses_by_growing(want) ? block_size_for_growing(want) : block_size_for_fixed(want);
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
  GrowthDetector detector_;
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
