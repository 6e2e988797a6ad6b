// PyTorch's CUDA caching allocator at commit 001074d25084. Its segments are our blocks.

#include <algorithm>
#include <map>

#include "core/text.h"
#include "policy/conventions.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"
#include "policy/torch/model.h"

namespace vkpool {
namespace {

class TorchCaching final : public Policy {
 public:
  TorchCaching(Backing& backing, const TorchSettings& settings, TorchFollower follower)
      : backing_(backing), settings_(settings), follower_(follower), holes_(backing) {}

  std::optional<Placement> allocate(const Request& request) override {
    for (const TorchFollower::Segment& segment : follower_.begin_request()) restore(segment);
    if (follower_.must_clear()) clear();
    if (request.separate) return place_in_own_block(backing_, request);
    const uint64_t size = settings_.round_size(padded_size(request, kGrain));
    const bool large = size > TorchSettings::kLargestSmall;
    const uint32_t group = group_of(request.stream, large);
    clock_ += large ? 1 : 0;
    if (const RangeId older = take_older(size); older != kNone)
      return placement_of(older, request, 0);

    RangeId hole = holes_.index().smallest(size, group);
    const bool grows = hole == kNone || settings_.is_oversize(holes_[hole].size, size);
    if (grows) hole = add_block(size, group);
    if (hole == kNone) return std::nullopt;
    const uint64_t leftover = holes_[hole].size - size;
    const uint64_t growth = grows ? holes_[hole].size : 0;
    return placement_of(holes_.take(hole, splits(size, leftover, large) ? size : size + leftover),
                        request, growth);
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    holes_.give_back(static_cast<RangeId>(placement.token));
    grow_to(last_return_, placement.block) = clock_;
  }

  void clear() override {
    for (const RangeId hole : holes_.unused()) {
      if (!follower_.is_private(holes_.block(holes_[hole].block).group / 2)) holes_.release(hole);
    }
  }

 private:
  static constexpr uint64_t kGrain = TorchSettings::kGrain;

  static uint32_t group_of(uint32_t stream, bool large) { return stream * 2 + (large ? 1 : 0); }

  bool splits(uint64_t size, uint64_t leftover, bool large) const {
    return large ? size < settings_.max_split && leftover > kMB : leftover >= kGrain;
  }

  /// A block's serial is its address, where a snapshot gives that.
  Placement placement_of(RangeId range, const Request& request, uint64_t growth) {
    follower_.end_request(holes_.block(holes_[range].block).serial + holes_[range].offset, growth);
    return holes_.placement(range, request.alignment);
  }

  void restore(const TorchFollower::Segment& segment) {
    if (segment.size == 0 || segment.size % kGrain != 0) return;
    const RangeId hole = holes_.grow(
        segment.size, group_of(segment.stream, segment.size != TorchSettings::kSmallSegment),
        segment.address);
    if (hole == kNone) return;
    grow_to(last_return_, holes_[hole].block) = 0;
    restored_[segment.address] = holes_[hole].block;
  }

  /// Puts a request from before the history where it was. Returns `kNone` if that is not possible.
  RangeId take_older(uint64_t size) {
    const std::optional<uint64_t> address = follower_.older_address();
    const auto after = address ? restored_.upper_bound(*address) : restored_.begin();
    if (after == restored_.begin()) return kNone;
    const auto [start, id] = *std::prev(after);
    const auto& block = holes_.block(id);
    const uint64_t offset = *address - start;
    if (block.first == kNone || block.serial != start || offset >= block.size ||
        offset % kGrain != 0)
      return kNone;
    RangeId hole = block.first;
    while (holes_[hole].offset + holes_[hole].size <= offset) hole = holes_[hole].above;
    const uint64_t room = holes_[hole].offset + holes_[hole].size - offset;
    if (!holes_[hole].free || size > room) return kNone;
    // The snapshot gives what was asked for, and a remainder that was too small to split is part of
    // it.
    const uint64_t until_next =
        std::min(room, follower_.next_older_address().value_or(UINT64_MAX) - *address);
    const uint64_t leftover = until_next - std::min(until_next, size);
    const bool keeps_leftover = block.group % 2 == 1 && leftover <= kMB;
    return holes_.take(hole, keeps_leftover ? size + leftover : size, offset - holes_[hole].offset);
  }

  /// The driver's choice of address settles ties between holes, so the recorded one is used.
  RangeId grow(uint64_t bytes, uint32_t group) {
    const auto recorded = follower_.new_segments();
    const bool is_known = !recorded.empty() && recorded.back().size == bytes;
    return holes_.grow(bytes, group,
                       is_known ? std::optional(recorded.back().address) : std::nullopt);
  }

  RangeId add_block(uint64_t size, uint32_t group) {
    constexpr uint64_t kLeastWithOwnSegment = 10 * kMB;
    uint64_t bytes = size < kLeastWithOwnSegment ? TorchSettings::kLargeSegment
                                                 : align_up(size, TorchSettings::kSmallSegment);
    if (size <= TorchSettings::kLargestSmall) bytes = TorchSettings::kSmallSegment;
    collect_garbage();
    RangeId hole = grow(bytes, group);
    if (hole == kNone && release_oversize(size, group)) hole = grow(bytes, group);
    if (hole != kNone) return hole;
    clear();
    backing_.clear_other_pools();
    return grow(bytes, group);
  }

  /// Returns true if it released enough memory.
  bool release_oversize(uint64_t size, uint32_t group) {
    if (settings_.max_split == kUnlimited) return false;
    const uint64_t wanted = std::max(size, settings_.max_split);
    std::vector<RangeId> oversize;
    for (auto [hole, end] = holes_.index().at_least(settings_.max_split, group); hole != end;
         ++hole) {
      if (!holes_[hole->second].is_whole_block()) continue;
      if (holes_[hole->second].size >= wanted) {
        holes_.release(hole->second);
        return true;
      }
      oversize.push_back(hole->second);
    }
    uint64_t released = 0;
    for (; released < wanted && !oversize.empty(); oversize.pop_back()) {
      released += holes_[oversize.back()].size;
      holes_.release(oversize.back());
    }
    return released >= wanted;
  }

  void collect_garbage() {
    const uint64_t budget = backing_.memory_use().budget;
    if (!settings_.collection_threshold || budget == kUnlimited) return;
    const auto age = [&](RangeId hole) { return clock_ - last_return_[holes_[hole].block]; };
    while (settings_.collection_threshold->compare(backing_.memory_use().reserved, budget) > 0) {
      std::vector<RangeId> unused = holes_.unused();
      std::erase_if(unused,
                    [&](RangeId hole) { return holes_.block(holes_[hole].block).group % 2 == 0; });
      if (unused.empty()) return;
      uint64_t total = 0;
      for (const RangeId hole : unused) total += age(hole);
      for (const RangeId hole : unused) {
        if (age(hole) * unused.size() >= total) holes_.release(hole);
      }
    }
  }

  Backing& backing_;
  TorchSettings settings_;
  TorchFollower follower_;
  /// The blocks from before the history, by address.
  std::map<uint64_t, BlockId> restored_;
  /// Grouped by stream, and by pool: small is even and large is odd.
  Holes<BySize> holes_;
  /// Counts the large pool's requests.
  uint64_t clock_ = 0;
  /// Indexed by block. For an unused block, this is when its hole last changed.
  std::vector<uint64_t> last_return_;
};

std::unique_ptr<Policy> make_torch_pool(Backing& backing, const TorchSettings& settings,
                                        TorchFollower follower) {
  if (settings.expandable) return make_expandable_segments(backing, settings, follower);
  return std::make_unique<TorchCaching>(backing, settings, follower);
}

PolicyFactory configure_torch(const Options& options) {
  return {[settings = read_torch_settings(options)](Backing& backing) {
    return make_torch_pool(backing, settings, {nullptr, nullptr});
  }};
}

Environment torch_environment(const Options& options, std::string_view conf) {
  return {"PYTORCH_CUDA_ALLOC_CONF", change_conf(conf, options), "PYTORCH_ALLOC_CONF"};
}

}  // namespace

bool is_torch_model(std::string_view policy) {
  return replace_all(to_lower(split_name(policy).name), "_", "-") == kTorchModel;
}

PolicyFactory torch_model_for(std::string_view policy, const TorchHistory& history,
                              TorchMatch* match) {
  const std::vector<OptionSpec> specs = torch_options();
  const TorchSettings settings = read_torch_settings(
      options_in_conf(change_conf(history.conf, Options(specs, split_name(policy).settings))));
  // Segments of one kind mean nothing to an allocator of the other.
  const bool same_kind =
      settings.expandable == read_torch_settings(options_in_conf(history.conf)).expandable;
  // The history goes to the first pool. Another is made only if requests spill to a second heap.
  const auto follower = std::make_shared<TorchFollower>(
      same_kind ? TorchFollower(&history, match) : TorchFollower::from_empty(history));
  return {[settings, follower](Backing& backing) {
    return make_torch_pool(backing, settings, std::exchange(*follower, {nullptr, nullptr}));
  }};
}

PolicyInfo torch_caching_policy() {
  return {
      .name = "torch-caching",
      .summary =
          "PyTorch's CUDA caching allocator: best fit in a small and a large pool for each stream.",
      .options = torch_options(),
      .configure = configure_torch,
      .environment = torch_environment,
  };
}

}  // namespace vkpool
