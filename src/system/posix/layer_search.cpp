#include "system/layer_search.h"

#include "system/environment.h"

namespace vkpool {

std::optional<std::string> offer_layer(const Path& manifest) {
  const std::string folder = manifest.parent_path();
  // Every loader looks in the data folders, while VK_ADD_LAYER_PATH needs 1.3.207 or later. All of
  // them ignore both when VK_LAYER_PATH replaces the whole search path.
  if (environment("VK_LAYER_PATH")) {
    put_first("VK_LAYER_PATH", folder);
  } else {
    put_first("XDG_DATA_DIRS", folder, "/usr/local/share:/usr/share");
  }
  return std::nullopt;
}

}  // namespace vkpool
