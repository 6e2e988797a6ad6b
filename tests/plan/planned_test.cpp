#include "plan/trace_plan.h"
#include "support/audit_device.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

Result replay_planned(const std::string& text, Device& device, ReplayOptions options = {}) {
  options.layout = planned_layout(1000);
  return replay(load_text(text), {.handles_granularity = true}, device, options);
}

TEST_CASE("planned takes one allocation, and makes every handle before it writes a byte") {
  AuditDevice device;
  const Result result =
      replay_planned(events("a=128 b=64 -a c=192 clear -c d=192 -d -b"), device, {.verify = true});
  CHECK_EQ(result.status(), Status::ok);
  CHECK_EQ(result.figures.peak_reserved_bytes, 256);
  CHECK_EQ(result.figures.allocations, 1);
  CHECK(result.plan->optimal);
  CHECK_EQ(device.allocate_calls, 1);
  CHECK_EQ(result.handles->hits, 4);
  CHECK_EQ(device.binds.size(), 3);
  CHECK(device.violations.empty());
  CHECK(device.holds_nothing());
}

TEST_CASE("planned splits at the allocation size limit, and leaves dedicated memory alone") {
  DeviceInfo info = ideal_device_info();
  info.limits.max_allocation_size = 1024;
  AuditDevice device(info);
  device.dedicated_from = 1000;
  const Result result = replay_planned(events("a=512 b=512 c=512 own=1000 -own"), device);
  CHECK_EQ(result.figures.peak_reserved_bytes, 1024 + 512 + 1000);
  CHECK_EQ(result.figures.peak_device_allocations, 3);
  CHECK(device.violations.empty());
  SimDevice small(info);
  CHECK_EQ(replay_planned(events("a=64 b=2000"), small).status(), Status::allocation_too_large);
  CHECK_EQ(replay_planned(events("a=64 b=64"), small, {.budget = 127}).failure->limit, "budget");
}

TEST_CASE("planned keeps images and buffers off each other's pages, and then claims no optimum") {
  DeviceInfo info = ideal_device_info();
  info.limits.granularity = 1024;
  AuditDevice device(info);
  const Result result = replay_planned(
      events("a=64 b=64") + R"({"op":"alloc","id":1,"image":{"extent":[8,8],"format":"R8_UINT"}})",
      device);
  CHECK_EQ(result.status(), Status::ok);
  CHECK_EQ(result.figures.peak_device_allocations, 1);
  CHECK_EQ(result.plan->lower_bound_bytes, 192);
  CHECK_FALSE(result.plan->optimal);
  CHECK(device.violations.empty());
}

}  // namespace
}  // namespace vkpool::test
