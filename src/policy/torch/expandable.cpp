// PyTorch's expandable segments, at commit 001074d25084. Each backed page is one of our blocks.

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <algorithm>
#include <map>

#include "core/slots.h"
#include "policy/conventions.h"
#include "policy/torch/model.h"

namespace vkpool {
namespace {

/// The addresses of one stream and pool. It is tiled by pieces, and has no end: upstream's is
/// longer than the device's memory.
class AddressSpace {
 public:
  AddressSpace(Backing& backing, uint64_t page) : backing_(backing), page_(page) {
    put(0, {kLength, State::gap});
  }

  /// The real address of offset 0, as far as a snapshot shows it.
  uint64_t base = 0;

  uint64_t page() const { return page_; }
  uint64_t backed_bytes() const { return pages_.size() * page_; }
  uint64_t size_at(uint64_t offset) const { return pieces_.find(offset)->second.size; }

  /// Starts at the smallest hole that fits, and walks on while the next has less room to grow into.
  std::optional<uint64_t> choose_hole(uint64_t size) const {
    auto hole = holes_.lower_bound({size, 0});
    if (hole == holes_.end()) return std::nullopt;
    for (auto next = std::next(hole); next != holes_.end() && reach(*next) < reach(*hole); ++next)
      hole = next;
    return hole->second;
  }

  /// Backs pages until a hole has `size` bytes, at the lowest place that allows it.
  std::optional<uint64_t> grow(uint64_t size) {
    const uint64_t start = find_start(size);
    // A piece merges with its neighbours as it is backed, so the first one is looked up anew.
    for (;;) {
      const auto [offset, piece] = *piece_holding(start);
      const uint64_t backed = piece.state == State::hole ? piece.size : 0;
      if (backed >= size) return offset;
      const uint64_t gap = offset + backed;
      if (!map(gap, whole_pages(std::min(size_at(gap), size - backed)))) return std::nullopt;
    }
  }

  /// Backs whole pages inside one gap, all or none.
  bool map(uint64_t offset, uint64_t bytes) {
    if (!is_within(offset, bytes, State::gap) || offset % page_ != 0 || bytes % page_ != 0)
      return false;
    if (bytes > kMostBackedBytes - backed_bytes()) {
      backing_.refuse("the model backs at most " + format_size(kMostBackedBytes) + " in one range");
      return false;
    }
    // One refusal for the whole keeps pages that would be given back at once out of the footprint.
    const MemoryUse use = backing_.memory_use();
    if (bytes > std::min(use.heap_size - use.heap_reserved, use.budget - use.reserved) &&
        !backing_.acquire(bytes))
      return false;
    for (uint64_t done = 0; done < bytes; done += page_) {
      const auto block = backing_.acquire(page_);
      if (!block) {
        release_pages(offset, done);
        return false;
      }
      pages_[offset + done] = *block;
    }
    change(offset, bytes, State::hole);
    return true;
  }

  bool is_free(uint64_t offset, uint64_t size) const {
    return is_within(offset, size, State::hole);
  }
  void occupy(uint64_t offset, uint64_t size) { change(offset, size, State::occupied); }
  void vacate(uint64_t offset) { change(offset, size_at(offset), State::hole); }

  /// Tells the backing of the further pages, and returns the place in the first.
  Placement place(uint64_t offset, uint64_t size, uint64_t token) {
    auto page = pages_.find(offset - offset % page_);
    const Placement placement{page->second, offset % page_, token};
    further_.clear();
    while (++page != pages_.end() && page->first < offset + size) further_.push_back(page->second);
    backing_.continue_in(further_);
    return placement;
  }

  void unmap_free_pages() {
    while (!holes_with_pages_.empty()) {
      const auto [size, offset] = *holes_with_pages_.begin();
      const uint64_t first = whole_pages(offset);
      const uint64_t end = (offset + size) / page_ * page_;
      release_pages(first, end - first);
      change(first, end - first, State::gap);
    }
  }

 private:
  static constexpr uint64_t kLength = uint64_t{1} << 63;
  /// Each page costs time and memory here, and no device has this much.
  static constexpr uint64_t kMostBackedBytes = 4096 * kGB;

  enum class State : uint8_t { occupied, hole, gap };
  struct Piece {
    uint64_t size = 0;
    State state = State::gap;
  };
  using Pieces = absl::btree_map<uint64_t, Piece>;

  /// A large page is not a power of two.
  uint64_t whole_pages(uint64_t bytes) const { return divide_up(bytes, page_) * page_; }

  Pieces::const_iterator piece_holding(uint64_t offset) const {
    return std::prev(pieces_.upper_bound(offset));
  }

  bool is_within(uint64_t offset, uint64_t size, State state) const {
    const auto& [start, piece] = *piece_holding(offset);
    return offset < kLength && piece.state == state && size > 0 &&
           size <= piece.size - (offset - start);
  }

  uint64_t reach(std::pair<uint64_t, uint64_t> hole) const {
    const Piece& next = pieces_.find(hole.second + hole.first)->second;
    return hole.first + (next.state == State::gap ? next.size : 0);
  }

  uint64_t find_start(uint64_t size) const {
    for (auto gap = gaps_.begin();;) {
      auto piece = pieces_.find(*gap);
      if (piece != pieces_.begin() && std::prev(piece)->second.state == State::hole) --piece;
      const uint64_t start = piece->first;
      for (; piece->second.state != State::occupied; ++piece) {
        if (piece->first + piece->second.size - start >= size) return start;
      }
      // A later start in this free stretch has even less room.
      gap = gaps_.upper_bound(piece->first);
    }
  }

  void release_pages(uint64_t offset, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes; done += page_)
      backing_.release(pages_.extract(offset + done).mapped());
  }

  bool is_hole_with_page(uint64_t offset, Piece piece) const {
    return piece.state == State::hole && whole_pages(offset) + page_ <= offset + piece.size;
  }

  void put(uint64_t offset, Piece piece) {
    if (piece.size == 0) return;
    pieces_[offset] = piece;
    if (piece.state == State::hole) holes_.emplace(piece.size, offset);
    if (piece.state == State::gap) gaps_.insert(offset);
    if (is_hole_with_page(offset, piece)) holes_with_pages_.emplace(piece.size, offset);
  }

  Piece take(uint64_t offset) {
    const Piece piece = pieces_.extract(offset).mapped();
    if (piece.state == State::hole) holes_.erase({piece.size, offset});
    if (piece.state == State::gap) gaps_.erase(offset);
    if (is_hole_with_page(offset, piece)) holes_with_pages_.erase({piece.size, offset});
    return piece;
  }

  /// Gives a part of one piece another state. Holes that touch become one, and so do gaps.
  void change(uint64_t offset, uint64_t size, State state) {
    const uint64_t start = piece_holding(offset)->first;
    const Piece old = take(start);
    put(start, {offset - start, old.state});
    put(offset + size, {start + old.size - offset - size, old.state});
    if (state != State::occupied) {
      if (pieces_.find(offset + size)->second.state == state) size += take(offset + size).size;
      if (offset > 0 && piece_holding(offset - 1)->second.state == state) {
        offset = piece_holding(offset - 1)->first;
        size += take(offset).size;
      }
    }
    put(offset, {size, state});
  }

  Backing& backing_;
  uint64_t page_;
  Pieces pieces_;
  /// Each is (size, offset).
  absl::btree_set<std::pair<uint64_t, uint64_t>> holes_;
  absl::btree_set<std::pair<uint64_t, uint64_t>> holes_with_pages_;
  absl::btree_set<uint64_t> gaps_;
  absl::btree_map<uint64_t, BlockId> pages_;
  std::vector<BlockId> further_;
};

class ExpandableSegments final : public Policy {
 public:
  ExpandableSegments(Backing& backing, const TorchSettings& settings, TorchFollower follower)
      : backing_(backing), settings_(settings), follower_(follower) {}

  std::optional<Placement> allocate(const Request& request) override {
    const auto older = follower_.begin_request();
    unclaimed_.insert(unclaimed_.end(), older.begin(), older.end());
    if (request.separate) return place_in_own_block(backing_, request);
    const uint64_t size = settings_.round_size(padded_size(request, TorchSettings::kGrain));
    const bool large = size > TorchSettings::kLargestSmall;
    restore_older_segments(request.stream, large);
    if (follower_.must_clear()) clear();

    AddressSpace& space = space_for(request.stream, large);
    const uint64_t backed = space.backed_bytes();
    const auto offset = find_room(space, size);
    if (!offset) return std::nullopt;
    space.occupy(*offset, size);
    follower_.end_request(space.base + *offset,
                          space.backed_bytes() - std::min(backed, space.backed_bytes()));
    const uint64_t skipped =
        align_up(*offset % space.page(), request.alignment) - *offset % space.page();
    // An alignment that does not divide the page is met again at the start of the next one.
    const uint64_t start = *offset + std::min(skipped, space.page() - *offset % space.page());
    return space.place(start, request.size, live_.add({&space, *offset}));
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    const auto slot = static_cast<uint32_t>(placement.token);
    live_[slot].space->vacate(live_[slot].offset);
    live_.remove(slot);
  }

  void clear() override {
    for (auto& [key, space] : spaces_) {
      if (!follower_.is_private(key.first)) space.unmap_free_pages();
    }
  }

 private:
  using Segment = TorchFollower::Segment;

  struct Live {
    AddressSpace* space = nullptr;
    uint64_t offset = 0;
  };

  AddressSpace& space_for(uint32_t stream, bool large) {
    return spaces_
        .try_emplace({stream, large}, backing_,
                     large ? TorchSettings::kLargeSegment : TorchSettings::kSmallSegment)
        .first->second;
  }

  std::optional<uint64_t> find_room(AddressSpace& space, uint64_t size) {
    if (const auto address = follower_.older_address();
        address && space.is_free(*address - space.base, size))
      return *address - space.base;
    if (const auto hole = space.choose_hole(size);
        hole && !settings_.is_oversize(space.size_at(*hole), size))
      return hole;
    if (space.backed_bytes() == 0 && !follower_.new_segments().empty())
      space.base = follower_.new_segments().back().address;
    if (const auto hole = space.grow(size)) return hole;
    clear();
    backing_.clear_other_pools();
    return space.grow(size);
  }

  /// A snapshot lists backed stretches, and not whose they are. A stretch belongs to the pool of an
  /// older request in it, or else to the large pool if it is made of large pages.
  void restore_older_segments(uint32_t stream, bool large) {
    const auto address = follower_.older_address();
    for (const Segment& segment : std::exchange(unclaimed_, {})) {
      const bool holds_it = address && *address - segment.address < segment.size;
      AddressSpace& space =
          holds_it ? space_for(stream, large)
                   : space_for(segment.stream, segment.size % TorchSettings::kLargeSegment == 0);
      if (space.backed_bytes() == 0) space.base = lowest_address_beside(segment, space.page());
      space.map(segment.address - space.base, segment.size);
    }
  }

  /// Pages below the first stretch show only when the history backs them.
  uint64_t lowest_address_beside(const Segment& first, uint64_t page) const {
    uint64_t lowest = first.address;
    const TorchHistory& history = *follower_.history();
    for (const Segment& later : std::span(history.segments).subspan(history.older_segments)) {
      // Ranges lie further apart than a device is large, and a stretch is seldom that far in.
      constexpr uint64_t kFurthest = 8 * kGB;
      const uint64_t distance = first.address - later.address;
      if (later.stream == first.stream && distance <= kFurthest && distance % page == 0 &&
          later.size % page == 0)
        lowest = std::min(lowest, later.address);
    }
    return lowest;
  }

  Backing& backing_;
  TorchSettings settings_;
  TorchFollower follower_;
  std::vector<Segment> unclaimed_;
  /// Keyed by stream, and by whether it is the large pool.
  std::map<std::pair<uint32_t, bool>, AddressSpace> spaces_;
  Slots<Live> live_;
};

}  // namespace

std::unique_ptr<Policy> make_expandable_segments(Backing& backing, const TorchSettings& settings,
                                                 TorchFollower follower) {
  return std::make_unique<ExpandableSegments>(backing, settings, follower);
}

}  // namespace vkpool
