#include "vulkan/batch.h"

#include "core/units.h"

namespace vkpool {
namespace {

constexpr VkPipelineStageFlags kWorkStages =
    VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkAccessFlags kWorkWrites = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT;
constexpr VkAccessFlags kWorkReads = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_SHADER_READ_BIT;

/// Keeps a submission far below a GPU's watchdog time.
constexpr uint64_t kMostBatchBytes = 256 * kMB;
constexpr uint64_t kFenceTimeoutNs = 120'000'000'000;

}  // namespace

Batch::Batch(Context& context, std::function<void()> on_done)
    : context_(context),
      on_done_(std::move(on_done)),
      pool_(context, context.vk().vkCreateCommandPool,
            VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                    VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    context.adapter().queue_family},
            context.vk().vkDestroyCommandPool, "vkCreateCommandPool"),
      fence_(context, context.vk().vkCreateFence,
             VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, context.vk().vkDestroyFence,
             "vkCreateFence") {
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                         pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  require_success(context.vk().vkAllocateCommandBuffers(context.device(), &info, &commands_),
                  "vkAllocateCommandBuffers");
}

void Batch::barrier(VkPipelineStageFlags stages, VkAccessFlags access) {
  const VkMemoryBarrier global{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWorkWrites, access};
  context_.vk().vkCmdPipelineBarrier(commands_, kWorkStages, stages, 0, 1, &global, 0, nullptr, 0,
                                     nullptr);
}

VkCommandBuffer Batch::step(uint64_t bytes) {
  if (steps_ >= kMostSteps || bytes_ >= kMostBatchBytes) finish();
  if (steps_ == 0) {
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    require_success(context_.vk().vkBeginCommandBuffer(commands_, &info), "vkBeginCommandBuffer");
  }
  ++steps_;
  bytes_ += bytes;
  // The first barrier of a batch also orders it after the batches before.
  barrier(kWorkStages, kWorkWrites | kWorkReads);
  return commands_;
}

void Batch::finish() {
  if (idle()) return;
  const VolkDeviceTable& vk = context_.vk();
  VkDevice device = context_.device();
  barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  steps_ = 0;
  bytes_ = 0;
  require_success(vk.vkEndCommandBuffer(commands_), "vkEndCommandBuffer");
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  context_.counted(Call::queue_submit, vk.vkQueueSubmit, context_.queue(), 1U, &submit,
                   fence_.get());
  require_success(vk.vkWaitForFences(device, 1, &fence_.get(), VK_TRUE, kFenceTimeoutNs),
                  "vkWaitForFences");
  require_success(vk.vkResetFences(device, 1, &fence_.get()), "vkResetFences");
  require_success(vk.vkResetCommandPool(device, pool_.get(), 0), "vkResetCommandPool");
  on_done_();
}

}  // namespace vkpool
