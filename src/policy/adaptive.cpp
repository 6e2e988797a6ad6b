// vkpool's own policy. docs/adaptive.md explains each rule, and where it loses.

#include <array>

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

/// Learns the program's loop from its rhythm. A site stands for one place in that loop: the number
/// of live requests, with the order of the last few requests and returns. Unlike a size, that stays
/// the same when a batch or a sequence grows.
class Rhythm {
 public:
  /// What a request's site says of it.
  struct Forecast {
    /// It will outlive the next few requests, or nothing is known.
    bool long_lived = false;
    /// Larger than ever before here, by a little or for the fourth time in a row, as a cache is
    /// that grows with each token.
    bool growing = false;
    /// About as much is live as ever was at this point of the loop, so a new peak may follow.
    bool near_record = false;
    /// To be given to `end`.
    uint32_t ticket = 0;
  };

  Forecast begin(uint64_t size) {
    ++requests_;
    live_bytes_ += size;
    history_ = history_ << 1 | 1;
    const auto number = static_cast<uint32_t>(
        ((++live_count_ << kHistoryBits | history_ % (1U << kHistoryBits)) * kGoldenRatio) >>
        (64 - kSiteBits));
    Site& site = sites_[number];
    site.least_live = std::min(site.least_live, live_bytes_);
    site.most_live = std::max(site.most_live, live_bytes_);
    if (site.most_live - live_bytes_ <= (site.most_live - site.least_live) / 16)
      record_until_ = requests_ + kRecordSpan;
    const uint64_t largest = std::exchange(site.largest, std::max(site.largest, size));
    if (size != largest && largest != 0) site.records = size > largest ? site.records + 1 : 0;
    return {!std::exchange(site.short_lived, false),
            size > largest && (size - largest < largest / 64 || site.records >= 4),
            requests_ <= record_until_, static_cast<uint32_t>(requests_ << kSiteBits | number)};
  }

  void end(uint32_t ticket, uint64_t size) {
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
  // Both in requests.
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
      return place_apart(request);
    const Want want{size, request.alignment, size < small_below_ ? kSmall : kLarge,
                    rhythm_.begin(size)};
    RangeId hole = find(want, want.forecast.long_lived && want.forecast.near_record);
    if (hole == kNone) [[unlikely]] {
      hole = make_room(want);
      if (hole == kNone) {
        rhythm_.end(want.forecast.ticket, size);
        return std::nullopt;
      }
    }
    const RangeId id = holes_.take(hole, size, holes_[hole].padding_for(want.alignment));
    used_[holes_[id].block] += size;
    return Placement{holes_[id].block, holes_[id].offset,
                     uint64_t{id} << 32 | want.forecast.ticket};
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) {
      reserved_ -= used_[placement.block];
      return;
    }
    const auto id = static_cast<RangeId>(placement.token >> 32);
    rhythm_.end(static_cast<uint32_t>(placement.token), holes_[id].size);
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
    Rhythm::Forecast forecast;
  };

  /// Its own group before the other, and in each a block in use before an empty one.
  RangeId find(const Want& want, bool wary) const {
    const auto fit = [&](const ByClass& list, uint64_t alignment) {
      const RangeId hole = list.find<kTries>(holes_.ranges(), want.size, alignment);
      return hole != kNone && wary && would_pin(want, holes_[hole].block) ? kNone : hole;
    };
    for (const uint32_t group : {want.group, kSmall + kLarge - want.group}) {
      RangeId hole = fit(holes_.index().holes(group), want.alignment);
      if (hole == kNone) hole = fit(holes_.index().empty_blocks(group), ByClass::kGrain);
      if (hole != kNone) return hole;
    }
    return kNone;
  }

  /// It would keep a large block that is mostly empty from being released, and a miss is
  /// affordable.
  bool would_pin(const Want& want, BlockId block) const {
    const uint64_t size = holes_.block(block).size;
    return size > peak_ / 14 && (used_[block] == 0 || used_[block] + want.size < size / 8 * 3) &&
           size / 9 * 4 > block_size_for_growth(want) && !churned() &&
           blocks_made_ < kFirstMisses + misses_.of(rhythm_.requests());
  }

  bool churned() const { return released_ / 5 * 3 > peak_; }

  uint64_t block_size_for_growth(const Want& want) const {
    const uint64_t usual =
        std::max(min_block_, growth_.of(peak_) / 3 * (want.group == kSmall ? 3 : 2));
    // More of the same size tend to follow, and then leave no tail.
    uint64_t size = (usual + want.size / 2) / want.size * want.size;
    if (want.forecast.growing) {
      // Only geometric growth lasts, so the steps widen as the allowance for releases runs down.
      const uint64_t spent_percent = released_ / (peak_ / 50 + 1);
      size = std::max(usual + released_ / 10,
                      want.size + headroom_.of(want.size) + want.size / 144 * spent_percent);
    }
    return block_size_for(backing_, size, want.size);
  }

  /// Stopping at twice the peak keeps all that is ever allocated within three times the peak.
  void trade_in_for(uint64_t size) {
    for (RangeId hole = smallest_empty();
         hole != kNone && reserved_ + size > peak_ && (released_ + holes_[hole].size) / 2 <= peak_;
         hole = smallest_empty()) {
      released_ += holes_[hole].size;
      release(hole);
    }
  }

  RangeId make_room(const Want& want) {
    const uint64_t size = block_size_for_growth(want);
    trade_in_for(size);
    RangeId hole = grow(size, want.group);
    if (hole == kNone) hole = find(want, /*wary=*/false);
    if (hole != kNone) return hole;
    clear();
    backing_.clear_other_pools();
    for (uint64_t less = size;; less = align_up(less / 2, ByClass::kGrain)) {
      hole = grow(std::max(less, want.size), want.group);
      if (hole != kNone || less <= want.size) return hole;
    }
  }

  std::optional<Placement> place_apart(const Request& request) {
    trade_in_for(request.size);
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
    small_below_ = std::max(peak_ / 100, min_block_ / 6);
  }

  void release(RangeId hole) {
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
  /// By block.
  std::vector<uint64_t> used_;
  uint64_t small_below_ = min_block_ / 6;
  uint64_t reserved_ = 0;
  uint64_t peak_ = 0;
  /// To make room; what `clear` releases is the program's choice.
  uint64_t released_ = 0;
  uint64_t blocks_made_ = 0;
  Rhythm rhythm_;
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
