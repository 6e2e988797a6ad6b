#include "runtime/deferred_returns.h"

#include <algorithm>

#include "core/error.h"

namespace vkpool {

DeferredReturns::DeferredReturns(const Context& context)
    : context_(context),
      counter_value_(context.adapter().api_version >= VK_API_VERSION_1_2
                         ? context.vk().vkGetSemaphoreCounterValue
                         : context.vk().vkGetSemaphoreCounterValueKHR) {}

void DeferredReturns::add(const After& after, uint64_t id) {
  if (after.fence != VK_NULL_HANDLE && after.timeline != VK_NULL_HANDLE)
    fail("a return waits for a fence or for a timeline value; give one of them");
  if (after.timeline != VK_NULL_HANDLE && counter_value_ == nullptr)
    fail("timeline semaphores need VulkanContext::api_version 1.2, or VK_KHR_timeline_semaphore");
  auto signal = std::ranges::find_if(signals_, [&](const Signal& each) {
    return each.fence == after.fence && each.timeline == after.timeline;
  });
  if (signal == signals_.end()) signal = signals_.insert(signal, {after.fence, after.timeline});
  signal->ids_by_value.emplace(after.value, id);
}

std::optional<uint64_t> DeferredReturns::ask(const Signal& signal) const {
  uint64_t value = UINT64_MAX;
  if (signal.fence == VK_NULL_HANDLE) {
    require_success(counter_value_(context_.device(), signal.timeline, &value),
                    "vkGetSemaphoreCounterValue");
  } else if (!context_.is_signalled(signal.fence)) {
    return std::nullopt;
  }
  return value;
}

std::vector<uint64_t> DeferredReturns::take_ready() {
  for (Signal& signal : signals_) signal.reached = ask(signal);
  std::vector<uint64_t> ready;
  for (Signal& signal : signals_) {
    if (!signal.reached) continue;
    auto& ids = signal.ids_by_value;
    const auto end = ids.upper_bound(*signal.reached);
    for (auto entry = ids.begin(); entry != end; ++entry) ready.push_back(entry->second);
    ids.erase(ids.begin(), end);
  }
  std::erase_if(signals_, [](const Signal& signal) { return signal.ids_by_value.empty(); });
  return ready;
}

}  // namespace vkpool
