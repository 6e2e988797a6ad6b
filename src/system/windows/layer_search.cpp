#include "system/layer_search.h"

#include <fmt/format.h>

#include <array>

#include "system/environment.h"
#include "system/windows/win32.h"

namespace vkpool {
namespace {

constexpr const char* kLayersKey = R"(SOFTWARE\Khronos\Vulkan\ExplicitLayers)";

/// This is the loader's own test.
bool has_high_integrity() {
  HANDLE opened = nullptr;
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return false;
  const Handle token(opened);
  struct {
    TOKEN_MANDATORY_LABEL label;
    std::array<BYTE, SECURITY_MAX_SID_SIZE> identifier;
  } level{};
  DWORD length = 0;
  if (::GetTokenInformation(token.get(), TokenIntegrityLevel, &level, sizeof(level), &length) == 0)
    return false;
  PSID identifier = level.label.Label.Sid;
  return *::GetSidSubAuthority(identifier, *::GetSidSubAuthorityCount(identifier) - 1) >=
         SECURITY_MANDATORY_HIGH_RID;
}

bool is_registered(const Path& manifest) {
  DWORD disabled = 1;
  DWORD length = sizeof(disabled);
  ::RegGetValueW(HKEY_LOCAL_MACHINE, to_utf16(kLayersKey).c_str(), manifest.c_str(),
                 RRF_RT_REG_DWORD, nullptr, &disabled, &length);
  return disabled == 0;
}

}  // namespace

std::optional<std::string> offer_layer(const Path& manifest) {
  // The loader ignores VK_ADD_LAYER_PATH when VK_LAYER_PATH replaces the whole search path.
  put_first(environment("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
            manifest.parent_path().string());
  if (!has_high_integrity() || is_registered(manifest)) return std::nullopt;
  return fmt::format(
      "this prompt is an administrator's, where Vulkan loads only registered layers, so nothing "
      "may be recorded. Use an ordinary prompt, or register the layer once: "
      R"(reg add HKLM\{} /v "{}" /t REG_DWORD /d 0 /f)",
      kLayersKey, manifest.string());
}

}  // namespace vkpool
