#include "vulkan/sparse.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/units.h"

namespace vkpool {

std::optional<SparseLimits> probe_sparse_limits(const Context& context) {
  if (context.sparse_queue() == VK_NULL_HANDLE) return std::nullopt;
  // With every usage of Vulkan 1.0, the answer is at least as strict as for any few of them.
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT,
                                .size = 2 * kMB,
                                .usage = (VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT << 1) - 1};
  const DeviceCalls& vk = context.vk();
  VkBuffer buffer = VK_NULL_HANDLE;
  if (vk.vkCreateBuffer(context.device(), &info, context.callbacks(), &buffer) != VK_SUCCESS)
    return std::nullopt;
  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(context.device(), buffer, &needs);
  vk.vkDestroyBuffer(context.device(), buffer, context.callbacks());

  const Adapter& adapter = context.adapter();
  VkPhysicalDeviceProperties properties{};
  adapter.calls.properties(adapter.handle, &properties);
  return SparseLimits{std::max(needs.alignment, kLeastPageSize),
                      properties.limits.sparseAddressSpaceSize,
                      needs.memoryTypeBits & ~adapter.unusable_types};
}

SparseBind::SparseBind(Context& context)
    : context_(context),
      fence_(context, context.vk().vkCreateFence,
             VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, context.vk().vkDestroyFence,
             "vkCreateFence") {}

void SparseBind::submit(VkBuffer buffer, std::span<const VkSparseMemoryBind> ranges) {
  const VkSparseBufferMemoryBindInfo binds{buffer, static_cast<uint32_t>(ranges.size()),
                                           ranges.data()};
  const VkBindSparseInfo info{
      .sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1, .pBufferBinds = &binds};
  require_success(context_.vk().vkQueueBindSparse(context_.sparse_queue(), 1, &info, fence_.get()),
                  name_of(Call::bind_sparse));
}

void SparseBind::wait(uint64_t timeout_ns) const {
  // The bind is under way whatever the wait says, so a lack of memory cannot be a mere refusal.
  constexpr int kTries = 100;
  VkResult result = VK_SUCCESS;
  for (int tries = 0; tries < kTries; ++tries) {
    result =
        context_.vk().vkWaitForFences(context_.device(), 1, &fence_.get(), VK_TRUE, timeout_ns);
    if (result != VK_ERROR_OUT_OF_HOST_MEMORY && result != VK_ERROR_OUT_OF_DEVICE_MEMORY)
      return require_success(result, "vkWaitForFences");
  }
  throw CallFailed({Status::device_lost,
                    "the wait for a sparse bind keeps failing with " + result_name(result)});
}

}  // namespace vkpool
