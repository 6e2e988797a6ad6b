// Serves a request from free pages anywhere, through sparse binding. docs/stitch.md explains each
// rule.

#include <algorithm>
#include <cassert>

#include "core/error.h"
#include "core/units.h"
#include "policy/conventions.h"
#include "policy/ranges/by_page.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"
#include "policy/shared_blocks.h"

namespace vkpool {
namespace {

/// Gives a size that keeps rising a little room, so that its next few steps fit the same view.
class RisingSizes {
 public:
  uint64_t with_room(uint64_t size) {
    const uint32_t bin = SizeClasses::bin_of(size);
    Trend& trend = grow_to(trends_, bin);
    const uint64_t last = std::exchange(trend.last, size);
    if (last == 0) {
      trend.rises = trends_[bin - 1].rises;
    } else if (size != last) {
      trend.rises = size > last ? trend.rises + 1 : 0;
    }
    return trend.rises >= kRisesInARow ? SizeClasses::round_to_class(size) : size;
  }

 private:
  static constexpr uint64_t kRisesInARow = 3;

  struct Trend {
    uint64_t last = 0;
    uint64_t rises = 0;
  };

  /// Indexed by size class.
  std::vector<Trend> trends_;
};

/// Chooses how much to take from the device at a time. What the last chunk has to spare at the peak
/// is nearly all of the policy's overhead, and each chunk is a miss.
class ChunkSizer {
 public:
  explicit ChunkSizer(const Options& options)
      : min_chunk_(options.size("min_chunk")), growth_(*options.optional_ratio("growth")) {}

  uint64_t usual_size(uint64_t requests, uint64_t reserved, uint64_t chunks) const {
    const uint64_t least =
        std::max({min_chunk_, growth_.of(reserved) / 2, reserved / kChunksPerDoubling * chunks});
    // The more often the pool misses, the more it takes: 2% of itself if 2% of requests miss.
    const uint64_t share = std::clamp(reserved / (requests + kHeadStart) * misses_,
                                      growth_.of(reserved), kMostGrowths * growth_.of(reserved));
    const uint64_t most = std::max({least, kMostMinChunks * min_chunk_, share});
    // At the pace of the last chunk, this one lasts for the wanted number of requests.
    const uint64_t pace = last_size_ / std::max<uint64_t>(requests - last_request_, 1);
    return std::clamp(std::min(pace, kMaxSize / kRequestsPerMiss) * kRequestsPerMiss, least, most);
  }

  void count_miss(uint64_t requests, uint64_t size) {
    ++misses_;
    last_request_ = requests;
    last_size_ = size;
  }

 private:
  static constexpr uint64_t kRequestsPerMiss = 200;
  /// A small pool's chunks may still be this many times `min_chunk`.
  static constexpr uint64_t kMostMinChunks = 4;
  /// Every program starts with misses, so they are set against this many more requests.
  static constexpr uint64_t kHeadStart = 600;
  static constexpr uint64_t kMostGrowths = 6;
  /// Chunk N adds at least N over this to the pool, which keeps their number in the hundreds.
  static constexpr uint64_t kChunksPerDoubling = 12'800;

  uint64_t min_chunk_;
  Ratio growth_;
  uint64_t misses_ = 0;
  uint64_t last_request_ = 0;
  uint64_t last_size_ = 0;
};

class Stitch final : public Policy {
 public:
  Stitch(Backing& backing, SparseBacking& sparse, const Options& options, PolicyFactory ordinary)
      : blocks_(backing),
        sparse_(sparse),
        page_size_(sparse.page_size()),
        most_idle_views_(options.size("idle_views")),
        holes_(blocks_, ByPage(page_size_)),
        sizer_(options),
        make_ordinary_(std::move(ordinary)) {}

  std::optional<Placement> allocate(const Request& request) override {
    if (request.view_class == 0) [[unlikely]]
      return place_ordinary(request);
    ++requests_;
    const uint64_t exact = align_up(request.size, ByClass::kGrain);
    const uint64_t size = exact > page_size_ ? rising_.with_room(exact) : exact;
    const RangeId hole = find_hole(size, request.alignment);
    if (hole != kNone) [[likely]]
      return place_in(hole, size, request.alignment);
    if (const auto view = idle_view_for(request.view_class, size)) return enter_view(*view, size);
    if (!may_get_view(size)) {
      // A driver's refusal may not last, so now and then it is put to the test again.
      refused_cover_ += size / kRequestsPerRetry;
      return place_ordinary(request);
    }
    if (auto placement = place_on_free_pages(request, size, /*sparing=*/false)) return placement;
    return may_get_view(size) ? place_when_refused(request, exact) : place_ordinary(request);
  }

  void deallocate(const Placement& placement) override {
    if (placement.is_view()) [[unlikely]]
      return leave_view(placement.view());
    if (ordinary_ && !is_chunk(placement.block)) [[unlikely]]
      return ordinary_->deallocate(placement);
    holes_.give_back(static_cast<RangeId>(placement.token));
  }

  void clear() override {
    if (ordinary_) ordinary_->clear();
    drop_idle_views();
    release_empty_chunks();
    blocks_.release_spares();
    refused_cover_ = kUnlimited;
  }

 private:
  /// Holes of a request's own class that are tried, before one of a larger class is taken.
  static constexpr int kTries = 16;
  /// Idle views are dropped once all views cover this many times the reserved bytes.
  static constexpr uint64_t kMostCover = 2;
  static constexpr uint64_t kRequestsPerRetry = 256;
  /// The chunks take over a spare block once they have grown by this fraction of it.
  static constexpr uint64_t kSpareShare = 8;

  struct Chunk {
    bool held = false;
    uint32_t bound_runs = 0;
  };

  struct StitchedView {
    std::vector<PageRun> runs;
    uint64_t size = 0;
    uint8_t view_class = 0;
    /// What its request has taken, if it has one.
    std::vector<RangeId> pieces;
  };

  bool is_chunk(BlockId block) const { return block < chunks_.size() && chunks_[block].held; }

  RangeId find_hole(uint64_t size, uint64_t alignment) const {
    return holes_.index().by_class().find<kTries>(holes_.ranges(), size, alignment);
  }

  Placement place_in(RangeId hole, uint64_t size, uint64_t alignment) {
    return holes_.placement(holes_.take(hole, size, holes_[hole].padding_for(alignment)), 1);
  }

  void release_empty_chunks() {
    for (const RangeId hole : holes_.unused()) {
      Chunk& chunk = chunks_[holes_[hole].block];
      if (chunk.bound_runs > 0) drop_idle_views();
      // A view in use may reach past its request.
      if (chunk.bound_runs > 0) continue;
      chunk.held = false;
      --chunk_count_;
      reserved_ -= holes_[hole].size;
      holes_.release(hole);
    }
  }

  std::optional<Placement> place_ordinary(const Request& request) {
    if (!ordinary_) ordinary_ = make_ordinary_.create(blocks_);
    // One that only lacks a view comes between those that get one, which still need the chunks.
    if (request.view_class == 0) {
      if (requests_ > 0) blocks_.share();
      takes_turns_ = true;
      grown_alone_ = 0;
      blocks_.before_new_peak = [this] { release_empty_chunks(); };
    }
    std::optional<Placement> placement = ordinary_->allocate(request);
    blocks_.before_new_peak = nullptr;
    if (placement) return placement;
    clear();
    return ordinary_->allocate(request);
  }

  /// A view that was refused says where the limit lies, so no chunk is taken for another in vain.
  bool may_get_view(uint64_t size) const {
    return covered_in_use_ + align_up(size, page_size_) < refused_cover_;
  }

  /// If `sparing`, it takes no more memory than it must.
  std::optional<Placement> place_on_free_pages(const Request& request, uint64_t size,
                                               bool sparing) {
    const uint64_t whole_pages = align_up(size, page_size_);
    while (holes_.index().free_page_bytes() < whole_pages) {
      const uint64_t shortfall = whole_pages - holes_.index().free_page_bytes();
      const uint64_t usual = sparing ? 0 : sizer_.usual_size(requests_, reserved_, chunk_count_);
      const RangeId hole = grow(std::max(shortfall, usual));
      if (hole == kNone) return std::nullopt;
      if (holes_[hole].size >= size) return place_in(hole, size, request.alignment);
    }
    // The index by class can overlook a hole that only just fits.
    const RangeId best = holes_.index().hole_for_pages(holes_.ranges(), whole_pages);
    if (holes_.index().pages_in(holes_[best]).size >= size) return place_in(best, size, page_size_);
    return stitch_view(request.view_class, size);
  }

  std::optional<Placement> place_when_refused(const Request& request, uint64_t size) {
    if (const RangeId hole = find_hole(size, request.alignment); hole != kNone)
      return place_in(hole, size, request.alignment);
    if (auto placement = place_on_free_pages(request, size, /*sparing=*/true)) return placement;
    clear();
    blocks_.clear_other_pools();
    if (auto placement = place_on_free_pages(request, size, /*sparing=*/true)) return placement;
    // A block of the request's own size needs neither a view nor whole pages.
    clear();
    const RangeId hole = add_chunk(size);
    return hole == kNone ? std::nullopt : std::optional(place_in(hole, size, request.alignment));
  }

  RangeId grow(uint64_t size) {
    if (takes_turns_) {
      blocks_.share();
      if (blocks_.would_raise_peak(size)) ordinary_->clear();
      // A few small buffers must not pin a large block that an image will soon want again.
      const uint64_t spare = blocks_.smallest_spare();
      grown_alone_ += size;
      if (spare > 0 && spare / kSpareShare <= grown_alone_) return add_chunk(spare);
    }
    const uint64_t largest = blocks_.limits().max_allocation_size & ~(page_size_ - 1);
    return largest == 0 ? kNone : add_chunk(std::min(align_up(size, page_size_), largest));
  }

  RangeId add_chunk(uint64_t size) {
    const RangeId hole = holes_.grow(size);
    if (hole == kNone) return kNone;
    grow_to(chunks_, holes_[hole].block).held = true;
    ++chunk_count_;
    reserved_ += size;
    sizer_.count_miss(requests_, size);
    return hole;
  }

  RangeId take(const PageRun& bytes) {
    const RangeId hole = holes_.index().hole_over(holes_.ranges(), bytes);
    return holes_.take(hole, bytes.size, bytes.offset - holes_[hole].offset);
  }

  /// Returns the smallest idle view whose first bytes are all free, and stops counting it as idle.
  std::optional<ViewId> idle_view_for(uint8_t view_class, uint64_t size) {
    if (holes_.index().free_page_bytes() + page_size_ <= size) return std::nullopt;
    auto best = idle_views_.end();
    for (auto id = idle_views_.begin(); id != idle_views_.end(); ++id) {
      const StitchedView& view = views_[*id];
      if (view.view_class == view_class && view.size >= size &&
          (best == idle_views_.end() || view.size < views_[*best].size) && starts_free(view, size))
        best = id;
    }
    if (best == idle_views_.end()) return std::nullopt;
    const ViewId id = *best;
    idle_views_.erase(best);
    return id;
  }

  bool starts_free(const StitchedView& view, uint64_t size) {
    for (auto run = view.runs.begin(); size > 0; ++run) {
      const PageRun piece{run->block, run->offset, std::min(size, run->size)};
      if (holes_.index().hole_over(holes_.ranges(), piece) == kNone) return false;
      size -= piece.size;
    }
    return true;
  }

  Placement enter_view(ViewId id, uint64_t size) {
    StitchedView& view = views_[id];
    covered_in_use_ += view.size;
    // Taking one piece could leave the last in a hole too small for the index, so that goes first.
    size_t count = 0;
    uint64_t covered = 0;
    while (covered < size) covered += view.runs[count++].size;
    for (uint64_t unused = covered - size; count-- > 0; unused = 0) {
      const PageRun& run = view.runs[count];
      view.pieces.push_back(take({run.block, run.offset, run.size - unused}));
    }
    return Placement::in_view(id);
  }

  /// There must be enough free pages.
  std::optional<Placement> stitch_view(uint8_t view_class, uint64_t size) {
    StitchedView view{.size = align_up(size, page_size_), .view_class = view_class};
    for (uint64_t left = size; left > 0;) {
      const RangeId hole =
          holes_.index().hole_for_pages(holes_.ranges(), align_up(left, page_size_));
      const PageRun run = holes_.index().pages_in(holes_[hole]);
      const uint64_t bytes = std::min(left, run.size);
      view.pieces.push_back(holes_.take(hole, bytes, run.offset - holes_[hole].offset));
      view.runs.push_back({run.block, run.offset, align_up(bytes, page_size_)});
      left -= bytes;
    }
    std::optional<ViewId> id = sparse_.bind_view(view_class, view.runs);
    if (!id && !idle_views_.empty()) {
      // They may hold the address space that is missing.
      drop_idle_views();
      id = sparse_.bind_view(view_class, view.runs);
    }
    if (!id) {
      refused_cover_ = covered_in_use_ + view.size;
      give_back_pieces(view);
      return std::nullopt;
    }
    for (const PageRun& run : view.runs) ++chunks_[run.block].bound_runs;
    covered_ += view.size;
    covered_in_use_ += view.size;
    grow_to(views_, *id) = std::move(view);
    drop_surplus_views();
    return Placement::in_view(*id);
  }

  void give_back_pieces(StitchedView& view) {
    for (const RangeId piece : view.pieces) holes_.give_back(piece);
    view.pieces.clear();
  }

  void leave_view(ViewId id) {
    give_back_pieces(views_[id]);
    covered_in_use_ -= views_[id].size;
    idle_views_.push_back(id);
    drop_surplus_views();
  }

  void drop_surplus_views() {
    while (!idle_views_.empty() &&
           (idle_views_.size() > most_idle_views_ || covered_ / kMostCover > reserved_))
      drop_oldest_view();
  }

  void drop_idle_views() {
    while (!idle_views_.empty()) drop_oldest_view();
  }

  void drop_oldest_view() {
    const ViewId id = idle_views_.front();
    idle_views_.erase(idle_views_.begin());
    for (const PageRun& run : views_[id].runs) --chunks_[run.block].bound_runs;
    covered_ -= views_[id].size;
    sparse_.destroy_view(id);
  }

  SharedBlocks blocks_;
  SparseBacking& sparse_;
  uint64_t page_size_;
  uint64_t most_idle_views_;
  Holes<ByPage> holes_;
  RisingSizes rising_;
  ChunkSizer sizer_;
  /// Indexed by block.
  std::vector<Chunk> chunks_;
  std::vector<StitchedView> views_;
  /// The one that has been idle longest comes first.
  std::vector<ViewId> idle_views_;
  uint64_t requests_ = 0;
  uint64_t reserved_ = 0;
  uint64_t chunk_count_ = 0;
  /// The address space of all views, and of those that hold a request.
  uint64_t covered_ = 0;
  uint64_t covered_in_use_ = 0;
  /// What the views in use would have covered with the last one that was refused.
  uint64_t refused_cover_ = kUnlimited;
  /// What the chunks have grown by since the last ordinary request.
  uint64_t grown_alone_ = 0;
  /// True once there has been a request that no view can serve.
  bool takes_turns_ = false;
  PolicyFactory make_ordinary_;
  /// Serves the requests that no view can, from blocks of its own.
  std::unique_ptr<Policy> ordinary_;
};

PolicyFactory configure_stitch(const Options& options) {
  constexpr uint64_t kMostIdleViews = 4096;
  if (options.optional_ratio("growth")->billionths > Ratio::kOne)
    fail("option growth must be at most 100%");
  if (options.size("idle_views") > kMostIdleViews)
    fail("option idle_views must be at most {}", format_count(kMostIdleViews));
  return {[options, ordinary = parse_policy("adaptive")](Backing& backing) {
    SparseBacking* sparse = backing.sparse();
    return sparse == nullptr ? ordinary.create(backing)
                             : std::make_unique<Stitch>(backing, *sparse, options, ordinary);
  }};
}

}  // namespace

PolicyInfo stitch_policy() {
  return {
      .name = "stitch",
      .summary = "vkpool's own: joins free pages with sparse binding, so that no hole is wasted.",
      .options = {{"min_chunk", OptionType::size, "512KB", "the least size of a chunk", 64,
                   "128KB..8MB"},
                  {"growth", OptionType::ratio, "1%",
                   "a new chunk's usual share of what is reserved", 0, "0.5%..4%"},
                  {"idle_views", OptionType::count, "64",
                   "the most unused views that are kept for reuse", 0, "16|64|256"}},
      .configure = configure_stitch,
      .needs_sparse_binding = true,
  };
}

}  // namespace vkpool
