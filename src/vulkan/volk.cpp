// Distributions ship volk as source, to be compiled once into its user.
#include <volk.c>  // NOLINT(bugprone-suspicious-include)

namespace vkpool {

// volkLoadDeviceTable would go through a global, which belongs to one instance.
void load_device_table(VolkDeviceTable& table, VkDevice device, PFN_vkGetDeviceProcAddr load) {
  struct Source {
    VkDevice device;
    PFN_vkGetDeviceProcAddr load;
  } source{device, load};
  volkGenLoadDeviceTable(&table, &source, [](void* context, const char* name) {
    const auto& from = *static_cast<Source*>(context);
    return from.load(from.device, name);
  });
}

}  // namespace vkpool
