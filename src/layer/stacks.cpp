#include "layer/stacks.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "core/text.h"
#include "system/platform.h"

namespace vkpool {
namespace {

std::string without_folder(std::string_view path) {
  return std::string(path.substr(path.find_last_of(kFolderSeparators) + 1));
}

/// The layers, the loader and the sanitizer stand between the program and us.
bool is_on_the_way(const std::string& module) {
  return std::ranges::any_of(
      std::array{"libvklayer", "vklayer", "libvulkan.", "vulkan-1.", "libasan"},
      [name = to_lower(module)](const char* start) { return name.starts_with(start); });
}

/// "function (file.cpp:12)", or with less to go by "module+0x1a2b". It is empty if left out.
std::string frame_text(const std::optional<CodePlace>& code) {
  if (!code || is_on_the_way(without_folder(code->module))) return "";
  std::array<char, 16> digits{};
  char* const end =
      std::to_chars(digits.data(), digits.data() + digits.size(), code->offset, 16).ptr;
  const std::string place =
      code->file.empty() ? without_folder(code->module) + "+0x" + std::string(digits.data(), end)
                         : without_folder(code->file) + ':' + std::to_string(code->line);
  // These are how MSVC and GCC spell it.
  const std::string function = replace_all(
      replace_all(code->function, "`anonymous namespace'::", ""), "(anonymous namespace)::", "");
  return function.empty() ? place : function + " (" + place + ')';
}

}  // namespace

const std::string& Stacks::current() {
  constexpr size_t kMostFrames = 40;
  const std::vector<void*> addresses = return_addresses(kMostFrames);

  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(addresses);
  std::string& stack = entry->second;
  if (!is_new) return stack;
  // Libraries come and go, so each new stack looks at the process afresh.
  symbols_.refresh();
  for (void* address : addresses) {
    const auto [frame, is_new_frame] = frames_.try_emplace(address);
    // A return address belongs to the instruction after the call.
    if (is_new_frame) frame->second = frame_text(symbols_.find(static_cast<char*>(address) - 1));
    if (!frame->second.empty()) stack += (stack.empty() ? "" : "\n") + frame->second;
  }
  return stack;
}

}  // namespace vkpool
