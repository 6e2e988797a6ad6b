#include "vulkan/vulkan_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/slots.h"
#include "core/units.h"
#include "device/memory_type.h"
#include "vulkan/pattern_writer.h"
#include "vulkan/sparse.h"

namespace vkpool {
namespace {

/// Freed memory waits for queued work; past this much, the work is finished at once instead.
constexpr uint64_t kMostRetiredBytes = 128 * kMB;

class OpenDevice final : public VulkanDevice {
 public:
  OpenDevice(std::unique_ptr<Context> context, bool device_addresses,
             std::function<void(DriverReport&)> finish_report)
      : finish_report_(std::move(finish_report)),
        adapter_(context->adapter()),
        info_(adapter_.info),
        own_context_(std::move(context)),
        context_(own_context_.get()),
        own_source_(std::in_place, *context_),
        source_(*own_source_),
        device_addresses_(device_addresses && context_->has_device_addresses()) {
    info_.sparse = probe_sparse_limits(*context_);
    if (context_->enabled(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) {
      budgets_.resize(adapter_.info.heaps.size());
      sample_budgets();
    }
  }

  OpenDevice(Context& context, DeviceInfo info, MemorySource& source)
      : adapter_(context.adapter()),
        info_(std::move(info)),
        context_(&context),
        source_(source),
        device_addresses_(context.has_device_addresses()) {
    info_.sparse = probe_sparse_limits(context);
  }

  ~OpenDevice() override {
    if (context_ != nullptr) shut_down();
  }

  const DeviceInfo& info() const override { return info_; }
  bool has_handles() const override { return true; }

  Outcome<MemoryId> allocate(uint32_t type, uint64_t size,
                             std::optional<ResourceId> dedicated_to) override {
    auto memory = attempt<MemoryId>([&] { return allocate_now(type, size, dedicated_to); });
    if (memory || retired_memory_.empty()) return memory;
    if (auto failure = finish()) return *failure;
    return attempt<MemoryId>([&] { return allocate_now(type, size, dedicated_to); });
  }

  void free(MemoryId memory) override {
    if (context_->is_borrowed()) return free_now(memory);
    retired_memory_.push_back(memories_[memory]);
    retired_bytes_ += memories_[memory].size;
    memories_.remove(memory);
    if (retired_bytes_ > kMostRetiredBytes) finish();  // A failure is kept for the next call.
    destroy_retired_if_unused();
  }

  Outcome<CreatedResource> create(const ResourceDesc& desc) override {
    return attempt<CreatedResource>([&] {
      resources_.reserve_one();
      const ResourceId id = resources_.add(create_resource(*context_, desc));
      return CreatedResource{id, resources_[id].requirements};
    });
  }

  std::optional<Failure> bind(ResourceId id, MemoryId memory, uint64_t offset) override {
    Resource& resource = resources_[id];
    resource.memory = memories_[memory].handle;
    resource.memory_type = memories_[memory].type;
    resource.offset = offset;
    resource.has_memory_to_itself = memories_[memory].dedicated;
    return failure_of(attempt<bool>([&] {
      bind_resource(*context_, resource);
      return true;
    }));
  }

  Outcome<ResourceId> create_view(uint64_t usage, std::span<const MemoryRun> runs) override {
    // A retired view still takes address space, which the ledger has already counted as free.
    const auto is_view = [&](ResourceId id) { return resources_[id].sparse; };
    if (std::ranges::any_of(retired_resources_, is_view)) finish();
    resources_.reserve_one();
    return attempt<ResourceId>([&] { return resources_.add(make_view(usage, runs)); });
  }

  void set_view_length(ResourceId view, uint64_t length) override {
    resources_[view].desc.size = length;
  }

  void mark_bound(ResourceId view) override { resources_[view].unbound = {}; }

  void destroy(ResourceId id) override {
    if (context_->is_borrowed()) return destroy_now(id);
    retired_resources_.push_back(id);
    destroy_retired_if_unused();
  }

  Outcome<bool> write(ResourceId id, const Pattern& pattern) override {
    return work([&](PatternWriter& writer) { return writer.write(resources_[id], pattern); });
  }

  Outcome<bool> check(ResourceId id, const Pattern& pattern, uint64_t ticket) override {
    return work(
        [&](PatternWriter& writer) { return writer.check(resources_[id], pattern, ticket); });
  }

  std::optional<Failure> finish() override {
    if (!writer_) return broken_;
    return failure_of(work([](PatternWriter& writer) {
      writer.finish();
      return true;
    }));
  }

  std::optional<Mismatch> mismatch() const override {
    return writer_ ? writer_->mismatch() : std::nullopt;
  }

  const DeviceMemory& memory(MemoryId id) const override { return memories_[id]; }
  const Resource& resource(ResourceId id) const override { return resources_[id]; }

  std::byte* map(MemoryId id) override {
    DeviceMemory& memory = memories_[id];
    if (memory.mapped == nullptr) {
      require_success(context_->vk().vkMapMemory(context_->device(), memory.handle, 0,
                                                 VK_WHOLE_SIZE, 0, &memory.mapped),
                      "vkMapMemory");
    }
    return static_cast<std::byte*>(memory.mapped);
  }

  void unmap(MemoryId id) override {
    if (std::exchange(memories_[id].mapped, nullptr) != nullptr)
      context_->vk().vkUnmapMemory(context_->device(), memories_[id].handle);
  }

  DriverReport close() override {
    shut_down();
    DriverReport report{.calls = {context_->calls().begin(), context_->calls().end()},
                        .work_seconds = work_seconds_,
                        .peak_host_bytes = context_->host_memory().peak_bytes(),
                        .host_allocations = context_->host_memory().allocations(),
                        .budgets = budgets_};
    for (const DriverCall& call : report.calls) {
      if (call.name != name_of(Call::queue_submit)) report.seconds += call.seconds;
    }
    context_ = nullptr;
    own_context_.reset();
    finish_report_(report);
    return report;
  }

 private:
  template <typename T, typename Action>
  Outcome<T> attempt(Action action) {
    if (broken_) return *broken_;
    try {
      return action();
    } catch (const CallFailed& error) {
      if (error.failure().status == Status::device_lost) broken_ = error.failure();
      return error.failure();
    }
  }

  template <typename Action>
  Outcome<bool> work(Action action) {
    const Stopwatch watch;
    const uint64_t batches_before = writer_ ? writer_->batches_done() : 0;
    Outcome<bool> outcome = attempt<bool>([&] {
      if (!writer_) writer_.emplace(*context_, [this] { make_room_for_scratch(); });
      return action(*writer_);
    });
    work_seconds_ += watch.seconds();
    // A batch that failed halfway cannot be resumed.
    if (!outcome) broken_ = outcome.failure();
    // Nothing retired is used by work queued after it was retired.
    if (outcome && writer_->batches_done() != batches_before) destroy_retired();
    return outcome;
  }

  void require_spare_allocation() const {
    const uint64_t most = info().limits.max_allocation_count;
    if (memory_count_ + (writer_ ? writer_->scratch_allocations() : 0) < most) return;
    throw CallFailed(
        Failure::refusal(Status::too_many_allocations, RefusedBy::max_allocation_count,
                         fmt::format("the maxMemoryAllocationCount of {} is reached, counting what "
                                     "vkpool needs for fills and --verify",
                                     format_count(most))));
  }

  void make_room_for_scratch() {
    writer_->finish();
    destroy_retired();
    require_spare_allocation();
  }

  MemoryId allocate_now(uint32_t type, uint64_t size, std::optional<ResourceId> dedicated_to) {
    require_spare_allocation();
    MemoryChain chain{.device_address = device_addresses_};
    if (dedicated_to && dedicated_to != kCallersResource) {
      chain.buffer = resources_[*dedicated_to].buffer;
      chain.image = resources_[*dedicated_to].image;
    }
    DeviceMemory memory{.size = size, .type = type, .dedicated = dedicated_to.has_value()};
    memories_.reserve_one();
    source_.allocate(memory, chain);
    ++memory_count_;
    memory_bytes_ += size;
    if (!budgets_.empty() && memory_bytes_ > next_budget_sample_) sample_budgets();
    return memories_.add(memory);
  }

  Resource make_view(uint64_t usage, std::span<const MemoryRun> runs) {
    std::vector<VkSparseMemoryBind> ranges;
    uint64_t size = 0;
    for (const MemoryRun& run : runs) {
      ranges.push_back({size, run.size, memories_[run.memory].handle, run.offset});
      size += run.size;
    }
    Resource view = create_sparse_buffer(*context_, size, usage);
    view.memory_type = memories_[runs.front().memory].type;
    view.unbound = std::move(ranges);
    try {
      require_as_probed(view);
      if (!context_->is_borrowed()) bind_now(view);
    } catch (const CallFailed&) {
      destroy_resource(*context_, view);
      throw;
    }
    return view;
  }

  void require_as_probed(const Resource& view) const {
    const Requirements& needs = view.requirements;
    if (needs.size == view.desc.size && needs.alignment <= info_.sparse.value().page_size &&
        (needs.type_bits >> view.memory_type & 1) != 0)
      return;
    throw CallFailed(Failure::refusal(
        Status::out_of_memory, RefusedBy::driver,
        "the driver needs another size, page or memory type for a sparse buffer of this usage"));
  }

  /// A bind costs the program the wait too, so that is part of the call's time.
  void bind_now(Resource& view) {
    context_->counted(Call::bind_sparse, [&] {
      SparseBind bind(*context_);
      bind.submit(view.buffer, std::exchange(view.unbound, {}));
      bind.wait(kFenceTimeoutNs);
    });
  }

  /// Asking can be slow, so it is done each time our own peak has grown by 1%.
  void sample_budgets() {
    const auto now = adapter_.budgets_now();
    for (size_t heap = 0; heap < budgets_.size(); ++heap) {
      if (now.heapUsage[heap] >= budgets_[heap].peak_usage_bytes) {
        budgets_[heap] = {now.heapBudget[heap], now.heapUsage[heap]};
      }
    }
    next_budget_sample_ = memory_bytes_ + memory_bytes_ / 100;
  }

  void destroy_retired_if_unused() {
    if (!broken_ && (!writer_ || writer_->idle())) destroy_retired();
  }

  void destroy_now(ResourceId id) {
    destroy_resource(*context_, resources_[id]);
    resources_.remove(id);
  }

  void free_now(MemoryId id) {
    source_.free(memories_[id]);
    --memory_count_;
    memory_bytes_ -= memories_[id].size;
    memories_.remove(id);
  }

  void destroy_retired() {
    for (const ResourceId id : retired_resources_) destroy_now(id);
    for (const DeviceMemory& memory : retired_memory_) source_.free(memory);
    memory_count_ -= retired_memory_.size();
    memory_bytes_ -= retired_bytes_;
    retired_resources_.clear();
    retired_memory_.clear();
    retired_bytes_ = 0;
  }

  void shut_down() {
    if (finish() && own_context_) context_->vk().vkDeviceWaitIdle(context_->device());
    writer_.reset();
    destroy_retired();
    // Whoever made these lost them when the host ran out of memory.
    for (ResourceId id = 0; context_->is_borrowed() && id < resources_.extent(); ++id) {
      if (resources_[id].buffer != VK_NULL_HANDLE || resources_[id].image != VK_NULL_HANDLE)
        destroy_now(id);
    }
  }

  std::function<void(DriverReport&)> finish_report_;
  const Adapter& adapter_;
  DeviceInfo info_;
  std::unique_ptr<Context> own_context_;
  Context* context_;
  std::optional<MemorySource> own_source_;
  MemorySource& source_;
  bool device_addresses_;
  std::optional<PatternWriter> writer_;
  Slots<DeviceMemory> memories_;
  Slots<Resource> resources_;
  // These were given back, but queued work may still use them.
  std::vector<DeviceMemory> retired_memory_;
  std::vector<ResourceId> retired_resources_;
  uint64_t retired_bytes_ = 0;
  // What the driver holds for the replay, retired memory included.
  uint64_t memory_count_ = 0;
  uint64_t memory_bytes_ = 0;
  std::vector<HeapBudget> budgets_;
  uint64_t next_budget_sample_ = 0;
  double work_seconds_ = 0;
  /// Once this is set, every call returns this failure.
  std::optional<Failure> broken_;
};

}  // namespace

std::unique_ptr<VulkanDevice> VulkanDevice::own(std::unique_ptr<Context> context,
                                                bool device_addresses,
                                                std::function<void(DriverReport&)> finish_report) {
  return std::make_unique<OpenDevice>(std::move(context), device_addresses,
                                      std::move(finish_report));
}

std::unique_ptr<VulkanDevice> VulkanDevice::borrow(Context& context, DeviceInfo info,
                                                   MemorySource& source) {
  return std::make_unique<OpenDevice>(context, std::move(info), source);
}

}  // namespace vkpool
