// PyTorch's CUDA caching allocator at commit 001074d25084. Its segments are our blocks.

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"
#include "core/text.h"
#include "policy/conventions.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

/// Has an entry for each doubling of size from 1 MB to 64 GB.
using Divisions = std::array<uint64_t, 16>;

struct TorchSettings {
  uint64_t max_split = kUnlimited;
  Divisions divisions{};
  std::optional<Ratio> collection_threshold;
};

size_t doubling_of(uint64_t size) {
  return std::min<size_t>(std::bit_width(size / kMB | 1) - 1, Divisions().size() - 1);
}

uint64_t read_power_of_two(std::string_view text) {
  const uint64_t number = parse_count(text);
  if (number > kMaxAlignment || (number != 0 && !std::has_single_bit(number)))
    fail("{} is not a power of two", quote(text));
  return number;
}

/// Reads "4", or "[256:1,512:2,>:8]" with sizes in MB.
Divisions read_divisions(std::string_view text) try {
  Divisions divisions{};
  if (!remove_prefix(text, "[") || !remove_suffix(text, "]")) {
    divisions.fill(read_power_of_two(text));
    return divisions;
  }
  size_t next = 0;
  for (const std::string_view entry : split(text, ",")) {
    const auto parts = split(entry, ":");
    if (parts.size() != 2) fail("write a number, or a list such as [256:1,512:2,>:8]");
    const bool rest = trim(parts[0]) == ">";
    const uint64_t from = rest ? kUnlimited : read_power_of_two(parts[0]) * kMB;
    const size_t last = doubling_of(from);
    if (from == 0 || last < next) fail("its keys must rise from 1, with > last");
    for (size_t place = rest || next == 0 ? next : last; place <= last; ++place)
      divisions[place] = read_power_of_two(parts[1]);
    next = last + 1;
  }
  if (next == 0) fail("the list is empty");
  return divisions;
} catch (const InputError& error) {
  fail("option roundup_power2_divisions: {}", error.what());
}

class TorchCaching final : public Policy {
 public:
  TorchCaching(Backing& backing, const TorchSettings& settings)
      : backing_(backing), settings_(settings), holes_(backing) {}

  std::optional<Placement> allocate(const Request& request) override {
    if (request.separate) return place_in_own_block(backing_, request);
    const uint64_t size = round_size(padded_size(request, kGrain));
    const bool large = size > kMB;
    const uint32_t group = request.stream * 2 + (large ? 1 : 0);
    clock_ += large ? 1 : 0;

    RangeId hole = holes_.index().smallest(size, group);
    if (hole == kNone || is_oversize(holes_[hole].size, size)) hole = add_block(size, group);
    if (hole == kNone) return std::nullopt;
    const uint64_t leftover = holes_[hole].size - size;
    const bool split = large ? size < settings_.max_split && leftover > kMB : leftover >= kGrain;
    return holes_.placement(holes_.take(hole, split ? size : size + leftover), request.alignment);
  }

  void deallocate(const Placement& placement) override {
    if (release_own_block(backing_, placement)) return;
    holes_.give_back(static_cast<RangeId>(placement.token));
    grow_to(last_return_, placement.block) = clock_;
  }

  void clear() override { holes_.release_unused(); }

 private:
  static constexpr uint64_t kGrain = 512;
  static constexpr uint64_t kLargeBlock = 20 * kMB;

  uint64_t round_size(uint64_t size) const {
    const uint64_t divisions = settings_.divisions[doubling_of(size)];
    return align_up(size, divisions > 1 && size > kGrain * divisions
                              ? std::bit_floor(size) / divisions
                              : kGrain);
  }

  bool is_oversize(uint64_t hole, uint64_t size) const {
    return size < settings_.max_split ? hole >= settings_.max_split : hole >= size + kLargeBlock;
  }

  RangeId add_block(uint64_t size, uint32_t group) {
    uint64_t bytes = size < 10 * kMB ? kLargeBlock : align_up(size, 2 * kMB);
    if (size <= kMB) bytes = 2 * kMB;
    collect_garbage();
    RangeId hole = holes_.grow(bytes, group);
    if (hole == kNone && release_oversize(size, group)) hole = holes_.grow(bytes, group);
    if (hole != kNone) return hole;
    clear();
    backing_.clear_other_pools();
    return holes_.grow(bytes, group);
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
  /// Grouped by stream, and by pool: small is even and large is odd.
  Holes<BySize> holes_;
  /// Counts the large pool's requests.
  uint64_t clock_ = 0;
  /// Indexed by block. For an unused block, this is when its hole last changed.
  std::vector<uint64_t> last_return_;
};

PolicyFactory configure_torch(const Options& options) {
  if (options.flag("expandable_segments"))
    fail(
        "expandable_segments is not modelled: it maps pages on demand, which Vulkan can do only "
        "with sparse binding");
  TorchSettings settings{.collection_threshold =
                             options.optional_ratio("garbage_collection_threshold")};
  if (const auto megabytes = options.optional_size("max_split_size_mb"))
    settings.max_split = *megabytes * kMB;
  if (options.optional_size("roundup_power2_divisions"))
    settings.divisions = read_divisions(options.text("roundup_power2_divisions"));
  if (const auto& threshold = settings.collection_threshold;
      threshold && (threshold->billionths == 0 || threshold->billionths >= Ratio::kOne)) {
    fail("option garbage_collection_threshold must lie between 0 and 1, such as 0.8");
  }
  return {
      [settings](Backing& backing) { return std::make_unique<TorchCaching>(backing, settings); }};
}

Environment torch_environment(const Options& options) {
  std::vector<std::string> parts;
  if (const auto megabytes = options.optional_size("max_split_size_mb"))
    parts.push_back(fmt::format("max_split_size_mb:{}", *megabytes));
  if (options.optional_size("roundup_power2_divisions"))
    parts.push_back("roundup_power2_divisions:" + options.text("roundup_power2_divisions"));
  if (const auto threshold = options.optional_ratio("garbage_collection_threshold"))
    parts.push_back(fmt::format("garbage_collection_threshold:{}", threshold->value()));
  return {"PYTORCH_CUDA_ALLOC_CONF", join(parts, ",")};
}

}  // namespace

PolicyInfo torch_caching_policy() {
  return {
      .name = "torch-caching",
      .summary =
          "PyTorch's CUDA caching allocator: best fit in a small and a large pool for each stream.",
      .options = {{"max_split_size_mb", OptionType::count, kOptionOff,
                   "blocks of this many MB or more are never split", 20, "off|20..512"},
                  {"roundup_power2_divisions", OptionType::text, kOptionOff,
                   "round sizes to this many steps in each doubling: 4, or [256:1,>:4]", 0,
                   "off|2|4|8|16"},
                  {"garbage_collection_threshold", OptionType::ratio, kOptionOff,
                   "release old blocks above this share of --budget"},
                  {"expandable_segments", OptionType::flag, "false",
                   "not modelled; true is refused"}},
      .configure = configure_torch,
      .environment = torch_environment,
  };
}

}  // namespace vkpool
