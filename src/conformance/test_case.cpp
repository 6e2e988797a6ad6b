#include "conformance/test_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/text.h"
#include "core/vulkan_flags.h"
#include "engine/replay.h"
#include "sim/sim_device.h"
#include "trace/load.h"

namespace vkpool {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// Both bounds are inclusive. The standard distributions are avoided, as they differ by library.
  uint64_t between(uint64_t low, uint64_t high) { return low + engine_() % (high - low + 1); }
  bool one_in(uint64_t count) { return between(1, count) == 1; }
  uint64_t power_of_two(uint64_t low, uint64_t high) { return uint64_t{1} << between(low, high); }

 private:
  std::mt19937_64 engine_;
};

DeviceInfo make_device(Dice& dice) {
  return {.id = "sim:trial",
          .name = "a made-up device",
          .kind = "simulated",
          .limits = {.granularity = dice.power_of_two(0, 16),
                     .atom_size = dice.power_of_two(0, 8),
                     .storage_offset_alignment = dice.power_of_two(2, 8)},
          .heaps = {{}, {kUnlimited, false}},
          .types = {{0, memory_flag::kDeviceLocal}, {1, memory_flag::kHostVisible}}};
}

/// Faults hide at powers of two and just beside them.
uint64_t make_size(Dice& dice, uint64_t most_bits) {
  const uint64_t round = dice.power_of_two(dice.one_in(2) ? 1 : most_bits - 4, most_bits);
  return dice.one_in(2) ? round + dice.between(0, 2) - 1 : dice.between(round, 2 * round);
}

void tighten(Dice& dice, uint64_t most_bits, TestCase& test) {
  const uint64_t unit = dice.power_of_two(most_bits, most_bits + 3);
  const uint64_t bytes = dice.between(1, 8) * unit;
  const uint64_t limit = test.device ? dice.between(0, 3) : 0;
  if (limit == 0) test.budget = bytes;
  if (limit == 1) test.device->heaps[0].size = bytes;
  if (limit == 2) test.device->limits.max_allocation_size = bytes;
  if (limit == 3) test.device->limits.max_allocation_count = dice.between(1, 12);
}

std::string alloc_json(const TestCase::Step& step) {
  std::string json = fmt::format(R"({{"op":"alloc","id":{},"size":{})", step.id, step.size);
  if (step.image) json += R"(,"image":{"extent":[1,1,1],"format":"R8_UINT"})";
  if (step.alignment > 1) json += fmt::format(R"(,"alignment":{})", step.alignment);
  if (step.separate) json += R"(,"separate":true)";
  if (step.host_memory) json += R"(,"memory":["host_visible"])";
  if (step.stream != 0) json += fmt::format(R"(,"stream":{})", step.stream);
  return json + '}';
}

}  // namespace

std::string TestCase::trace_json() const {
  std::vector<std::string> events;
  std::set<uint32_t> live;
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::alloc) {
      live.insert(step.id);
      events.push_back(alloc_json(step));
    } else if (step.kind == Step::Kind::clear) {
      events.emplace_back(R"({"op":"clear"})");
    } else if (live.erase(step.id) == 1) {
      events.push_back(fmt::format(R"({{"op":"return","id":{}}})", step.id));
    }
  }
  return fmt::format("{{\"format\":\"vkpool-trace\",\"version\":1,\"events\":[\n{}\n]}}\n",
                     join(events, ",\n"));
}

TestCase make_test_case(uint64_t seed) {
  Dice dice(seed);
  TestCase test;
  const uint64_t most_bits = dice.between(8, 33);
  if (!dice.one_in(4)) test.device = make_device(dice);
  if (dice.one_in(3)) tighten(dice, most_bits, test);

  std::vector<uint64_t> sizes(dice.between(1, 40));
  for (uint64_t& size : sizes) size = make_size(dice, most_bits);
  const uint64_t most_live = dice.one_in(10) ? 600 : dice.between(2, 40);
  const bool varied = dice.one_in(2);
  std::vector<uint32_t> live;
  for (uint64_t left = most_live * dice.between(2, 10); left > 0; --left) {
    const auto id = static_cast<uint32_t>(test.steps.size());
    if (dice.one_in(40)) {
      test.steps.push_back({TestCase::Step::Kind::clear});
    } else if (dice.between(1, 2 * most_live) <= live.size()) {
      std::swap(live[dice.between(0, live.size() - 1)], live.back());
      for (uint64_t count = dice.one_in(20) ? live.size() : 1; count > 0; --count, live.pop_back())
        test.steps.push_back({TestCase::Step::Kind::give_back, live.back()});
    } else {
      live.push_back(id);
      test.steps.push_back(
          {TestCase::Step::Kind::alloc, id, sizes[dice.between(0, sizes.size() - 1)],
           varied && dice.one_in(3) ? dice.power_of_two(0, 16) : 1, varied && dice.one_in(3),
           varied && dice.one_in(10), varied && dice.one_in(6),
           static_cast<uint32_t>(varied && dice.one_in(5))});
    }
  }
  return test;
}

TestOutcome run_test_case(const TestCase& test, const PolicyFactory& policy) {
  const Trace trace = load_trace_text(test.trace_json());
  const auto run = [&](ReplayLog& log) {
    SimDevice device(test.device.value_or(ideal_device_info()));
    return replay(trace, policy, device, {.budget = test.budget, .log = &log});
  };
  ReplayLog first;
  const Result result = run(first);
  if (result.status() == Status::corrupt || (result.failure && result.failure->limit.empty())) {
    return {fmt::format("at event {}: {}", result.failed_event, result.failure->message)};
  }

  ReplayLog second;
  run(second);
  const auto place = [](const ReplayLog::Placed& placed) {
    return std::pair(placed.block, placed.offset);
  };
  const auto size = &ReplayLog::Change::size;
  if (!std::ranges::equal(first.placements, second.placements, {}, place, place) ||
      !std::ranges::equal(first.changes, second.changes, {}, size, size)) {
    return {
        "two replays of one trace differ, so no gate on it could be trusted; look for state "
        "that outlives an instance, or an order by address"};
  }
  return {"", result.figures.requests, result.failure ? result.failure->message : ""};
}

}  // namespace vkpool
