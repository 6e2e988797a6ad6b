#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// A driver with a GPU's heaps and no GPU. It ends the program at any call that Vulkan forbids.

namespace mock {

/// `name` is "discrete", "amd" or "phone". Call this before anything else.
void become(std::string_view name);

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance instance,
                                                                const char* name);
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice device, const char* name);

template <typename Handle>
Handle some_handle() {
  static char anything = 0;
  return reinterpret_cast<Handle>(&anything);
}

/// The bytes that a buffer is bound to, as the device sees them.
std::byte* contents_of(VkBuffer buffer);

/// Makes the Nth call from now that can fail do so. 0 is none.
void fail_call(uint64_t number, VkResult result);
bool has_failed();
/// The objects that have been created and not destroyed.
uint64_t live_objects();
/// True while the driver's own code runs on this thread.
bool is_running();

/// What the last allocation was told.
struct LastAllocation {
  bool dedicated = false;
  bool device_address = false;
  float priority = -1;
  VkExternalMemoryHandleTypeFlags export_types = 0;
};
LastAllocation last_allocation();

[[noreturn]] void violated(const std::string& rule);

}  // namespace mock

#define MOCK_EXPECT(condition) \
  ((condition)                 \
       ? (void)0               \
       : mock::violated(std::string(__FILE__ ":") + std::to_string(__LINE__) + ": " #condition))
