/* An engine's three ways to get memory from vkpool, in C99.
 * Usage: c_example [POLICY [TRACE.json]]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vkpool/vkpool.h>

enum { FRAMES = 40, MESHES = 12 };

static void must(vkpool_status status) {
  if (status == VKPOOL_SUCCESS) return;
  fprintf(stderr, "c_example: %s\n", vkpool_error_message());
  exit(1);
}

static void must_vulkan(VkResult result) {
  if (result >= 0) return;
  fprintf(stderr, "c_example: VkResult %d\n", (int)result);
  exit(1);
}

/* Opens the first device, and notes its handles for vkpool. */
static void open_device(vkpool_create_info* info) {
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue};
  uint32_t count = 1;
  must_vulkan(vkCreateInstance(&instance, NULL, &info->instance));
  must_vulkan(vkEnumeratePhysicalDevices(info->instance, &count, &info->physical_device));
  if (count == 0) must_vulkan(VK_ERROR_INITIALIZATION_FAILED);
  must_vulkan(vkCreateDevice(info->physical_device, &device, NULL, &info->device));
  vkGetDeviceQueue(info->device, 0, 0, &info->queue);
  info->get_instance_proc_addr = vkGetInstanceProcAddr;
  info->api_version = application.apiVersion;
}

/* 1. vkpool makes and binds what you describe. */
static vkpool_allocation make_mesh(vkpool_allocator* allocator, VkDeviceSize size) {
  const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = size,
                                     .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
  const vkpool_options options = {.struct_size = sizeof options,
                                  .required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                                  .name = "mesh"};
  vkpool_allocation_info mesh = {.struct_size = sizeof mesh};
  must(vkpool_create_buffer(allocator, &buffer, &options, &mesh));
  memset(mesh.mapped, 0, size);
  must(vkpool_flush(allocator, mesh.allocation, 0, VK_WHOLE_SIZE));
  return mesh.allocation;
}

/* 2. You make and bind the resource, and vkpool finds its memory. */
static void use_a_target(vkpool_allocator* allocator, VkDevice device, uint32_t side) {
  const VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                   .imageType = VK_IMAGE_TYPE_2D,
                                   .format = VK_FORMAT_R8G8B8A8_UNORM,
                                   .extent = {side, side, 1},
                                   .mipLevels = 1,
                                   .arrayLayers = 1,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
  vkpool_memory_request request = {.struct_size = sizeof request, .image_info = &image};
  vkpool_allocation_info target = {.struct_size = sizeof target};
  must_vulkan(vkCreateImage(device, &image, NULL, &request.image));
  vkGetImageMemoryRequirements(device, request.image, &request.requirements);
  must(vkpool_allocate_memory(allocator, &request, NULL, &target));
  must_vulkan(vkBindImageMemory(device, request.image, target.memory, target.offset));
  vkDestroyImage(device, request.image, NULL);
  must(vkpool_free(allocator, target.allocation));
}

/* 3. vkpool hands out a pooled tensor, already filled. */
static void use_a_tensor(vkpool_allocator* allocator, uint64_t rows) {
  const uint64_t shape[] = {rows, 768};
  const vkpool_buffer_request request = {.struct_size = sizeof request,
                                         .fill = VKPOOL_FILL_ZEROS,
                                         .shape = shape,
                                         .rank = 2,
                                         .dtype = "f16"};
  vkpool_allocation_info tensor = {.struct_size = sizeof tensor};
  must(vkpool_allocate_buffer(allocator, &request, NULL, &tensor));
  must(vkpool_finish_fills(allocator));
  must(vkpool_free(allocator, tensor.allocation));
}

int main(int argc, char** argv) {
  vkpool_create_info info = {.struct_size = sizeof info};
  vkpool_statistics figures = {.struct_size = sizeof figures};
  vkpool_allocator* allocator = NULL;
  vkpool_allocation meshes[MESHES] = {0};
  open_device(&info);
  info.policy = argc > 1 ? argv[1] : NULL;
  info.record = argc > 2 ? argv[2] : NULL;
  must(vkpool_create(&info, &allocator));

  for (uint32_t frame = 0; frame < FRAMES; ++frame) {
    must(vkpool_mark(allocator, "frame"));
    must(vkpool_free(allocator, meshes[frame % MESHES]));
    meshes[frame % MESHES] = make_mesh(allocator, 100000 + frame * 7919 % 50 * 40000);
    use_a_target(allocator, info.device, 256 + frame % 4 * 250);
    use_a_tensor(allocator, 128 + frame % 3 * 512);
  }

  must(vkpool_get_statistics(allocator, &figures));
  printf("requests %" PRIu64 "\nallocations %" PRIu64 "\nallocated_bytes %" PRIu64
         "\npeak_live_bytes %" PRIu64 "\npeak_reserved_bytes %" PRIu64 "\n",
         figures.requests, figures.allocations, figures.allocated_bytes, figures.peak_live_bytes,
         figures.peak_reserved_bytes);
  must(vkpool_end_recording(allocator));
  vkpool_destroy(allocator);
  vkDestroyDevice(info.device, NULL);
  vkDestroyInstance(info.instance, NULL);
  return 0;
}
