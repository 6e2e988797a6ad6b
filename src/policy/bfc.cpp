// TensorFlow's and XLA's BFCAllocator, from google/tsl at commit 8f1df69e1217.

#include "policy/conventions.h"
#include "policy/ranges/holes.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

class Bfc final : public Policy {
 public:
  Bfc(Backing& backing, const Options& options)
      : backing_(backing),
        holes_(backing),
        collect_(options.flag("garbage_collection")),
        growth_(options.flag("allow_growth") ? 2 * kMB : limit()) {}

  std::optional<Placement> allocate(const Request& request) override {
    if (request.separate) return place_in_own_block(backing_, request);
    if (growth_ == kUnlimited) {
      backing_.refuse(
          "allow_growth=false takes all memory at once, and this device has no limit; set "
          "--budget");
      return std::nullopt;
    }
    const uint64_t size = align_up(padded_size(request, kGrain), kGrain);
    RangeId hole = holes_.index().smallest(size);
    if (hole == kNone) hole = grow(size);
    if (hole == kNone && collect_ && collect_garbage(size)) hole = grow(size);
    if (hole == kNone) return std::nullopt;

    const uint64_t whole = holes_[hole].size;
    const bool split = whole / 2 >= size || whole - size >= 128 * kMB;
    return holes_.placement(holes_.take(hole, split ? size : whole), request.alignment);
  }

  void deallocate(const Placement& placement) override {
    if (!release_own_block(backing_, placement))
      holes_.give_back(static_cast<RangeId>(placement.token));
  }

 private:
  static constexpr uint64_t kGrain = 256;

  uint64_t limit() const {
    const MemoryUse use = backing_.memory_use();
    const uint64_t limit = std::min(use.budget, use.heap_size);
    return limit == kUnlimited ? limit : align_up(std::clamp<uint64_t>(limit, 1, kMaxSize), kGrain);
  }

  uint64_t room() const {
    const MemoryUse use = backing_.memory_use();
    return std::min(use.budget - use.reserved, use.heap_size - use.heap_reserved) / kGrain * kGrain;
  }

  RangeId grow(uint64_t size) {
    // The original fails at once here. Asking anyway lets the ledger name the limit.
    if (size > room()) return holes_.grow(size);
    const bool large_enough = growth_ >= size;
    while (growth_ < size) growth_ *= 2;

    for (uint64_t bytes = std::min(growth_, room()); bytes >= size;) {
      if (const RangeId hole = holes_.grow(bytes); hole != kNone) {
        if (large_enough && growth_ <= kMaxSize) growth_ *= 2;
        return hole;
      }
      // Shrink by at least one grain, because rounding up would keep a tiny size unchanged for
      // ever.
      bytes = std::min(align_up(bytes / 10 * 9 + bytes % 10 * 9 / 10, kGrain), bytes - kGrain);
    }
    return kNone;
  }

  bool collect_garbage(uint64_t size) {
    uint64_t unused = 0;
    for (const RangeId hole : holes_.unused()) unused += holes_[hole].size;
    if (unused == 0 || size - std::min(size, unused) > room()) return false;
    holes_.release_unused();
    return true;
  }

  Backing& backing_;
  Holes<BySize> holes_;
  bool collect_;
  uint64_t growth_;
};

}  // namespace

PolicyInfo bfc_policy() {
  return {
      .name = "bfc",
      .summary =
          "TensorFlow's and XLA's best fit with coalescing, over blocks that double in size.",
      .options = {{"allow_growth", OptionType::flag, "true",
                   "false takes the whole budget or heap at once"},
                  {"garbage_collection", OptionType::flag, "false",
                   "release unused blocks when it cannot grow", 0, "false|true"}},
      .configure = factory_of<Bfc>,
  };
}

}  // namespace vkpool
