#include "device/memory_type.h"

#include "core/vulkan_flags.h"
#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("memory types are chosen by required then preferred flags") {
  using namespace memory_flag;
  const DeviceInfo device{.types = {{0, kDeviceLocal | kLazilyAllocated},
                                    {0, kDeviceLocal},
                                    {1, kHostVisible | kHostCoherent},
                                    {1, kHostVisible | kHostCached},
                                    {2, kDeviceLocal | kHostVisible | kHostCoherent}}};
  CHECK_EQ(*choose_memory_type(device, ~0U, kDeviceLocal, 0), 1);
  CHECK_EQ(*choose_memory_type(device, ~0U, kDeviceLocal, kLazilyAllocated), 0);
  CHECK_EQ(*choose_memory_type(device, ~0U, kDeviceLocal, kHostVisible), 4);
  CHECK_EQ(*choose_memory_type(device, ~0U, kDeviceLocal, kHostCached), 1);
  CHECK_EQ(*choose_memory_type(device, 0b11000, kHostVisible, 0), 3);

  const auto none = choose_memory_type(device, ~0U, kHostVisible | kHostCoherent | kHostCached, 0);
  REQUIRE_FALSE(none);
  CHECK_EQ(none.failure().status, Status::no_memory_type);
  CHECK_HAS(none.failure().message, "type 2 lacks host_cached; type 3 lacks host_coherent");
}

}  // namespace vkpool::test
