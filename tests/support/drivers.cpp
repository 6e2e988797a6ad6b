#include "support/drivers.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/error.h"
#include "support/helpers.h"
#include "system/environment.h"

namespace vkpool::test {
namespace {

std::string manifest_in(const std::string& folder, std::string_view prefix) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    const std::string name = entry.path().filename().string();
    const bool is_32_bit = name.find("i686") != std::string::npos;
    if (name.starts_with(prefix) && !is_32_bit) return entry.path().string();
  }
  return "";
}

std::string manifest_of(const std::string& driver) {
  if (driver == "lavapipe26") {
    // scripts/install-lavapipe puts it here.
    const std::string cache =
        environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or("") + "/.cache");
    return manifest_in(cache + "/vkpool/lavapipe/share/vulkan/icd.d", "lvp_icd");
  }
  const bool lavapipe = driver == "lavapipe";
  if (auto chosen = environment(lavapipe ? "VKPOOL_LAVAPIPE_ICD" : "VKPOOL_SWIFTSHADER_ICD"))
    return *chosen;
  return lavapipe ? manifest_in("/usr/share/vulkan/icd.d", "lvp_icd")
                  : manifest_in("/usr/lib/chromium", "vk_swiftshader_icd");
}

bool has_gpu() {
  try {
    const Instance instance({});
    return std::ranges::any_of(instance.adapters(),
                               [](const Adapter& each) { return each.matches("", "gpu"); });
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace

TestDriver::TestDriver() : name_(chosen) {
  if (name_ == "gpu") {
    if (!has_gpu()) return;
  } else if (!kIsWindows) {
    // Wine passes calls on to this machine's drivers, and qemu does not.
    const std::string manifest = manifest_of(name_);
    if (manifest.empty() || kIsEmulated) return;
    for (const char* variable : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"})
      set_environment(variable, manifest);
  }
  instance_ = std::make_unique<Instance>(VulkanOptions{.validate = kCanValidate});
  adapter_ = &select_adapter(instance_->adapters(), "", "");
}

}  // namespace vkpool::test
