#include "vma/functions.h"

#include <algorithm>
#include <cstring>

#include "system/shared_library.h"

namespace vkpool::vma {
namespace {

/// A function that vkpool calls, and that a program can name in VmaVulkanFunctions.
struct Nameable {
  std::string_view name;
  size_t offset;
  /// Before Vulkan 1.1 it exists only with this flag, and with "KHR" after its name.
  VmaAllocatorCreateFlags extension = 0;
};

#define VKPOOL_CORE(name) \
  Nameable { #name, offsetof(VmaVulkanFunctions, name) }
#define VKPOOL_PROMOTED(name, flag) \
  Nameable { #name, offsetof(VmaVulkanFunctions, name##KHR), VMA_ALLOCATOR_CREATE_##flag##_BIT }
// The fields after these differ between versions of the header, so they are never read.
constexpr std::array kNameable{
    VKPOOL_CORE(vkGetPhysicalDeviceProperties),
    VKPOOL_CORE(vkGetPhysicalDeviceMemoryProperties),
    VKPOOL_CORE(vkAllocateMemory),
    VKPOOL_CORE(vkFreeMemory),
    VKPOOL_CORE(vkMapMemory),
    VKPOOL_CORE(vkUnmapMemory),
    VKPOOL_CORE(vkFlushMappedMemoryRanges),
    VKPOOL_CORE(vkInvalidateMappedMemoryRanges),
    VKPOOL_CORE(vkBindBufferMemory),
    VKPOOL_CORE(vkBindImageMemory),
    VKPOOL_CORE(vkGetBufferMemoryRequirements),
    VKPOOL_CORE(vkGetImageMemoryRequirements),
    VKPOOL_CORE(vkCreateBuffer),
    VKPOOL_CORE(vkDestroyBuffer),
    VKPOOL_CORE(vkCreateImage),
    VKPOOL_CORE(vkDestroyImage),
    VKPOOL_PROMOTED(vkGetBufferMemoryRequirements2, KHR_DEDICATED_ALLOCATION),
    VKPOOL_PROMOTED(vkGetImageMemoryRequirements2, KHR_DEDICATED_ALLOCATION),
    VKPOOL_PROMOTED(vkBindBufferMemory2, KHR_BIND_MEMORY2),
    VKPOOL_PROMOTED(vkBindImageMemory2, KHR_BIND_MEMORY2),
    VKPOOL_PROMOTED(vkGetPhysicalDeviceMemoryProperties2, EXT_MEMORY_BUDGET),
};
#undef VKPOOL_CORE
#undef VKPOOL_PROMOTED

PFN_vkVoidFunction named_in(const VmaVulkanFunctions* given, const Nameable& function) {
  PFN_vkVoidFunction named = nullptr;
  if (given != nullptr)
    std::memcpy(&named, reinterpret_cast<const std::byte*>(given) + function.offset, sizeof(named));
  return named;
}

bool names_all_it_must(const VmaVulkanFunctions* given) {
  return std::ranges::all_of(kNameable, [&](const Nameable& function) {
    return function.extension != 0 || named_in(given, function) != nullptr;
  });
}

PFN_vkGetInstanceProcAddr system_entry_point() {
  try {
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(
        SharedLibrary::vulkan_loader().find("vkGetInstanceProcAddr"));
  } catch (const InputError& error) {
    fail("the Vulkan loader is missing ({}); set VmaVulkanFunctions::vkGetInstanceProcAddr",
         error.what());
  }
}

/// The two functions through which all others are found. Either may be null.
struct EntryPoints {
  EntryPoints(const VmaAllocatorCreateInfo& info, const VmaVulkanFunctions* given)
      : instance(info.instance), device(info.device) {
    if (given != nullptr) {
      of_instance = given->vkGetInstanceProcAddr;
      of_device = given->vkGetDeviceProcAddr;
    }
    // Handles that come with all their own functions may mean nothing to the loader.
    if (of_instance == nullptr && !names_all_it_must(given)) of_instance = system_entry_point();
    if (of_device == nullptr && of_instance != nullptr)
      of_device =
          reinterpret_cast<PFN_vkGetDeviceProcAddr>(of_instance(instance, "vkGetDeviceProcAddr"));
  }

  PFN_vkVoidFunction find(const std::string& name) const {
    if (name.starts_with("vkGetPhysicalDevice") || name.starts_with("vkEnumerate"))
      return of_instance != nullptr ? of_instance(instance, name.c_str()) : nullptr;
    return of_device != nullptr ? of_device(device, name.c_str()) : nullptr;
  }

  VkInstance instance;
  VkDevice device;
  PFN_vkGetInstanceProcAddr of_instance = nullptr;
  PFN_vkGetDeviceProcAddr of_device = nullptr;
};

}  // namespace

FunctionLoader functions_for(const VmaAllocatorCreateInfo& info) {
  return [&info, entry = EntryPoints(info, info.pVulkanFunctions)](
             const char* name) -> PFN_vkVoidFunction {
    const bool has_1_1 = info.vulkanApiVersion >= VK_API_VERSION_1_1;
    const auto nameable = std::ranges::find(kNameable, name, &Nameable::name);
    if (nameable == kNameable.end()) {
      // These two tell the largest allocation and the largest buffer. No other one is called.
      const std::string_view other = name;
      const bool is_wanted = other == "vkGetPhysicalDeviceProperties2" ||
                             other == "vkEnumerateDeviceExtensionProperties";
      return has_1_1 && is_wanted ? entry.find(name) : nullptr;
    }
    const bool is_extension = nameable->extension != 0 && !has_1_1;
    if (is_extension && (info.flags & nameable->extension) == 0) return nullptr;
    PFN_vkVoidFunction found = named_in(info.pVulkanFunctions, *nameable);
    if (found == nullptr) found = entry.find(std::string(name) + (is_extension ? "KHR" : ""));
    if (found == nullptr && nameable->extension == 0)
      fail("{} cannot be found; set it in VmaVulkanFunctions", name);
    return found;
  };
}

}  // namespace vkpool::vma

// The program's own volk cannot be seen from here, so this asks the loader that volk opens.
extern "C" VMA_CALL_PRE VkResult vmaImportVulkanFunctionsFromVolk(
    const VmaAllocatorCreateInfo* info, VmaVulkanFunctions* functions) {
  return vkpool::vma::result_of([&] {
    const vkpool::vma::EntryPoints entry(*info, nullptr);
    *functions = {entry.of_instance, entry.of_device};
    for (const vkpool::vma::Nameable& function : vkpool::vma::kNameable) {
      if (function.extension != 0) continue;
      const PFN_vkVoidFunction found = entry.find(std::string(function.name));
      std::memcpy(reinterpret_cast<std::byte*>(functions) + function.offset, &found, sizeof(found));
    }
  });
}
