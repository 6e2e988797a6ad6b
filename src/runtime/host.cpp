#include "runtime/host.h"

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

void require_whole(const VulkanContext& context) {
  for (const auto& [name, present] :
       {std::pair("get_instance_proc_addr", context.get_instance_proc_addr != nullptr),
        {"instance", context.instance != VK_NULL_HANDLE},
        {"physical_device", context.physical_device != VK_NULL_HANDLE},
        {"device", context.device != VK_NULL_HANDLE},
        {"queue", context.queue != VK_NULL_HANDLE}}) {
    if (!present) fail("the acquire hook gave no `{}`; fill in the whole VulkanContext", name);
  }
}

Adapter adapter_of(const VulkanContext& given, const FunctionLoader& functions) {
  if (functions)
    return describe_adapter(InstanceCalls(functions), given.physical_device, 0, given.api_version,
                            {});
  const InstanceCalls calls(given.get_instance_proc_addr, given.instance);
  if (given.api_version < VK_API_VERSION_1_1 || calls.properties2 == nullptr)
    fail<DeviceError>("the pool needs an instance of Vulkan 1.1 or later");
  Adapter adapter = describe_adapter(calls, given.physical_device, 0, given.api_version, {});
  if (adapter.api_version < VK_API_VERSION_1_1)
    fail<DeviceError>("cannot use {}: {}", quote(adapter.info.name), adapter.unusable);
  if (given.queue == VK_NULL_HANDLE) return adapter;
  const auto families = enumerate<VkQueueFamilyProperties>(calls.queue_families, adapter.handle);
  if (given.queue_family >= families.size())
    fail("the device has no queue family {}", given.queue_family);
  const VkQueueFlags flags = families[given.queue_family].queueFlags;
  if ((flags & VK_QUEUE_COMPUTE_BIT) == 0)
    fail("queue family {} cannot compute; give the pool a queue that can", given.queue_family);
  adapter.queue_family = given.queue_family;
  adapter.graphics_queue = (flags & VK_QUEUE_GRAPHICS_BIT) != 0;
  return adapter;
}

/// Returns null if the pool is to run without sparse binding.
VkQueue sparse_queue_of(const Adapter& adapter, const VulkanContext& given,
                        const SparseBinding& sparse) {
  if (!sparse.enabled && sparse.fall_back) return VK_NULL_HANDLE;
  const bool apart = sparse.queue != VK_NULL_HANDLE;
  const uint32_t family = apart ? sparse.queue_family : given.queue_family;
  const auto families =
      enumerate<VkQueueFamilyProperties>(adapter.calls.queue_families, adapter.handle);
  if (family >= families.size()) fail("the device has no queue family {}", family);
  std::string obstacle;
  if (!adapter.sparse_queue_family) {
    obstacle = fmt::format("{} has no sparse binding; use adaptive", quote(adapter.info.name));
  } else if (!sparse.enabled) {
    obstacle =
        "sparse binding is not enabled; create the device with the sparseBinding feature "
        "and set SparseBinding::enabled";
  } else if (!apart && given.queue == VK_NULL_HANDLE) {
    obstacle = "sparse binding needs a queue; give one";
  } else if ((families[family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) == 0) {
    obstacle = fmt::format(
        "queue family {} cannot bind sparse memory; give SparseBinding a queue of family {}",
        family, *adapter.sparse_queue_family);
  } else {
    return apart ? sparse.queue : given.queue;
  }
  if (!sparse.fall_back) fail<DeviceError>("{}, or set SparseBinding::fall_back", obstacle);
  return VK_NULL_HANDLE;
}

}  // namespace

Host::Lease::Lease(const Host& host) : host_(host) {
  if (!host.acquire_) return;
  const VulkanContext now = host.acquire_();
  const bool same_device = now.device == host.given_.device;
  if (same_device && now.queue == host.given_.queue) return;
  host.release();
  fail("the acquire hook gave another {} than the pool was created on; create a pool for each",
       same_device ? "queue" : "device");
}

Host::Host(const HostOptions& options)
    : acquire_(options.acquire),
      release_(options.release),
      given_(options.context ? *options.context : first_context()),
      callbacks_(given_.callbacks != nullptr ? *given_.callbacks : VkAllocationCallbacks{}),
      adapter_(adapter_of(given_, options.functions)),
      context_(adapter_,
               BorrowedDevice{
                   given_.device, given_.queue, given_.callbacks != nullptr ? &callbacks_ : nullptr,
                   given_.buffer_device_address, sparse_queue_of(adapter_, given_, options.sparse),
                   options.functions ? options.functions : [&](const char* name) {
                     return adapter_.calls.device_proc_addr(given_.device, name);
                   }}) {}

VulkanContext Host::first_context() const {
  if (!acquire_ || !release_) fail("a pool needs both hooks: set PoolOptions::acquire and release");
  const VulkanContext context = acquire_();
  release();
  require_whole(context);
  return context;
}

void Host::release() const noexcept {
  try {
    if (release_) release_();
  } catch (...) {
    // This also runs during unwinding, where a second exception would end the program.
  }
}

}  // namespace vkpool
