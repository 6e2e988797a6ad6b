// A headless renderer on the Vulkan Memory Allocator, which knows nothing of vkpool. It plays a few
// levels and prints what VMA took from the device, as JSON. Link it with vkpool::vma, or compile it
// with -DVMA_IMPLEMENTATION for VMA itself.

#include <vk_mem_alloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <random>
#include <utility>
#include <vector>

namespace {

void require(VkResult result) {
  if (result == VK_SUCCESS) return;
  std::cerr << "Vulkan failed with " << result << "\n";
  std::exit(1);
}

struct Buffer {
  VkBuffer handle{};
  VmaAllocation memory{};
};

struct Image {
  VkImage handle{};
  VmaAllocation memory{};
};

struct Level {
  std::vector<Buffer> meshes;
  std::vector<Image> textures;
};

struct Frame {
  VkCommandBuffer commands{};
  VkFence done{};
  std::vector<Buffer> transient;
};

struct Statistics {
  uint64_t allocations = 0, blocks = 0, bytes = 0, peak_blocks = 0, peak_bytes = 0;
};

void on_allocate(VmaAllocator /*allocator*/, uint32_t /*type*/, VkDeviceMemory /*memory*/,
                 VkDeviceSize size, void* user) {
  auto& seen = *static_cast<Statistics*>(user);
  ++seen.allocations;
  seen.peak_blocks = std::max(seen.peak_blocks, ++seen.blocks);
  seen.peak_bytes = std::max(seen.peak_bytes, seen.bytes += size);
}

void on_free(VmaAllocator /*allocator*/, uint32_t /*type*/, VkDeviceMemory /*memory*/,
             VkDeviceSize size, void* user) {
  auto& seen = *static_cast<Statistics*>(user);
  --seen.blocks;
  seen.bytes -= size;
}

class Renderer {
 public:
  explicit Renderer(Statistics& statistics) {
    const VkApplicationInfo app{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &app};
    require(vkCreateInstance(&instance, nullptr, &instance_));
    uint32_t count = 1;
    VkPhysicalDevice gpu{};
    vkEnumeratePhysicalDevices(instance_, &count, &gpu);
    require(gpu ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
    require(vkCreateDevice(gpu, &device, nullptr, &device_));
    vkGetDeviceQueue(device_, 0, 0, &queue_);

    const VmaDeviceMemoryCallbacks callbacks{on_allocate, on_free, &statistics};
    VmaAllocatorCreateInfo vma{.physicalDevice = gpu, .device = device_, .instance = instance_};
    vma.pDeviceMemoryCallbacks = &callbacks;
    vma.vulkanApiVersion = app.apiVersion;
    require(vmaCreateAllocator(&vma, &vma_));

    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    require(vkCreateCommandPool(device_, &pool, nullptr, &pool_));
    const VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr,
                                  VK_FENCE_CREATE_SIGNALED_BIT};
    for (Frame& each : frames_) {
      require(vkAllocateCommandBuffers(device_, &commands, &each.commands));
      require(vkCreateFence(device_, &fence, nullptr, &each.done));
    }
    target_ = create_image({1280, 720, 1}, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                           VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT);
  }

  ~Renderer() {
    for (Frame& each : frames_) {
      retire(each);
      vkDestroyFence(device_, each.done, nullptr);
    }
    vmaDestroyImage(vma_, target_.handle, target_.memory);
    vmaDestroyAllocator(vma_);
    vkDestroyCommandPool(device_, pool_, nullptr);
    vkDestroyDevice(device_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  Level load_level(int assets) {
    Level level;
    for (int asset = 0; asset < assets; ++asset) {
      begin_frame();
      level.meshes.push_back(load_mesh(32 * (100 + random_() % 60000)));
      level.textures.push_back(load_texture(128U << (random_() % 4)));
      end_frame();
    }
    return level;
  }

  void unload_level(const Level& level) {
    for (Frame& each : frames_) retire(each);
    for (const Buffer& mesh : level.meshes) vmaDestroyBuffer(vma_, mesh.handle, mesh.memory);
    for (const Image& texture : level.textures)
      vmaDestroyImage(vma_, texture.handle, texture.memory);
  }

  void draw_frame() {
    begin_frame();
    update_uniforms(256 * (1 + random_() % 200));
    end_frame();
  }

 private:
  static constexpr VkFlags kUpload = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;

  Buffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, VkFlags flags) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage};
    const VmaAllocationCreateInfo wishes{.flags = flags, .usage = VMA_MEMORY_USAGE_AUTO};
    Buffer buffer;
    require(vmaCreateBuffer(vma_, &info, &wishes, &buffer.handle, &buffer.memory, nullptr));
    return buffer;
  }

  Image create_image(VkExtent3D extent, VkImageUsageFlags usage, VkFlags flags) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                                 .extent = extent,
                                 .mipLevels = 1,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = usage | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    const VmaAllocationCreateInfo wishes{.flags = flags, .usage = VMA_MEMORY_USAGE_AUTO};
    Image image;
    require(vmaCreateImage(vma_, &info, &wishes, &image.handle, &image.memory, nullptr));
    return image;
  }

  VkBuffer stage(VkDeviceSize size) {
    return fill_for_frame(create_buffer(size, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, kUpload), size);
  }

  void update_uniforms(VkDeviceSize size) {
    fill_for_frame(create_buffer(size, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, kUpload), size);
  }

  VkBuffer fill_for_frame(const Buffer& buffer, VkDeviceSize size) {
    const std::vector<char> data(size);
    require(vmaCopyMemoryToAllocation(vma_, data.data(), buffer.memory, 0, size));
    return frame().transient.emplace_back(buffer).handle;
  }

  Buffer load_mesh(VkDeviceSize size) {
    const Buffer mesh = create_buffer(
        size, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT, 0);
    const VkBufferCopy all{.size = size};
    vkCmdCopyBuffer(frame().commands, stage(size), mesh.handle, 1, &all);
    return mesh;
  }

  Image load_texture(uint32_t side) {
    const VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageExtent = {side, side, 1}};
    const Image texture = create_image(all.imageExtent, VK_IMAGE_USAGE_SAMPLED_BIT, 0);
    const VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                       .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                       .image = texture.handle,
                                       .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(frame().commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &barrier);
    vkCmdCopyBufferToImage(frame().commands, stage(VkDeviceSize{4} * side * side), texture.handle,
                           VK_IMAGE_LAYOUT_GENERAL, 1, &all);
    return texture;
  }

  Frame& frame() { return frames_[submitted_ % frames_.size()]; }

  void retire(Frame& old) {
    require(vkWaitForFences(device_, 1, &old.done, VK_TRUE, UINT64_MAX));
    for (const Buffer& buffer : old.transient) vmaDestroyBuffer(vma_, buffer.handle, buffer.memory);
    old.transient.clear();
  }

  void begin_frame() {
    retire(frame());
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    require(vkBeginCommandBuffer(frame().commands, &begin));
  }

  void end_frame() {
    require(vkEndCommandBuffer(frame().commands));
    require(vkResetFences(device_, 1, &frame().done));
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &frame().commands};
    require(vkQueueSubmit(queue_, 1, &submit, frame().done));
    ++submitted_;
  }

  VkInstance instance_{};
  VkDevice device_{};
  VkQueue queue_{};
  VkCommandPool pool_{};
  VmaAllocator vma_{};
  std::array<Frame, 2> frames_;
  size_t submitted_ = 0;
  Image target_;
  std::mt19937 random_;
};

}  // namespace

int main() {
  Statistics seen;
  Renderer renderer(seen);
  Level level;  // It stays until the next one is loaded.
  for (const int assets : {30, 70, 6, 4, 90}) {
    renderer.unload_level(std::exchange(level, renderer.load_level(assets)));
    for (int frame = 0; frame < 20; ++frame) renderer.draw_frame();
  }
  renderer.unload_level(level);
  std::cout << "{\"allocations\":" << seen.allocations << ",\"peak_blocks\":" << seen.peak_blocks
            << ",\"peak_block_bytes\":" << seen.peak_bytes << "}\n";
}
