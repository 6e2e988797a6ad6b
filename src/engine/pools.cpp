#include "engine/pools.h"

#include <fmt/format.h>

#include "core/stopwatch.h"
#include "core/vulkan_flags.h"

namespace vkpool {

/// Adds a scope's time to the policy's, or with a sign of -1 takes it off again.
class Pools::Timed {
 public:
  Timed(Pools& pools, int sign) : pools_(pools), sign_(sign) {
    if (pools_.timing_weight_ != 0) watch_.emplace();
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    if (watch_) pools_.policy_seconds_ += watch_->seconds() * sign_ * pools_.timing_weight_;
  }

 private:
  Pools& pools_;
  int sign_;
  std::optional<Stopwatch> watch_;
};

class Pools::Pool final : public Backing, public SparseBacking {
 public:
  Pool(Pools& owner, uint32_t index, uint32_t memory_type)
      : owner_(owner),
        index_(index),
        memory_type_(memory_type),
        policy_(owner.factory_.create(*this)) {
    if (auto* listener = dynamic_cast<PhaseListener*>(policy_.get()))
      owner.listeners_.push_back(listener);
    if (owner.prefetcher_ == nullptr) owner.prefetcher_ = dynamic_cast<Prefetcher*>(policy_.get());
  }

  Policy& policy() { return *policy_; }

  std::optional<BlockId> acquire(uint64_t size) override { return acquire_for(std::nullopt, size); }

  std::optional<BlockId> acquire_dedicated(uint64_t size) override {
    // Vulkan allows a dedicated allocation only of exactly the required size.
    if (size != owner_.dedicated_size_) return acquire(size);
    return owner_.dedicated_block_ = acquire_for(owner_.dedicated_to_, size);
  }

  void release(BlockId block) override {
    const Timed not_the_policys(owner_, -1);
    if (auto fault = owner_.checker_.check_release(block, index_)) {
      report_illegal(std::move(*fault));
      return;
    }
    owner_.handles_.evict(block);
    owner_.ledger_.release(block);
  }

  void continue_in(std::span<const BlockId> blocks) override {
    if (owner_.handles_.device_has_handles() && !owner_.fault_)
      owner_.fault_ = {Status::no_memory_type,
                       "this policy joins pages, which a real device can do only with sparse "
                       "binding; use -d sim"};
    owner_.further_blocks_.assign(blocks.begin(), blocks.end());
  }

  void clear_other_pools() override {
    for (const auto& pool : owner_.pools_) {
      if (pool && pool.get() != this) pool->policy().clear();
    }
  }

  void refuse(std::string reason) override {
    owner_.refusal_ = Failure::refusal(Status::out_of_memory, RefusedBy::policy, std::move(reason));
  }

  const DeviceLimits& limits() const override { return owner_.device_.limits; }

  bool is_host_visible() const override {
    return !owner_.device_.ideal &&
           (owner_.device_.types[memory_type_].flags & memory_flag::kHostVisible) != 0;
  }

  MemoryUse memory_use() const override { return owner_.ledger_.memory_use(memory_type_); }

  SparseBacking* sparse() override {
    owner_.asked_for_sparse_ = true;
    return can_bind_sparsely(owner_.device_, memory_type_) ? this : nullptr;
  }

  uint64_t page_size() const override { return owner_.device_.sparse.value().page_size; }

  std::optional<ViewId> bind_view(uint8_t view_class, std::span<const PageRun> runs) override {
    const Timed not_the_policys(owner_, -1);
    const std::optional<uint64_t> usage = owner_.resolver_.usage_of_view_class(view_class);
    if (!usage) report_illegal(fmt::format("no request has the view class {}", view_class));
    if (auto fault = owner_.checker_.check_bind(runs, index_, page_size()))
      report_illegal(std::move(*fault));
    if (owner_.fault_ || !usage) return std::nullopt;
    return granted(owner_.ledger_.bind_view(index_, view_class, *usage, runs));
  }

  void destroy_view(ViewId view) override {
    const Timed not_the_policys(owner_, -1);
    if (auto fault = owner_.checker_.check_destroy(view, index_))
      return report_illegal(std::move(*fault));
    owner_.ledger_.destroy_view(view);
  }

 private:
  std::optional<BlockId> acquire_for(std::optional<ResourceId> resource, uint64_t size) {
    const Timed not_the_policys(owner_, -1);
    if (size == 0) report_illegal("the policy asked for a block of 0 bytes");
    if (owner_.fault_) return std::nullopt;
    return granted(owner_.ledger_.acquire(index_, memory_type_, size, resource));
  }

  std::optional<uint32_t> granted(const Outcome<uint32_t>& id) {
    if (id) return *id;
    (id.failure().status == Status::device_lost ? owner_.fault_ : owner_.refusal_) = id.failure();
    return std::nullopt;
  }

  void report_illegal(std::string cause) {
    if (!owner_.fault_) owner_.fault_ = {Status::corrupt, std::move(cause)};
  }

  Pools& owner_;
  uint32_t index_;
  uint32_t memory_type_;
  std::unique_ptr<Policy> policy_;
};

Pools::Pools(const PolicyFactory& factory, const DeviceInfo& device, Ledger& ledger,
             Checker& checker, HandleCache& handles, const SpecResolver& resolver)
    : factory_(factory),
      device_(device),
      ledger_(ledger),
      checker_(checker),
      handles_(handles),
      resolver_(resolver),
      images_apart_(device.limits.granularity > 1 && !factory.handles_granularity),
      ready_(device.types.size() * 2),
      pools_(ready_.size()) {}

Pools::~Pools() = default;

std::optional<Placement> Pools::allocate_in_full(const Request& request) {
  const uint32_t index = pool_for(request);
  refusal_.reset();
  if (!pools_[index]) pools_[index] = std::make_unique<Pool>(*this, index, request.memory_type);
  ready_[index] = &pools_[index]->policy();
  const Timed timed(*this, 1);
  return ready_[index]->allocate(request);
}

void Pools::deallocate_timed(uint32_t pool, const Placement& placement) {
  const Timed timed(*this, 1);
  pools_[pool]->policy().deallocate(placement);
}

void Pools::clear() {
  const Timed timed(*this, 1);
  for (const auto& pool : pools_) {
    if (pool) pool->policy().clear();
  }
}

void Pools::begin_phase() {
  const Timed timed(*this, 1);
  for (PhaseListener* listener : listeners_) listener->begin_phase();
}

Failure Pools::refusal() const {
  return refusal_.value_or(
      Failure{Status::out_of_memory,
              "the policy failed it, though nothing was refused, and gave no reason"});
}

}  // namespace vkpool
