#include "vulkan/pattern_writer.h"

#include <algorithm>

#include "core/vulkan_flags.h"
#include "vulkan/image_regions.h"

namespace vkpool {
namespace {

VkImageSubresourceRange whole_image(const ImageFormat& format) {
  const VkImageAspectFlags aspects = (format.depth ? VK_IMAGE_ASPECT_DEPTH_BIT : 0) |
                                     (format.stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : 0);
  return {aspects != 0 ? aspects : VkImageAspectFlags{VK_IMAGE_ASPECT_COLOR_BIT}, 0,
          VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS};
}

bool transfers_keep_texels(const Resource& resource) {
  return (resource.desc.usage & kTransferUsage) == kTransferUsage &&
         resource.desc.image->samples == 1 && resource.format != nullptr &&
         !resource.format->depth && !resource.format->stencil;
}

bool is_one_word(const Pattern& pattern) {
  return pattern.kind != Pattern::Kind::unique &&
         std::ranges::count(pattern.repeated, pattern.repeated[0]) == 4;
}

}  // namespace

PatternWriter::PatternWriter(Context& context, std::function<void()> before_scratch)
    : context_(context),
      before_scratch_(std::move(before_scratch)),
      verifies_with_copies_(context.adapter().info.name.starts_with("llvmpipe")),
      batch_(context, [this] { collect(); }) {}

void PatternWriter::collect() {
  for (const auto& found : {pipeline_ ? pipeline_->collect() : std::nullopt,
                            copier_ ? copier_->collect() : std::nullopt}) {
    if (found && (!mismatch_ || found->ticket < mismatch_->ticket)) mismatch_ = found;
  }
  ++batches_done_;
}

PatternCopier& PatternWriter::copier() {
  if (!copier_) {
    before_scratch_();
    copier_.emplace(context_);
  }
  return *copier_;
}

PatternPipeline& PatternWriter::pipeline() {
  if (!pipeline_) {
    before_scratch_();
    pipeline_.emplace(context_);
  }
  return *pipeline_;
}

bool PatternWriter::write(Resource& resource, const Pattern& pattern) {
  if (resource.desc.image && pattern.kind != Pattern::Kind::unique && resource.format != nullptr &&
      resource.format->clearable()) {
    return clear_image(resource, pattern.kind == Pattern::Kind::ones);
  }
  return run(resource, {pattern});
}

bool PatternWriter::check(Resource& resource, const Pattern& pattern, uint64_t ticket) {
  return run(resource, {pattern, ticket});
}

bool PatternWriter::run(Resource& resource, const Task& task) {
  if (!resource.desc.image) {
    run_on_buffer(resource.buffer, resource.desc.size,
                  (resource.desc.usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) != 0, task);
  } else if (transfers_keep_texels(resource)) {
    run_on_texels(resource, task);
  } else if (make_alias(resource)) {
    run_on_buffer(resource.alias, resource.alias_size, false, task);
  } else {
    return false;
  }
  return true;
}

void PatternWriter::run_on_buffer(VkBuffer buffer, uint64_t size, bool storage, const Task& task) {
  if (verifies_with_copies_ && task.ticket)
    return copier().check(batch_, buffer, size, task.pattern, *task.ticket);
  if (verifies_with_copies_ && task.pattern.kind == Pattern::Kind::unique)
    return copier().write_unique(batch_, buffer, size, task.pattern);
  const DeviceCalls& vk = context_.vk();
  const bool plain_fill = !task.ticket && is_one_word(task.pattern);
  uint64_t in_place = 0;
  if (plain_fill || storage)
    in_place = size - size % (plain_fill ? 4 : PatternPipeline::kCellBytes);

  for (uint64_t offset = 0; offset < in_place; offset += PatternPipeline::kMostRangeBytes) {
    const uint64_t bytes = std::min(in_place - offset, PatternPipeline::kMostRangeBytes);
    if (plain_fill) {
      vk.vkCmdFillBuffer(batch_.step(bytes), buffer, offset, bytes, task.pattern.repeated[0]);
    } else {
      run_shader({buffer, offset, bytes, offset}, task);
    }
  }
  for (uint64_t offset = in_place; offset < size; offset += PatternPipeline::kStagingBytes) {
    const uint64_t bytes = std::min(size - offset, PatternPipeline::kStagingBytes);
    run_staged(bytes, offset, task, [&](VkCommandBuffer commands) {
      const VkBufferCopy out{offset, 0, bytes};
      const VkBufferCopy in{0, offset, bytes};
      if (task.ticket) {
        vk.vkCmdCopyBuffer(commands, buffer, pipeline_->staging(), 1, &out);
      } else {
        vk.vkCmdCopyBuffer(commands, pipeline_->staging(), buffer, 1, &in);
      }
    });
  }
}

void PatternWriter::run_on_texels(const Resource& resource, const Task& task) {
  const DeviceCalls& vk = context_.vk();
  if (!task.ticket) take_over_memory(resource);
  uint64_t position = 0;
  for (const ImageRegion& region :
       image_regions(*resource.desc.image, *resource.format, PatternPipeline::kStagingBytes)) {
    run_staged(region.bytes, position, task, [&](VkCommandBuffer commands) {
      if (task.ticket) {
        vk.vkCmdCopyImageToBuffer(commands, resource.image, VK_IMAGE_LAYOUT_GENERAL,
                                  pipeline_->staging(), 1, &region.copy);
      } else {
        vk.vkCmdCopyBufferToImage(commands, pipeline_->staging(), resource.image,
                                  VK_IMAGE_LAYOUT_GENERAL, 1, &region.copy);
      }
    });
    position += align_up(region.bytes, PatternPipeline::kCellBytes);
  }
}

void PatternWriter::run_staged(uint64_t bytes, uint64_t position, const Task& task,
                               const Copy& copy) {
  const PatternRange range{pipeline().staging(), 0, bytes, position};
  if (task.ticket) copy(batch_.step(bytes));
  run_shader(range, task);
  if (!task.ticket) copy(batch_.step(bytes));
}

void PatternWriter::run_shader(const PatternRange& range, const Task& task) {
  if (task.ticket) {
    pipeline().check(batch_, range, task.pattern, *task.ticket);
  } else {
    pipeline().write(batch_, range, task.pattern);
  }
}

bool PatternWriter::clear_image(const Resource& resource, bool ones) {
  const ImageFormat& format = *resource.format;
  const bool depth_or_stencil = format.depth || format.stencil;
  if ((resource.desc.usage & VK_IMAGE_USAGE_TRANSFER_DST_BIT) == 0 ||
      (depth_or_stencil && !context_.adapter().graphics_queue)) {
    return false;
  }
  take_over_memory(resource);
  VkCommandBuffer commands = batch_.step(resource.requirements.size);
  const VkImageSubresourceRange range = whole_image(format);
  const uint32_t whole = ones ? 1 : 0;
  const auto real = static_cast<float>(whole);
  if (depth_or_stencil) {
    const VkClearDepthStencilValue value{real, whole};
    context_.vk().vkCmdClearDepthStencilImage(commands, resource.image, VK_IMAGE_LAYOUT_GENERAL,
                                              &value, 1, &range);
  } else {
    const VkClearColorValue value = format.integer
                                        ? VkClearColorValue{.uint32 = {whole, whole, whole, whole}}
                                        : VkClearColorValue{.float32 = {real, real, real, real}};
    context_.vk().vkCmdClearColorImage(commands, resource.image, VK_IMAGE_LAYOUT_GENERAL, &value, 1,
                                       &range);
  }
  return true;
}

/// Others may have used the memory since this handle last did, so its layout is undefined.
void PatternWriter::take_over_memory(const Resource& resource) {
  const VkImageMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_TRANSFER_READ_BIT,
      .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = resource.image,
      .subresourceRange = whole_image(*resource.format),
  };
  context_.vk().vkCmdPipelineBarrier(batch_.step(0), VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                     &barrier);
}

bool PatternWriter::make_alias(Resource& resource) {
  if (resource.alias != VK_NULL_HANDLE) return true;
  // A buffer may not touch a granularity page that the image shares with a neighbour.
  const DeviceLimits& limits = context_.adapter().info.limits;
  const uint64_t start = align_up(resource.offset, limits.granularity);
  const uint64_t end =
      (resource.offset + resource.requirements.size) / limits.granularity * limits.granularity;
  const uint64_t size = end - std::min(start, end);
  if (resource.has_memory_to_itself || size == 0 || size > limits.max_buffer_size) return false;

  const DeviceCalls& vk = context_.vk();
  VkDevice device = context_.device();
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer alias = VK_NULL_HANDLE;
  require_success(vk.vkCreateBuffer(device, &info, context_.callbacks(), &alias), "vkCreateBuffer");
  VkMemoryRequirements needs{};
  vk.vkGetBufferMemoryRequirements(device, alias, &needs);
  if ((needs.memoryTypeBits >> resource.memory_type & 1) == 0 || needs.size > size ||
      start % needs.alignment != 0) {
    vk.vkDestroyBuffer(device, alias, context_.callbacks());
    return false;
  }
  resource.alias = alias;
  resource.alias_size = size;
  require_success(vk.vkBindBufferMemory(device, alias, resource.memory, start),
                  "vkBindBufferMemory");
  return true;
}

}  // namespace vkpool
