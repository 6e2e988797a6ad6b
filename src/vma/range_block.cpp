#include "vma/range_block.h"

namespace vkpool::vma {

RangeBlock::RangeBlock(uint64_t size, bool linear, bool wraps)
    : size_(size), linear_(linear), wraps_(wraps) {
  holes_.grow(size * kScale);
}

RangeId RangeBlock::good_fit(uint64_t size, uint64_t alignment) const {
  const ByClass& index = holes_.index();
  const RangeId sure = index.find(holes_.ranges(), size, alignment);
  if (sure != kNone) return sure;
  // A block must not be called full while any hole would do.
  for (RangeId head = index.first_from(SizeClasses::bin_of(size)); head != kNone;
       head = index.first_from(holes_[head].bin + 1U)) {
    for (RangeId hole = head; hole != kNone; hole = holes_[hole].next) {
      if (holes_[hole].holds(size, alignment)) return hole;
    }
  }
  return kNone;
}

RangeId RangeBlock::lowest_fit(uint64_t size, uint64_t alignment) const {
  RangeId id = first();
  while (id != kNone && !(holes_[id].free && holes_[id].holds(size, alignment)))
    id = holes_[id].above;
  return id;
}

bool RangeBlock::has_wrapped() const {
  return newest_lower_ != kNone && holes_[newest_lower_].offset < holes_[oldest_lower_].offset;
}

RangeId RangeBlock::hole_between_stacks() const {
  const RangeId id = newest_lower_ != kNone ? holes_[newest_lower_].above : first();
  return holes_.ranges().is_hole(id) ? id : kNone;
}

RangeId RangeBlock::next_in_line(uint64_t size, uint64_t alignment) const {
  const RangeId next = hole_between_stacks();
  if (next != kNone && holes_[next].holds(size, alignment)) return next;
  const bool may_wrap = wraps_ && newest_upper_ == kNone && !has_wrapped();
  return may_wrap && holes_[first()].free && holes_[first()].holds(size, alignment) ? first()
                                                                                    : kNone;
}

std::optional<RangeId> RangeBlock::allocate(uint64_t size, uint64_t alignment, Search search,
                                            void* owner) {
  if (size > size_ - used_) return std::nullopt;
  const uint64_t scaled = size * kScale;
  const uint64_t step = std::min(alignment, kLargest) * kScale;
  const bool upper = search == Search::from_the_top;
  RangeId hole = kNone;
  if (upper) {
    hole = has_wrapped() ? kNone : hole_between_stacks();
  } else if (linear_) {
    hole = next_in_line(scaled, step);
  } else {
    hole = search == Search::lowest_offset ? lowest_fit(scaled, step) : good_fit(scaled, step);
  }
  if (hole == kNone || !holes_[hole].holds(scaled, step)) return std::nullopt;

  // Taking a range splits its hole at most twice.
  grow_to(notes_, holes_.reserve_ranges(2));
  const Range& range = holes_[hole];
  const uint64_t skipped = upper
                               ? ((range.offset + range.size - scaled) & ~(step - 1)) - range.offset
                               : range.padding_for(step);
  const RangeId id = holes_.take(hole, scaled, skipped);
  notes_[id] = {owner};
  used_ += size;
  ++count_;
  if (linear_) {
    const RangeId earlier = std::exchange(upper ? newest_upper_ : newest_lower_, id);
    notes_[id] = {owner, earlier, kNone, upper};
    if (earlier != kNone) notes_[earlier].later = id;
    if (earlier == kNone && !upper) oldest_lower_ = id;
  }
  return id;
}

void RangeBlock::free(RangeId id) {
  if (linear_) {
    const Note& note = notes_[id];
    if (note.earlier != kNone) notes_[note.earlier].later = note.later;
    if (note.later != kNone) notes_[note.later].earlier = note.earlier;
    if (id == oldest_lower_) oldest_lower_ = note.later;
    if (id == newest_lower_) newest_lower_ = note.earlier;
    if (id == newest_upper_) newest_upper_ = note.earlier;
  }
  used_ -= holes_[id].size / kScale;
  --count_;
  holes_.give_back(id);
}

void RangeBlock::free_all() {
  // What is freed joins the hole at the start, so the next one in use always follows that.
  while (count_ > 0) free(holes_[first()].free ? holes_[first()].above : first());
}

std::vector<RangeBlock::Piece> RangeBlock::pieces() const {
  std::vector<Piece> found;
  found.reserve(count_);
  for (RangeId id = first(); id != kNone; id = holes_[id].above) {
    if (!holes_[id].free) found.push_back(piece(id));
  }
  return found;
}

}  // namespace vkpool::vma
