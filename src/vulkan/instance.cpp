#include "vulkan/instance.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

bool has_name(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

void sort_and_deduplicate(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

[[noreturn]] void fail_without_driver(std::string_view cause) {
  fail<DeviceError>(
      "{}. Install your GPU's Vulkan driver, or lavapipe, which runs on the CPU (Debian and "
      "Ubuntu: apt install mesa-vulkan-drivers libvulkan1). To simulate a device, use -d sim",
      cause);
}

[[noreturn]] void fail_missing(std::string_view what, const std::string& name,
                               std::vector<std::string> offered, std::string_view advice = "") {
  sort_and_deduplicate(offered);
  const auto guess = closest(name, offered);
  fail<DeviceError>("the {} {} is not available{}{}. There is: {}", what, quote(name), advice,
                    guess ? fmt::format(" (did you mean '{}'?)", *guess) : "",
                    offered.empty() ? "none" : join(offered));
}

void require_layers(const std::vector<std::string>& wanted) {
  std::vector<std::string> offered;
  for (const auto& layer : enumerate<VkLayerProperties>(vkEnumerateInstanceLayerProperties)) {
    offered.emplace_back(layer.layerName);
  }
  for (const std::string& name : wanted) {
    if (has_name(offered, name)) continue;
    fail_missing(
        "layer", name, offered,
        name == kValidationLayer ? ": install vulkan-validationlayers or the Vulkan SDK" : "");
  }
}

std::vector<std::string> offered_instance_extensions(const std::vector<std::string>& layers) {
  std::vector<const char*> providers = c_strings(layers);
  providers.push_back(nullptr);
  std::vector<std::string> offered;
  for (const char* provider : providers) {
    for (const auto& extension :
         enumerate<VkExtensionProperties>(vkEnumerateInstanceExtensionProperties, provider)) {
      offered.emplace_back(extension.extensionName);
    }
  }
  return offered;
}

}  // namespace

Instance::Instance(VulkanOptions options) : options_(std::move(options)) {
  static const VkResult loader = volkInitialize();
  if (loader != VK_SUCCESS) fail_without_driver("no Vulkan loader was found");
  api_version_ = std::min(volkGetInstanceVersion(), VK_API_VERSION_1_3);
  if (api_version_ < VK_API_VERSION_1_1) fail_without_driver("the Vulkan loader is older than 1.1");

  if (options_.validate && !has_name(options_.layers, kValidationLayer)) {
    options_.layers.emplace_back(kValidationLayer);
  }
  // The layer reports only through a messenger, so naming the layer turns validation on.
  options_.validate = has_name(options_.layers, kValidationLayer);
  require_layers(options_.layers);
  instance_extensions_ = offered_instance_extensions(options_.layers);
  create();

  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance_)) {
    adapters_.push_back(describe_adapter({vkGetInstanceProcAddr, instance_}, handle,
                                         static_cast<uint32_t>(adapters_.size()), api_version_,
                                         options_.layers));
  }
  if (adapters_.empty()) {
    destroy();
    fail_without_driver("no Vulkan driver has a device");
  }
}

Instance::~Instance() { destroy(); }

void Instance::create() {
  // Without this the loader hides MoltenVK.
  constexpr const char* kPortability = "VK_KHR_portability_enumeration";
  constexpr VkInstanceCreateFlags kEnumeratePortability = 0x1;
  std::vector<std::string> extensions = options_.extensions;
  extensions.emplace_back(kPortability);
  if (options_.validate) {
    extensions.emplace_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.emplace_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
  }
  std::erase_if(extensions,
                [&](const auto& name) { return !has_name(instance_extensions_, name); });
  sort_and_deduplicate(extensions);

  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = this,
  };
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT features{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, &messenger, 1,
                                         &synchronization};
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "vkpool",
                                      .apiVersion = api_version_};
  const auto layer_names = c_strings(options_.layers);
  const auto extension_names = c_strings(extensions);
  const VkInstanceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .pNext = options_.validate ? &features : nullptr,
      .flags = has_name(extensions, kPortability) ? kEnumeratePortability : 0,
      .pApplicationInfo = &application,
      .enabledLayerCount = static_cast<uint32_t>(layer_names.size()),
      .ppEnabledLayerNames = layer_names.data(),
      .enabledExtensionCount = static_cast<uint32_t>(extension_names.size()),
      .ppEnabledExtensionNames = extension_names.data(),
  };
  const VkResult result = vkCreateInstance(&info, nullptr, &instance_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail_without_driver("no Vulkan driver was found");
  if (result != VK_SUCCESS)
    fail_without_driver("vkCreateInstance failed with " + result_name(result));
  volkLoadInstanceOnly(instance_);

  if (options_.validate &&
      vkCreateDebugUtilsMessengerEXT(instance_, &messenger, nullptr, &messenger_) != VK_SUCCESS) {
    destroy();
    fail<DeviceError>("cannot listen to the validation layer; run without --validate");
  }
}

void Instance::destroy() {
  if (messenger_ != VK_NULL_HANDLE) vkDestroyDebugUtilsMessengerEXT(instance_, messenger_, nullptr);
  vkDestroyInstance(instance_, nullptr);
}

std::vector<std::string> Instance::device_extensions(const Adapter& adapter) const {
  std::vector<std::string> enabled;
  for (const std::string& name : options_.extensions) {
    if (has_name(instance_extensions_, name)) continue;
    if (!adapter.offers(name)) {
      std::vector<std::string> offered = instance_extensions_;
      offered.insert(offered.end(), adapter.extensions.begin(), adapter.extensions.end());
      fail_missing("extension", name, offered, " on " + quote(adapter.info.name));
    }
    enabled.push_back(name);
  }
  for (const char* wanted : {"VK_KHR_portability_subset", VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}) {
    if (adapter.offers(wanted)) enabled.emplace_back(wanted);
  }
  sort_and_deduplicate(enabled);
  return enabled;
}

VkBool32 Instance::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                              VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
  constexpr size_t kMostKept = 10;
  auto& instance = *static_cast<Instance*>(self);
  const std::scoped_lock lock(instance.log_mutex_);
  if (instance.log_.count++ < kMostKept) instance.log_.messages.emplace_back(data->pMessage);
  return VK_FALSE;
}

ValidationLog Instance::take_validation_log() {
  const std::scoped_lock lock(log_mutex_);
  return std::exchange(log_, {});
}

}  // namespace vkpool
