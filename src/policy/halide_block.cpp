// Halide's Vulkan block allocator at commit abbf7ff983dc.

#include <absl/container/btree_map.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/error.h"
#include "core/slots.h"
#include "core/text.h"
#include "policy/ranges/first_fit_tree.h"
#include "policy/ranges/ranges.h"
#include "policy/registry.h"
#include "policy/trim.h"

namespace vkpool {
namespace {

/// The five numbers of HL_VK_ALLOC_CONFIG, with sizes in bytes. Zero is no constraint.
struct HalideSettings {
  uint64_t max_pool = 0;
  uint64_t min_block = 0;
  uint64_t max_block = 0;
  uint64_t max_blocks = 0;
  uint64_t multiple = 0;
};

/// The first three numbers are in MB.
std::vector<uint64_t> read_halide_config(std::string_view text) try {
  const auto fields = split(text, ":;");
  const auto separators = std::ranges::count(text, ':') + std::ranges::count(text, ';');
  if (fields.size() > 5 || fields.size() != static_cast<size_t>(separators) + 1)
    fail("write one to five numbers, none left empty, as in 0:32:0:0:32");
  std::vector<uint64_t> values;
  values.reserve(fields.size());
  for (const std::string_view field : fields) {
    values.push_back(
        parse_size(std::to_string(parse_count(field)) + (values.size() < 3 ? "MB" : "")));
  }
  return values;
} catch (const InputError& error) {
  fail("option config: {}", error.what());
}

HalideSettings read_halide_settings(const Options& options) {
  constexpr std::array kNames{"max_pool", "min_block", "max_block", "max_blocks", "multiple"};
  const auto given = options.optional_size("config") ? read_halide_config(options.text("config"))
                                                     : std::vector<uint64_t>();
  std::array<uint64_t, kNames.size()> values{};
  for (size_t place = 0; place < values.size(); ++place) {
    const bool from_config = place < given.size() && !options.given(kNames[place]);
    values[place] = from_config ? given[place] : options.size(kNames[place]);
  }
  return {values[0], values[1], values[2], values[3], values[4]};
}

class HalideBlock final : public Policy {
 public:
  HalideBlock(Backing& backing, const HalideSettings& settings, bool trim)
      : backing_(backing), settings_(settings), trim_(trim) {}

  std::optional<Placement> allocate(const Request& request) override {
    const uint64_t multiple = settings_.multiple > request.alignment ? settings_.multiple : 1;
    const uint64_t size = align_up(divide_up(request.size, multiple) * multiple, request.alignment);
    RangeId region = find_region(request, size);
    if (region == kNone) {
      region = retry_after_trim(backing_, *this, trim_, [&] {
                 return add_block(request, size);
               }).value_or(kNone);
      if (region == kNone) return std::nullopt;
    }
    occupy(region, size);
    return Placement{ranges_[region].block, ranges_[region].offset, region};
  }

  void deallocate(const Placement& placement) override {
    const auto region = static_cast<RangeId>(placement.token);
    ranges_[region].free = true;
    list_free(region);
    if (ranges_.is_hole(ranges_[region].below)) seams_.emplace(place_of(region), region);
    if (const RangeId above = ranges_[region].above; ranges_.is_hole(above))
      seams_.emplace(place_of(above), above);
    blocks_[placement.block].used -= ranges_[region].size;
    list_block(placement.block);
  }

  void clear() override {
    while (!seams_.empty()) merge_free_regions(ranges_[seams_.begin()->second].block);
    list_idle_blocks();
    for (size_t list = 0; list < kLists; ++list) {
      for (BlockId id = kNone; (id = idle_blocks_.first_fit(list, 1)) != kNone;) {
        const RegionList& block = blocks_[id];
        idle_blocks_.erase(list, block.place);
        shared_blocks_.erase(list, block.place);
        free_regions_.erase(id, 0);
        ranges_.remove(block.first);
        pool_bytes_ -= block.size;
        --block_count_;
        backing_.release(id);
      }
    }
  }

 private:
  /// A block and an offset.
  using Place = std::pair<BlockId, uint64_t>;
  /// Each alignment has a list of blocks.
  static constexpr size_t kLists = std::bit_width(kMaxAlignment);
  static size_t list_for(const Request& request) { return std::countr_zero(request.alignment); }

  struct RegionList {
    uint64_t size = 0;
    uint64_t used = 0;
    RangeId first = kNone;
    bool dedicated = false;
    size_t list = 0;
    /// A newer block has an earlier place.
    uint64_t place = 0;
    bool in_changed = false;
  };

  Place place_of(RangeId region) const { return {ranges_[region].block, ranges_[region].offset}; }
  void list_free(RangeId region) {
    free_regions_.set(ranges_[region].block, ranges_[region].offset, ranges_[region].size, region);
  }

  void list_block(BlockId id) {
    RegionList& block = blocks_[id];
    const bool is_shared = block.used == 0 || !block.dedicated;
    shared_blocks_.set(block.list, block.place, is_shared ? block.size - block.used : 0, id);
    if (!std::exchange(block.in_changed, true)) changed_.push_back(id);
  }

  void list_idle_blocks() {
    for (const BlockId id : changed_) {
      RegionList& block = blocks_[id];
      idle_blocks_.set(block.list, block.place, block.used == 0 ? block.size : 0, id);
      block.in_changed = false;
    }
    changed_.clear();
  }

  /// Only the newest block with enough spare bytes is tried, whether or not they are in one piece.
  RangeId find_region(const Request& request, uint64_t size) {
    if (request.separate) list_idle_blocks();
    const BlockId block = (request.separate ? idle_blocks_ : shared_blocks_)
                              .first_fit(list_for(request), request.size);
    if (block == kNone) return kNone;
    if (const RangeId region = free_regions_.first_fit(block, size); region != kNone) return region;
    merge_free_regions(block);
    return free_regions_.first_fit(block, size);
  }

  void occupy(RangeId region, uint64_t size) {
    free_regions_.erase(ranges_[region].block, ranges_[region].offset);
    if (ranges_.is_hole(ranges_[region].below)) seams_.erase(place_of(region));
    if (size < ranges_[region].size) {
      list_free(ranges_.split(region, size));
    } else if (ranges_.is_hole(ranges_[region].above)) {
      seams_.erase(place_of(ranges_[region].above));
    }
    ranges_[region].free = false;
    blocks_[ranges_[region].block].used += size;
    list_block(ranges_[region].block);
  }

  void merge_free_regions(BlockId block) {
    auto seam = seams_.lower_bound({block, 0});
    for (; seam != seams_.end() && seam->first.first == block; seam = seams_.erase(seam)) {
      const RangeId below = ranges_[seam->second].below;
      free_regions_.erase(block, seam->first.second);
      ranges_.absorb_above(below);
      list_free(below);
    }
  }

  std::string broken_setting(uint64_t size) const {
    if (settings_.max_block != 0 && size > settings_.max_block)
      return fmt::format("{} exceed max_block, {}", format_exact_size(size),
                         format_exact_size(settings_.max_block));
    if (settings_.max_pool != 0 && pool_bytes_ >= settings_.max_pool)
      return "the pool has reached max_pool, " + format_exact_size(settings_.max_pool);
    if (settings_.max_blocks != 0 && block_count_ >= settings_.max_blocks)
      return "the pool has reached max_blocks, " + format_count(settings_.max_blocks);
    return "";
  }

  std::optional<RangeId> add_block(const Request& request, uint64_t size) {
    if (std::string reason = broken_setting(request.size); !reason.empty()) {
      backing_.refuse(std::move(reason));
      return std::nullopt;
    }
    const uint64_t least =
        std::min(settings_.min_block, settings_.max_block == 0 ? kUnlimited : settings_.max_block);
    const uint64_t bytes = align_up(std::max(size, least), request.alignment);
    const auto id = backing_.acquire(bytes);
    if (!id) return std::nullopt;
    pool_bytes_ += bytes;
    ++block_count_;
    const RangeId region = ranges_.add_block(*id, bytes);
    grow_to(blocks_, *id) = {bytes, 0, region, request.separate, list_for(request), --front_};
    return region;
  }

  Backing& backing_;
  HalideSettings settings_;
  bool trim_;
  Ranges ranges_;
  std::vector<RegionList> blocks_;
  /// The blocks that a `separate` request may use, and those that any other may, by spare bytes.
  FirstFitTree<uint64_t> idle_blocks_;
  FirstFitTree<uint64_t> shared_blocks_;
  /// `idle_blocks_` is seldom needed, so these blocks wait to be listed there.
  std::vector<BlockId> changed_;
  uint64_t front_ = UINT64_MAX;
  /// Each block has a list of them, by offset.
  FirstFitTree<uint64_t> free_regions_;
  /// The free regions that lie on another, and are not merged with it yet.
  absl::btree_map<Place, RangeId> seams_;
  uint64_t pool_bytes_ = 0;
  uint64_t block_count_ = 0;
};

PolicyFactory configure_halide(const Options& options) {
  return {[settings = read_halide_settings(options), trim = options.flag(kTrimOption.name)](
              Backing& backing) { return std::make_unique<HalideBlock>(backing, settings, trim); }};
}

Environment halide_environment(const Options& options, std::string_view /*current*/) {
  const HalideSettings settings = read_halide_settings(options);
  const HalideSettings usual = read_halide_settings(Options(halide_block_policy().options, ""));
  const auto fields = [](const HalideSettings& of) {
    return std::array{of.max_pool, of.min_block, of.max_block, of.max_blocks, of.multiple};
  };
  // Fields left out at the end keep their defaults, one of which is less than an MB.
  std::vector<std::string> parts;
  for (size_t place = fields(usual).size(); place-- > 0;) {
    const uint64_t value = fields(settings)[place];
    if (parts.empty() && value == fields(usual)[place]) continue;
    if (place < 3 && value % kMB != 0) return {"HL_VK_ALLOC_CONFIG"};
    parts.insert(parts.begin(), std::to_string(place < 3 ? value / kMB : value));
  }
  return {"HL_VK_ALLOC_CONFIG", join(parts, ":")};
}

}  // namespace

PolicyInfo halide_block_policy() {
  return {
      .name = "halide-block",
      .summary =
          "Halide's Vulkan allocator: first fit in the newest block with enough spare bytes.",
      .options = {{"max_pool", OptionType::size, "0",
                   "no block is added once the pool is this large; 0 for no limit"},
                  {"min_block", OptionType::size, "4096", "the least size of a block", 0,
                   "1MB..256MB"},
                  {"max_block", OptionType::size, "0", "larger requests fail; 0 for no limit"},
                  {"max_blocks", OptionType::count, "0", "the most blocks; 0 for no limit"},
                  {"multiple", OptionType::size, "32",
                   "sizes are rounded up to this, or to a larger alignment"},
                  {"config", OptionType::text, kOptionOff,
                   "the five above as HL_VK_ALLOC_CONFIG has them, such as 0:32"},
                  kTrimOption},
      .configure = configure_halide,
      .environment = halide_environment,
  };
}

}  // namespace vkpool
