#include <array>

#include "c_api/edge.h"

namespace vkpool {
namespace {

// They are plain arrays, because an error must be reportable when the host has no memory left.
thread_local std::array<char, 1024> last_message{};
thread_local std::array<char, 32> last_limit{};

static_assert(static_cast<int>(Status::out_of_memory) == VKPOOL_ERROR_OUT_OF_MEMORY &&
              static_cast<int>(Status::no_device) == VKPOOL_ERROR_NO_DEVICE);

}  // namespace

vkpool_status report(const Failure& failure) noexcept {
  last_message[failure.message.copy(last_message.data(), last_message.size() - 1)] = '\0';
  last_limit[failure.limit.copy(last_limit.data(), last_limit.size() - 1)] = '\0';
  return static_cast<vkpool_status>(failure.status);
}

}  // namespace vkpool

const char* vkpool_error_message() { return vkpool::last_message.data(); }
const char* vkpool_error_limit() { return vkpool::last_limit.data(); }
const char* vkpool_version() { return VKPOOL_VERSION; }
