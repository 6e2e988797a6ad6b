// Figures worked out on paper.

#include "core/vulkan_flags.h"
#include "policy/registry.h"
#include "support/audit_device.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

DeviceInfo two_heap_device() {
  return {.id = "two",
          .limits = {.atom_size = 256},
          .heaps = {{1000}, {2000}},
          .types = {{0, memory_flag::kDeviceLocal}, {1, memory_flag::kHostVisible}}};
}

}  // namespace

TEST_CASE("the sums and ends of a small run") {
  // a and b are new; c reuses a's 1000; d is new; at the end b's 300 are idle.
  const Result result = simulate("a=1000 b=300 -a c=400 z=0 d=500 -b", "size-multimap");
  const Figures& figures = result.figures;
  CHECK_EQ(figures.requests, 4);
  CHECK_EQ(result.empty_requests, 1);
  CHECK_EQ(figures.allocations, 3);
  CHECK_EQ(figures.reuse_rate(), 0.25);
  CHECK_EQ(figures.available, 1);
  CHECK_EQ(figures.requested_bytes, 2200);
  CHECK_EQ(figures.allocated_bytes, 1800);
  CHECK_EQ(figures.peak_live_bytes, 1300);
  CHECK_EQ(figures.final_live_bytes, 900);
  CHECK_EQ(figures.final_live_requests, 2);
  CHECK_EQ(figures.peak_reserved_bytes, 1800);
  CHECK_EQ(figures.peak_reserved_event.value(), 5);
  CHECK_EQ(figures.peak_device_allocations, 3);
  CHECK_EQ(figures.overhead().value(), 1800.0 / 1300);
}

TEST_CASE("at_peak splits the peak when it is first reached") {
  // Sizes round up to 64. At d: blocks of 1024 (c in it), 128 (idle) and 2048 (d in it).
  AuditDevice device;
  device.size_grain = 64;
  const Trace trace = load_text(events("a=1000 b=100 -a -b c=200 d=2000 -c -d e=2048"));
  const Breakdown peak = replay(trace, parse_policy("size-multimap"), device).figures.at_peak;
  CHECK_EQ(peak.live_bytes, 2200);
  CHECK_EQ(peak.padding_bytes, 56 + 48);
  CHECK_EQ(peak.stranded_bytes, 1024 - 256);
  CHECK_EQ(peak.idle_bytes, 128);
  // Reaching the same height again changes nothing.
  CHECK_EQ(simulate("a=100 -a clear b=1000", "bump:chunk=1000").figures.at_peak,
           Breakdown{100, 0, 900, 0});
}

TEST_CASE("on sim a recorded image size is the requirement and the rest is padding") {
  const char* image =
      R"({"op":"alloc","id":1,"size":6912,"image":{"extent":[33,33],"format":"R8G8B8A8_UNORM"}})";
  CHECK_EQ(simulate_json(image, "direct").figures.at_peak, Breakdown{4356, 6912 - 4356, 0, 0});
}

TEST_CASE("steady reuse leaves out the warm-up phases") {
  const char* script = "| w=9 | a=1 -a | b=1 -b c=2 -c | d=2 e=1";
  const auto steady = [&](const char* text, uint64_t warmup) {
    return simulate(text, "shape-pool", {.warmup = warmup})
        .figures.steady_reuse_rate()
        .value_or(-1);
  };
  CHECK_EQ(steady(script, 0), 0.5);
  CHECK_EQ(steady(script, 2), 0.75);
  CHECK_EQ(steady(script, 3), 1);
  CHECK_EQ(steady(script, 4), -1);
  CHECK_EQ(steady("a=1 -a b=1", 2), -1);
  CHECK_EQ(steady("| a=1 | -a |", 2), -1);
  CHECK_EQ(steady(script + 2, 2), 0.75);  // Requests before the first mark are the load.
}

TEST_CASE("a budget fails a policy at once unless it trims") {
  const char* script = "| a=600 -a b=700 -b";
  for (const std::string policy : {"shape-pool:", "size-multimap:", "bump:chunk=600,"}) {
    const Result refused = simulate(script, policy, {.budget = 1299});
    CHECK_EQ(refused.status(), Status::out_of_memory);
    CHECK_EQ(refused.failed_event, 3);
    CHECK_EQ(refused.figures.requests, 1);
    CHECK_EQ(refused.figures.peak_reserved_bytes, 600);
    CHECK_HAS(refused.failure->message,
              "id 'b', 700 bytes, line 4: a block of 700 bytes does not fit the budget of 1,299");
    CHECK_EQ(simulate(script, policy, {.budget = 1300}).status(), Status::ok);

    const Result trimmed = simulate(script, policy + "trim=true", {.budget = 1299});
    CHECK_EQ(trimmed.status(), Status::ok);
    CHECK_EQ(trimmed.figures.peak_reserved_bytes, 700);
    CHECK_EQ(simulate(script, policy + "trim=true", {.budget = 699}).failed_event, 3);
  }
}

TEST_CASE("the ledger enforces each device limit") {
  DeviceInfo device = two_heap_device();
  device.limits = {.max_allocation_count = 3, .max_allocation_size = 900, .max_buffer_size = 950};
  const auto refusal = [&](const char* script) {
    const Result result = simulate(script, "shape-pool", {.budget = 5000}, device);
    return result.failure ? std::string(to_string(result.status())) + " " + result.failure->limit
                          : "ok";
  };
  CHECK_EQ(refusal("a=900 b=99 c=1"), "ok");
  CHECK_EQ(refusal("a=900 b=101"), "out_of_memory heap");
  CHECK_EQ(refusal("a=901"), "allocation_too_large maxMemoryAllocationSize");
  CHECK_EQ(refusal("a=951"), "allocation_too_large maxBufferSize");
  CHECK_EQ(refusal("a=1 -a b=2 -b c=3 -c d=4"), "too_many_allocations maxMemoryAllocationCount");
  CHECK_EQ(simulate_json(R"({"op":"alloc","id":1,"size":1,"memory":["host_cached"]})", "bump", {},
                         device)
               .status(),
           Status::no_memory_type);
}

TEST_CASE("memory types have pools and heap peaks of their own and trim clears them all") {
  const std::string text =
      events("a=512 -a") + R"({"op":"alloc","id":1,"size":300,"memory":["host_visible"]})";
  const Figures figures = simulate_json(text, "size-multimap", {}, two_heap_device()).figures;
  CHECK_EQ(figures.allocations, 2);
  CHECK_EQ(figures.heaps[0].peak_reserved_bytes, 512);
  CHECK_EQ(figures.heaps[1].peak_reserved_bytes, 512);  // Two non-coherent atoms.
  CHECK_FALSE(
      simulate_json(text, "size-multimap:trim", {.budget = 600}, two_heap_device()).failure);
}

TEST_CASE("neighbours in non-coherent memory share no atom") {
  AuditDevice device(two_heap_device());
  const Trace trace = load_text(R"([{"op":"alloc","id":1,"size":10,"memory":["host_visible"]},
                                    {"op":"alloc","id":2,"size":10,"memory":["host_visible"]}])");
  replay(trace, parse_policy("bump:chunk=1000"), device);
  CHECK_EQ(device.binds.at(1).second, 256);
}

TEST_CASE("optimal images get a pool of their own only where granularity demands it") {
  const std::string text =
      events("a=64") + R"({"op":"alloc","id":1,"image":{"extent":[8,8],"format":"R8_UINT"}})";
  DeviceInfo device = ideal_device_info();
  CHECK_EQ(simulate_json(text, "bump", {}, device).figures.allocations, 1);
  device.limits.granularity = 1024;
  CHECK_EQ(simulate_json(text, "bump", {}, device).figures.allocations, 2);
}

TEST_CASE("memory that must be dedicated bypasses the policy") {
  AuditDevice device;
  device.dedicated_from = 500;
  const Figures figures =
      replay(load_text(events("a=500 -a b=500 -b")), parse_policy("shape-pool"), device).figures;
  CHECK_EQ(figures.allocations, 2);
  CHECK_EQ(figures.final_reserved_bytes, 0);
  CHECK(device.violations.empty());
}

TEST_CASE("a handle is reused only at the same block and offset") {
  const auto hits = [](const char* script) {
    AuditDevice device;
    const Result result = replay(load_text(events(script)), parse_policy("bump"), device);
    CHECK(device.violations.empty());
    CHECK_EQ(device.created, result.handles->misses);
    return result.handles->hits;
  };
  CHECK_EQ(hits("a=24 -a b=24 -b c=2x3"), 2);
  CHECK_EQ(hits("a=24 -a b=25"), 0);
  CHECK_EQ(hits("pin=1 a=24 -a b=24"), 0);
  CHECK_EQ(hits("a=24 -a clear b=24"), 0);
}

}  // namespace vkpool::test
