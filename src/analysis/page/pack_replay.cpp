#include <algorithm>
#include <array>

#include "analysis/charts.h"
#include "analysis/page/pack.h"
#include "analysis/page/shelves.h"
#include "core/slots.h"

namespace vkpool {
namespace {

class ReplayPacker {
 public:
  ReplayPacker(const TraceIndex& index, const Outline& outline, const Result& result,
               const ReplayLog& log)
      : index_(index),
        outline_(outline),
        log_(log),
        end_(result.failure ? result.failed_event + 1 : index.trace().event_count) {}

  Json write() && {
    log_.walk(index_.trace(), [this](const Event& event, const ReplayLog::Changes& changes) {
      step(event, changes);
    });
    close_moments_before(end_);
    drop_blocks_without_room();
    stack_blocks();
    Json json{{"blocks", blocks()}};
    json["pieces"] = {{"request", step_column(std::move(piece_requests_))},
                      {"block", step_column(std::move(piece_blocks_))},
                      {"offset", plain_column(std::move(piece_offsets_))},
                      {"padding", plain_column(std::move(piece_paddings_))}};
    json["spikes"] = {{"moment", step_column(std::move(spike_moments_))},
                      {"bytes", step_column(std::move(spike_bytes_))}};
    constexpr std::array kTotalNames{"reserved", "blocks", "live", "required", "idle"};
    for (size_t total = 0; total < kTotalNames.size(); ++total)
      json["totals"][kTotalNames[total]] = step_column(std::move(totals_[total]));
    return json;
  }

 private:
  struct Block {
    uint64_t size = 0;
    /// Counts the policy's device allocations, from 0.
    uint32_t number = 0;
    uint32_t acquired = 0;
    uint32_t released = 0;
    uint32_t live_pieces = 0;
    bool holds_kept_request = false;
    uint64_t base = 0;
  };

  void step(const Event& event, const ReplayLog::Changes& changes) {
    close_moments_before(event.index);
    if (event.op == Op::give_back && log_.served(event.subject)) occupy(event.subject, false);
    for (const ReplayLog::Change& change : changes) apply(change, event.index);
    if (event.op == Op::alloc && log_.served(event.subject)) occupy(event.subject, true);
    if (outline_.moments().empty()) note_spike(event.index);
  }

  void apply(const ReplayLog::Change& change, uint32_t event) {
    uint32_t& number = grow_to(number_by_id_, change.block);
    if (change.acquired) {
      number = static_cast<uint32_t>(blocks_.size());
      blocks_.push_back({change.size, number, event, end_});
    } else {
      blocks_[number].released = event;
    }
    const int64_t sign = change.acquired ? 1 : -1;
    reserved_ += sign * static_cast<int64_t>(change.size);
    idle_ += sign * static_cast<int64_t>(change.size);
    block_count_ += sign;
    highest_ = std::max(highest_, reserved_);
  }

  void occupy(uint32_t request, bool is_placed) {
    if (log_.placements[request].is_lazy()) return;
    const std::vector<uint32_t>& kept = outline_.kept();
    while (is_placed && next_kept_ < kept.size() && kept[next_kept_] < request) ++next_kept_;
    const bool is_drawn = is_placed && next_kept_ < kept.size() && kept[next_kept_] == request;
    const auto bytes = static_cast<int64_t>(index_.bytes(request));
    // A plan's log has no requirements.
    const uint64_t required =
        log_.resolved_specs.empty()
            ? index_.bytes(request)
            : log_.resolved_specs[index_.trace().requests[request].spec].request.size;
    live_ += is_placed ? bytes : -bytes;
    required_ += (is_placed ? 1 : -1) * static_cast<int64_t>(required);
    log_.for_each_piece(request, required, [&](const ReplayLog::Placed& piece, uint64_t size) {
      Block& block = blocks_[number_by_id_[piece.block]];
      if (is_placed && block.live_pieces++ == 0) idle_ -= static_cast<int64_t>(block.size);
      if (!is_placed && --block.live_pieces == 0) idle_ += static_cast<int64_t>(block.size);
      if (!is_drawn) return;
      block.holds_kept_request = true;
      piece_requests_.push_back(static_cast<int64_t>(next_kept_));
      piece_blocks_.push_back(block.number);
      piece_offsets_.push_back(static_cast<int64_t>(piece.offset));
      piece_paddings_.push_back(static_cast<int64_t>(size) - bytes);
    });
  }

  /// A peak that no moment shows must still reach the chart.
  void note_spike(size_t moment) {
    if (highest_ > std::max(reserved_, reserved_before_)) {
      spike_moments_.push_back(static_cast<int64_t>(moment));
      spike_bytes_.push_back(highest_);
    }
    highest_ = reserved_before_ = reserved_;
  }

  void close_moments_before(uint32_t event) {
    const std::vector<uint32_t>& moments = outline_.moments();
    for (; next_moment_ < moments.size() && moments[next_moment_] < event; ++next_moment_) {
      note_spike(next_moment_);
      // A whole page adds these up by itself.
      if (outline_.is_whole()) continue;
      const std::array now{reserved_, block_count_, live_, required_, idle_};
      for (size_t total = 0; total < now.size(); ++total) totals_[total].push_back(now[total]);
    }
  }

  /// Keeps the blocks of the kept requests, and the largest others that are held at some moment.
  void drop_blocks_without_room() {
    if (outline_.is_whole()) return;
    std::erase_if(blocks_, [&](const Block& block) {
      return !block.holds_kept_request &&
             outline_.moment_from(block.acquired) == outline_.moment_from(block.released);
    });
    const auto room = static_cast<uint32_t>(
        std::ranges::count(blocks_, true, &Block::holds_kept_request) + outline_.room() / 4);
    std::vector<Block> chosen;
    for (const uint32_t place :
         largest_by_area(static_cast<uint32_t>(blocks_.size()), room, [&](uint32_t each) {
           const Block& block = blocks_[each];
           return block.holds_kept_request
                      ? HUGE_VAL
                      : static_cast<double>(block.size) * (block.released - block.acquired);
         }))
      chosen.push_back(blocks_[place]);
    blocks_ = std::move(chosen);
    for (int64_t& block : piece_blocks_)
      block = std::ranges::lower_bound(blocks_, block, {}, &Block::number) - blocks_.begin();
  }

  /// Gives each block its place on the map's vertical axis.
  void stack_blocks() {
    std::vector<const Block*> by_release;
    for (const Block& block : blocks_) {
      if (block.acquired < block.released) by_release.push_back(&block);
    }
    std::ranges::stable_sort(by_release, {}, &Block::released);
    Shelves shelves;
    auto next = by_release.begin();
    for (Block& block : blocks_) {
      for (; next != by_release.end() && (*next)->released <= block.acquired; ++next)
        shelves.give_back((*next)->base, (*next)->size);
      if (block.acquired < block.released) block.base = shelves.take(block.size);
    }
  }

  Json blocks() const {
    const auto each = [&](auto value_of) {
      Numbers numbers;
      numbers.reserve(blocks_.size());
      for (const Block& block : blocks_)
        numbers.push_back(static_cast<int64_t>(std::invoke(value_of, block)));
      return numbers;
    };
    const auto born = [&](const Block& block) { return outline_.time_of(block.acquired); };
    return {{"number", step_column(each(&Block::number))},
            {"born", step_column(each(born))},
            {"life", plain_column(each([&](const Block& block) -> int64_t {
               return block.released == end_ ? -1 : outline_.time_of(block.released) - born(block);
             }))},
            {"size", plain_column(each(&Block::size))},
            {"base", plain_column(each(&Block::base))}};
  }

  const TraceIndex& index_;
  const Outline& outline_;
  const ReplayLog& log_;
  /// The event after the last one that the policy began.
  uint32_t end_;

  std::vector<Block> blocks_;
  std::vector<uint32_t> number_by_id_;
  size_t next_kept_ = 0;
  size_t next_moment_ = 0;
  int64_t reserved_ = 0;
  int64_t reserved_before_ = 0;
  int64_t highest_ = 0;
  int64_t block_count_ = 0;
  int64_t live_ = 0;
  int64_t required_ = 0;
  int64_t idle_ = 0;

  Numbers piece_requests_;
  Numbers piece_blocks_;
  Numbers piece_offsets_;
  Numbers piece_paddings_;
  Numbers spike_moments_;
  Numbers spike_bytes_;
  std::array<Numbers, 5> totals_;
};

}  // namespace

std::string pack_replay(const TraceIndex& index, const Outline& outline, const Result& result,
                        const ReplayLog& log) {
  return pack(ReplayPacker(index, outline, result, log).write());
}

}  // namespace vkpool
