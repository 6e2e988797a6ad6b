#include "vulkan/pattern_pipeline.h"

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "pattern_shader.h"

namespace vkpool {
namespace {

/// The push constants of pattern.comp.
struct Job {
  std::array<uint32_t, 4> repeated;
  uint32_t unique;
  uint32_t seed;
  uint32_t first_cell;
  uint32_t bytes;
  uint32_t result;
};

constexpr uint32_t kWriteJob = ~0U;
constexpr uint32_t kNotRun = ~0U;
constexpr uint32_t kNoBadByte = kNotRun - 1;
constexpr uint64_t kResultBytes = Batch::kMostSteps * sizeof(uint32_t);
/// 64 invocations of 32 cells each.
constexpr uint64_t kBytesPerGroup = PatternPipeline::kCellBytes * 64 * 32;

constexpr std::array<VkDescriptorSetLayoutBinding, 2> kBindings{{
    {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
    {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
}};
constexpr VkPushConstantRange kJobRange{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Job)};
constexpr VkDescriptorPoolSize kPoolSize{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, Batch::kMostSteps * 2};

}  // namespace

PatternPipeline::PatternPipeline(Context& context)
    : context_(context),
      scratch_(context, kStagingBytes + kResultBytes),
      set_layout_(
          context, context.vk().vkCreateDescriptorSetLayout,
          VkDescriptorSetLayoutCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                          nullptr, 0, kBindings.size(), kBindings.data()},
          context.vk().vkDestroyDescriptorSetLayout, "vkCreateDescriptorSetLayout"),
      layout_(context, context.vk().vkCreatePipelineLayout,
              VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0,
                                         1, &set_layout_.get(), 1, &kJobRange},
              context.vk().vkDestroyPipelineLayout, "vkCreatePipelineLayout"),
      shader_(context, context.vk().vkCreateShaderModule,
              VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                       sizeof(kPatternShader), kPatternShader},
              context.vk().vkDestroyShaderModule, "vkCreateShaderModule"),
      pipeline_(
          context,
          [&context](VkDevice device, const auto* info, const auto* callbacks,
                     VkPipeline* pipeline) {
            return context.vk().vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, info, callbacks,
                                                         pipeline);
          },
          VkComputePipelineCreateInfo{
              .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
              .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                        VK_SHADER_STAGE_COMPUTE_BIT, shader_.get(), "main"},
              .layout = layout_.get()},
          context.vk().vkDestroyPipeline, "vkCreateComputePipelines"),
      sets_(context, context.vk().vkCreateDescriptorPool,
            VkDescriptorPoolCreateInfo{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0,
                                       Batch::kMostSteps, 1, &kPoolSize},
            context.vk().vkDestroyDescriptorPool, "vkCreateDescriptorPool"),
      results_(reinterpret_cast<uint32_t*>(scratch_.bytes() + kStagingBytes)) {}

void PatternPipeline::dispatch(VkCommandBuffer commands, const PatternRange& range,
                               const Pattern& pattern, uint32_t result) {
  const DeviceCalls& vk = context_.vk();
  const VkDescriptorSetAllocateInfo allocate{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                             nullptr, sets_.get(), 1, &set_layout_.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  require_success(vk.vkAllocateDescriptorSets(context_.device(), &allocate, &set),
                  "vkAllocateDescriptorSets");
  const std::array<VkDescriptorBufferInfo, 2> buffers{
      {{range.buffer, range.offset, align_up(range.bytes, kCellBytes)},
       {scratch_.buffer(), kStagingBytes, kResultBytes}}};
  std::array<VkWriteDescriptorSet, 2> writes{};
  for (uint32_t binding = 0; binding < writes.size(); ++binding) {
    writes[binding] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       .dstSet = set,
                       .dstBinding = binding,
                       .descriptorCount = 1,
                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                       .pBufferInfo = &buffers[binding]};
  }
  vk.vkUpdateDescriptorSets(context_.device(), writes.size(), writes.data(), 0, nullptr);

  const Job job{pattern.repeated,
                pattern.kind == Pattern::Kind::unique ? 1U : 0U,
                pattern.seed,
                static_cast<uint32_t>(range.position / kCellBytes),
                static_cast<uint32_t>(range.bytes),
                result};
  vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0,
                             nullptr);
  vk.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(job), &job);
  vk.vkCmdDispatch(commands, static_cast<uint32_t>(divide_up(range.bytes, kBytesPerGroup)), 1, 1);
}

void PatternPipeline::write(Batch& batch, const PatternRange& range, const Pattern& pattern) {
  dispatch(batch.step(range.bytes), range, pattern, kWriteJob);
}

void PatternPipeline::check(Batch& batch, const PatternRange& range, const Pattern& pattern,
                            uint64_t ticket) {
  // This comes first, because the step may complete the batch and so empty `pending_`.
  VkCommandBuffer commands = batch.step(range.bytes);
  const auto result = static_cast<uint32_t>(pending_.size());
  results_[result] = kNotRun;
  pending_.push_back({ticket, pattern.kind, range.position});
  dispatch(commands, range, pattern, result);
}

std::optional<Mismatch> PatternPipeline::collect() {
  std::optional<Mismatch> first;
  for (size_t check = 0; check < pending_.size() && !first; ++check) {
    if (results_[check] == kNoBadByte) continue;
    if (results_[check] == kNotRun) {
      throw CallFailed(
          {Status::device_lost, "the device reported a check as done without running it"});
    }
    first = pending_[check];
    first->first_bad_byte += results_[check];
  }
  pending_.clear();
  context_.vk().vkResetDescriptorPool(context_.device(), sets_.get(), 0);
  return first;
}

}  // namespace vkpool
