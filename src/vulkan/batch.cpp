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

}  // namespace

Batch::Batch(Context& context, std::function<void()> on_done)
    : context_(context),
      on_done_(std::move(on_done)),
      pool_(context, context.vk().vkCreateCommandPool,
            VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                    VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    context.adapter().queue_family},
            context.vk().vkDestroyCommandPool, "vkCreateCommandPool") {}

Batch::~Batch() {
  for (size_t each = 0; each < in_flight_; ++each)
    context_.vk().vkWaitForFences(context_.device(), 1, &submissions_[each].fence.get(), VK_TRUE,
                                  kFenceTimeoutNs);
}

Batch::Submission::Submission(Context& context, VkCommandPool pool)
    : fence(context, context.vk().vkCreateFence,
            VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, context.vk().vkDestroyFence,
            "vkCreateFence") {
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                         pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  require_success(context.vk().vkAllocateCommandBuffers(context.device(), &info, &commands),
                  "vkAllocateCommandBuffers");
}

void Batch::barrier(VkPipelineStageFlags stages, VkAccessFlags access) {
  const VkMemoryBarrier global{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWorkWrites, access};
  context_.vk().vkCmdPipelineBarrier(commands_, kWorkStages, stages, 0, 1, &global, 0, nullptr, 0,
                                     nullptr);
}

VkCommandBuffer Batch::step(uint64_t bytes) {
  if (steps_ >= kMostSteps) finish();
  if (bytes_ >= kMostBatchBytes) submit();
  if (commands_ == VK_NULL_HANDLE) {
    if (in_flight_ == submissions_.size()) submissions_.emplace_back(context_, pool_.get());
    commands_ = submissions_[in_flight_].commands;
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

void Batch::submit() {
  if (commands_ == VK_NULL_HANDLE) return;
  barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT |
              VK_ACCESS_HOST_WRITE_BIT);
  bytes_ = 0;
  require_success(context_.vk().vkEndCommandBuffer(std::exchange(commands_, VK_NULL_HANDLE)),
                  "vkEndCommandBuffer");
  const Submission& submission = submissions_[in_flight_];
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &submission.commands};
  context_.counted(Call::queue_submit, context_.vk().vkQueueSubmit, context_.queue(), 1U, &info,
                   submission.fence.get());
  ++in_flight_;
}

bool Batch::has_run(uint64_t submission) const {
  return submission <= finished_ ||
         context_.is_signalled(submissions_[submission - finished_ - 1].fence.get());
}

void Batch::wait_for(uint64_t submission) {
  if (submission <= finished_) return;
  require_success(context_.vk().vkWaitForFences(
                      context_.device(), 1, &submissions_[submission - finished_ - 1].fence.get(),
                      VK_TRUE, kFenceTimeoutNs),
                  "vkWaitForFences");
}

void Batch::finish() {
  if (idle()) return;
  submit();
  for (size_t each = 1; each <= in_flight_; ++each) wait_for(finished_ + each);
  const size_t done = std::exchange(in_flight_, 0);
  finished_ += done;
  steps_ = 0;
  const DeviceCalls& vk = context_.vk();
  for (size_t each = 0; each < done; ++each)
    require_success(vk.vkResetFences(context_.device(), 1, &submissions_[each].fence.get()),
                    "vkResetFences");
  require_success(vk.vkResetCommandPool(context_.device(), pool_.get(), 0), "vkResetCommandPool");
  on_done_();
}

}  // namespace vkpool
