// The C functions that act on an allocator as a whole.

#include "c_api/edge.h"
#include "core/text.h"
#include "policy/plugin.h"
#include "policy/registry.h"

namespace vkpool {
namespace {

HostOptions host_for(const vkpool_create_info& info) {
  for (const auto& [name, present] :
       {std::pair("get_instance_proc_addr", info.get_instance_proc_addr != nullptr),
        {"instance", info.instance != VK_NULL_HANDLE},
        {"physical_device", info.physical_device != VK_NULL_HANDLE},
        {"device", info.device != VK_NULL_HANDLE},
        {"api_version", info.api_version != 0}}) {
    if (!present) fail("vkpool_create_info needs its `{}`", name);
  }
  if ((info.lock_queue == nullptr) != (info.unlock_queue == nullptr))
    fail("give both `lock_queue` and `unlock_queue`, or neither");
  const VulkanContext context{info.get_instance_proc_addr,
                              info.instance,
                              info.physical_device,
                              info.device,
                              info.queue,
                              info.queue_family,
                              info.api_version,
                              info.callbacks,
                              (info.flags & VKPOOL_CREATE_DEVICE_ADDRESS) != 0};
  HostOptions host{.context = context,
                   .sparse = {(info.flags & VKPOOL_CREATE_SPARSE_BINDING) != 0, info.sparse_queue,
                              info.sparse_queue_family, /*fall_back=*/true}};
  if (info.lock_queue != nullptr) {
    host.acquire = [context, lock = info.lock_queue, data = info.user_data] {
      lock(data);
      return context;
    };
    host.release = [unlock = info.unlock_queue, data = info.user_data] { unlock(data); };
  }
  return host;
}

std::unique_ptr<vkpool_allocator> create_allocator(const vkpool_create_info& info) {
  require_known_flags(info.flags, 2 * VKPOOL_CREATE_CHECK - 1);
  AllocatorOptions options{
      .host = host_for(info),
      .heaps = {.has_budgets = (info.flags & VKPOOL_CREATE_MEMORY_BUDGET) != 0},
      .budget = info.budget != 0 ? info.budget : kUnlimited,
      .check = (info.flags & VKPOOL_CREATE_CHECK) != 0,
      .record = std::string(text_or_empty(info.record))};
  for (const uint64_t limit : info.heap_limits)
    options.heaps.limits.push_back(limit != 0 ? limit : kUnlimited);
  std::string policy(text_or_empty(info.policy));
  if (info.own_policy != nullptr) {
    options.policy = Plugin(*info.own_policy, policy).configure();
    policy = "a custom policy";
  } else {
    options.choose_policy(policy = policy.empty() ? "adaptive" : policy);
  }
  options.source = "vkpool_allocator with " + policy;
  auto allocator = std::make_unique<vkpool_allocator>(options);
  if (info.own_policy == nullptr && needs_sparse_binding(policy) && !allocator->device().sparse &&
      (info.flags & VKPOOL_CREATE_FALL_BACK) == 0) {
    fail<DeviceError>(
        "{} needs sparse binding: enable that feature, set VKPOOL_CREATE_SPARSE_BINDING and give a "
        "queue that supports it; or set VKPOOL_CREATE_FALL_BACK",
        quote(policy));
  }
  return allocator;
}

vkpool_statistics statistics_of(Allocator& allocator) {
  const Figures figures = allocator.statistics();
  const std::optional<BindFigures> binds = allocator.bind_statistics();
  return {.has_sparse_binding = binds ? VK_TRUE : VK_FALSE,
          .requests = figures.requests,
          .allocations = figures.allocations,
          .steady_requests = figures.steady_requests,
          .steady_allocations = figures.steady_allocations,
          .available = figures.available,
          .requested_bytes = figures.requested_bytes,
          .allocated_bytes = figures.allocated_bytes,
          .peak_live_bytes = figures.peak_live_bytes,
          .final_live_bytes = figures.final_live_bytes,
          .final_live_requests = figures.final_live_requests,
          .peak_reserved_bytes = figures.peak_reserved_bytes,
          .final_reserved_bytes = figures.final_reserved_bytes,
          .peak_device_allocations = figures.peak_device_allocations,
          .padding_bytes = figures.at_peak.padding_bytes,
          .stranded_bytes = figures.at_peak.stranded_bytes,
          .idle_bytes = figures.at_peak.idle_bytes,
          .binds = binds ? binds->binds : 0,
          .steady_binds = binds ? binds->steady_binds : 0};
}

}  // namespace
}  // namespace vkpool

using namespace vkpool;

vkpool_status vkpool_create(const vkpool_create_info* info, vkpool_allocator** allocator) {
  return status_of([&] {
    required(allocator, "allocator") = nullptr;
    *allocator = create_allocator(checked(info, "info")).release();
  });
}

void vkpool_destroy(vkpool_allocator* allocator) { delete allocator; }

vkpool_status vkpool_finish_fills(vkpool_allocator* allocator) {
  return status_of(allocator, [](Allocator& self) { self.finish_fills(); });
}

vkpool_status vkpool_collect(vkpool_allocator* allocator, uint64_t* waiting) {
  return status_of(allocator, [&](Allocator& self) {
    const uint64_t count = self.collect();
    if (waiting != nullptr) *waiting = count;
  });
}

vkpool_status vkpool_clear(vkpool_allocator* allocator) {
  return status_of(allocator, [](Allocator& self) { self.clear(); });
}

vkpool_status vkpool_get_statistics(vkpool_allocator* allocator, vkpool_statistics* statistics) {
  return status_of(allocator, [&](Allocator& self) {
    check_size(statistics, "statistics");
    write_sized(statistics_of(self), statistics);
  });
}

vkpool_status vkpool_get_heap_statistics(vkpool_allocator* allocator, uint32_t heap,
                                         vkpool_heap_statistics* statistics) {
  return status_of(allocator, [&](Allocator& self) {
    check_size(statistics, "statistics");
    self.ask_for_budgets();
    const HeapStatistics counts = self.heap_statistics(heap);
    write_sized(
        {0, counts.blocks, counts.block_bytes, self.statistics().heaps[heap].peak_reserved_bytes,
         counts.requests, counts.request_bytes, counts.usage, counts.budget},
        statistics);
  });
}

vkpool_status vkpool_mark(vkpool_allocator* allocator, const char* name) {
  return status_of(allocator, [&](Allocator& self) { self.mark(text_or_empty(name)); });
}

vkpool_status vkpool_end_recording(vkpool_allocator* allocator) {
  return status_of(allocator, [](Allocator& self) { self.end_recording(); });
}
