#include "vma/api.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>

namespace vkpool::vma {

void say_once(std::string_view text) noexcept {
  // A fixed table needs no memory, and also ends a flood of lines that differ.
  static std::array<size_t, 64> said{};
  static size_t count = 0;
  static std::mutex mutex;
  const size_t hash = std::hash<std::string_view>()(text);
  const std::lock_guard lock(mutex);
  if (count == said.size() || std::count(said.begin(), said.begin() + count, hash) > 0) return;
  said[count++] = hash;
  std::fprintf(stderr, "vkpool_vma: %.*s\n", static_cast<int>(text.size()), text.data());
}

void refuse(VkResult result, const std::string& reason) {
  throw DriverFailed({Status::out_of_memory, reason}, result);
}

void refuse_aloud(VkResult result, const std::string& reason) {
  say_once(reason);
  refuse(result, reason);
}

VkResult result_of_exception() noexcept try { throw; } catch (const CallFailed& error) {
  const Failure& failure = error.failure();
  const auto* driver = dynamic_cast<const DriverFailed*>(&error);
  if (driver != nullptr && driver->result() != VK_SUCCESS) return driver->result();
  if (failure.refused_by() == RefusedBy::host) return VK_ERROR_OUT_OF_HOST_MEMORY;
  switch (failure.status) {
    case Status::no_memory_type: return VK_ERROR_FEATURE_NOT_PRESENT;
    case Status::too_many_allocations: return VK_ERROR_TOO_MANY_OBJECTS;
    case Status::device_lost: return VK_ERROR_DEVICE_LOST;
    case Status::corrupt: say_once(failure.message); return VK_ERROR_UNKNOWN;
    default: return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
} catch (const std::bad_alloc&) {
  return VK_ERROR_OUT_OF_HOST_MEMORY;
} catch (const std::exception& error) {
  say_once(error.what());
  return VK_ERROR_INITIALIZATION_FAILED;
} catch (...) {
  return VK_ERROR_UNKNOWN;
}

}  // namespace vkpool::vma
