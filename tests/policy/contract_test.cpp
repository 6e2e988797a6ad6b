// The suite that every policy in the registry passes, with any of its options.

#include <fmt/format.h>

#include <map>

#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "policy/registry.h"
#include "sim/sim_device.h"
#include "support/audit_device.h"
#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

std::string draw_policy(const PolicyInfo& policy) {
  std::vector<std::string> settings;
  for (const OptionSpec& option : policy.options) {
    if (draw(0, 1) == 0 || option.type == OptionType::text) continue;
    const std::map<OptionType, std::string> values{
        {OptionType::flag, std::to_string(draw(0, 1))},
        {OptionType::size, std::to_string(option.minimum + draw(0, 40'000))},
        {OptionType::alignment, std::to_string(1 << draw(0, 12))},
        {OptionType::count, std::to_string(option.minimum + draw(0, 9))},
        {OptionType::ratio, fmt::format("{}%", draw(0, 200))}};
    settings.push_back(fmt::format("{}={}", option.name, values.at(option.type)));
  }
  return fmt::format("{}:{}", policy.name, join(settings, ","));
}

DeviceInfo draw_device(bool tight) {
  DeviceInfo device{.id = "audit",
                    .limits = {.granularity = uint64_t{1} << draw(0, 12),
                               .atom_size = uint64_t{1} << draw(0, 8),
                               .storage_offset_alignment = uint64_t{1} << draw(2, 9)},
                    .heaps = {{}, {}},
                    .types = {{0, memory_flag::kDeviceLocal}, {1, memory_flag::kHostVisible}}};
  if (draw(0, 3) > 0) device.sparse = SparseLimits{.page_size = uint64_t{1} << draw(10, 13)};
  if (tight) {
    if (device.sparse) device.sparse->address_space = draw(1, 9) << draw(12, 16);
    device.limits.max_allocation_count = draw(2, 40);
    device.heaps[1].size = draw(1, 9) << draw(12, 22);
  }
  return device;
}

struct DrawnTrace {
  std::string text = "[";
  uint64_t requests = 0;
  uint64_t peak_live_bytes = 0;
};

/// Ends with everything returned and a `clear`.
DrawnTrace draw_trace() {
  DrawnTrace trace;
  std::map<uint64_t, uint64_t> live;
  uint64_t live_bytes = 0;
  const auto give_back = [&](uint64_t id) {
    live_bytes -= live.extract(id).mapped();
    trace.text += fmt::format(R"({{"op":"return","id":{}}},)", id);
  };
  for (uint64_t count = draw(1, 80); count > 0; --count) {
    const uint64_t id = draw(0, 12);
    if (id == 0) {
      trace.text += R"({"op":"clear"},)";
    } else if (live.contains(id)) {
      give_back(id);
    } else {
      const uint64_t size = draw(1, 5) * (draw(0, 1) == 0 ? 37 : 2048);
      const bool image = draw(0, 3) == 0;
      trace.text += fmt::format(
          R"({{"op":"alloc","id":{},{},"alignment":{},"separate":{},"memory":"{}","stream":{}}},)",
          id,
          image ? fmt::format(R"("image":{{"extent":[{},1],"format":"R8_UINT"}})", size)
                : fmt::format(R"("size":{})", size),
          1 << draw(0, 10), draw(0, 9) == 9, draw(0, 3) == 3 ? "host_visible" : "device_local",
          draw(0, 1));
      ++trace.requests;
      live_bytes += live[id] = size;
      trace.peak_live_bytes = std::max(trace.peak_live_bytes, live_bytes);
    }
  }
  while (!live.empty()) give_back(live.begin()->first);
  trace.text += R"({"op":"clear"}])";
  return trace;
}

void assert_books_agree(const Result& result, const AuditDevice& device) {
  const Figures& figures = result.figures;
  const Breakdown& peak = figures.at_peak;
  RC_ASSERT(device.violations == std::vector<std::string>{});
  RC_ASSERT(device.holds_nothing());
  RC_ASSERT(result.status() != Status::corrupt);
  RC_ASSERT(figures.peak_reserved_bytes == device.peak_bytes);
  RC_ASSERT(figures.allocated_bytes == device.allocated_bytes);
  RC_ASSERT(figures.peak_device_allocations == device.peak_count);
  RC_ASSERT(result.binds.binds == device.views_made);
  RC_ASSERT(figures.peak_reserved_bytes >= figures.peak_live_bytes);
  RC_ASSERT(peak.live_bytes + peak.padding_bytes + peak.stranded_bytes + peak.idle_bytes ==
            device.peak_bytes);
}

/// Requests that span pages cannot be bound, so the replay's own checker judges them.
void run_paged_contract(const std::string& spec, const DrawnTrace& trace, bool hostile) {
  SimDevice device;
  ReplayOptions options;
  if (hostile) options.budget = draw(1, 9) << 21;
  const Result result = replay(load_text(trace.text), parse_policy(spec), device, options);
  RC_ASSERT(result.status() != Status::corrupt);
  RC_ASSERT(result.figures.peak_reserved_bytes <= options.budget.value_or(kUnlimited));
  RC_ASSERT(hostile || !result.failure);
  if (result.failure) return;
  RC_ASSERT(result.figures.peak_live_bytes == trace.peak_live_bytes);
  RC_ASSERT(result.figures.final_reserved_bytes == 0U);
}

/// Adds the binds that were made to `binds`.
void run_contract(const PolicyInfo& policy, const std::string& spec, bool hostile,
                  uint64_t& binds) {
  RC_PRE(error_of([&] { parse_policy(spec); }) == "no error");
  const DrawnTrace trace = draw_trace();
  RC_LOG() << spec << " on " << trace.text;
  if (spec.find("expandable_segments=1") != std::string::npos)
    return run_paged_contract(spec, trace, hostile);
  AuditDevice device(draw_device(hostile));
  device.size_grain = uint64_t{1} << draw(0, 8);
  device.dedicated_from = draw(8000, 12'000);
  ReplayOptions options{.verify = true};
  if (hostile) {
    for (uint64_t count = draw(0, 4); count > 0; --count)
      device.refused_allocations.insert(draw(0, 20));
    device.refused_views = {draw(0, 3), draw(0, 9)};
    if (draw(0, 1) == 1) options.budget = draw(1, 9) << draw(12, 22);
  }

  const Result result = replay(load_text(trace.text), parse_policy(spec), device, options);
  assert_books_agree(result, device);
  binds += result.binds.binds;
  RC_ASSERT(device.peak_bytes <= options.budget.value_or(kUnlimited));
  if (result.failure) {
    RC_ASSERT(hostile || result.failure->limit == "policy");
    RC_ASSERT(!result.failure->limit.empty());
    RC_ASSERT(result.figures.requests < trace.requests);
  } else {
    RC_ASSERT(result.figures.requests == trace.requests);
    RC_ASSERT(result.contents.verified_requests == trace.requests);
    RC_ASSERT(result.figures.peak_live_bytes == trace.peak_live_bytes);
    // These three ignore `clear`, as their upstreams do.
    RC_ASSERT(result.figures.final_reserved_bytes == 0U || policy.name == "bfc" ||
              policy.name == "vma" || policy.name == "gpu-allocator");
  }
}

void check_every_contract(bool hostile) {
  uint64_t binds = 0;
  for (const PolicyInfo& policy : available_policies())
    check_property(150, [&] { run_contract(policy, draw_policy(policy), hostile, binds); });
  // Requests this small meet views only when chunks are smaller still.
  check_property(600,
                 [&] { run_contract(stitch_policy(), "stitch:min_chunk=64", hostile, binds); });
  CHECK_GE(binds, 100);
}

}  // namespace

TEST_CASE("every policy keeps the contract on any device") { check_every_contract(false); }

TEST_CASE("every policy keeps the contract when allocations and binds are refused") {
  check_every_contract(true);
}

TEST_CASE("every policy survives or reports the refusal of any one allocation, and leaks nothing") {
  const Trace trace = load_text(events("a=100 b=5MB -a c=100! -b clear d=30MB e=70MB -c f=9"));
  for (const PolicyInfo& policy : available_policies()) {
    AuditDevice healthy;
    REQUIRE_FALSE(replay(trace, parse_policy(policy.name), healthy).failure);
    for (uint64_t call = 0; call < healthy.allocate_calls; ++call) {
      AuditDevice device;
      device.refused_allocations = {call};
      const Result result = replay(trace, parse_policy(policy.name), device, {.verify = true});
      CHECK_EQ(result.status(), result.figures.requests == 6 ? Status::ok : Status::out_of_memory);
      CHECK(device.holds_nothing());
      CHECK(device.violations.empty());
    }
  }
}

TEST_CASE("every policy reports a device lost at any call and leaks nothing") {
  const Trace trace = load_text(events("a=100 b=5000 -a c=100! -b clear d=9MB -c e=4MB -e f=8MB"));
  for (const PolicyInfo& policy : available_policies()) {
    AuditDevice healthy;
    healthy.dedicated_from = 8 * kMB + 1;
    REQUIRE_FALSE(replay(trace, parse_policy(policy.name), healthy, {.verify = true}).failure);
    for (uint64_t call = 0; call < healthy.calls; ++call) {
      AuditDevice device;
      device.dedicated_from = healthy.dedicated_from;
      device.lost_from_call = call;
      CHECK_EQ(replay(trace, parse_policy(policy.name), device, {.verify = true}).status(),
               Status::device_lost);
      CHECK(device.holds_nothing());
      CHECK(device.violations.empty());
    }
  }
}

}  // namespace vkpool::test
