// The measurements of docs/speed.md that need one process. tools/bench/speed.py runs it.
// Each prints lines of "name<TAB>seconds", the least CPU time of several interleaved runs.

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <ctime>
#include <fstream>
#include <random>

#include "backend/backend.h"
#include "engine/null_backing.h"
#include "policy/registry.h"
#include "sim/sim_device.h"
#include "trace/load.h"
#include "vulkan/vulkan_device.h"

// After volk, which it would otherwise hide.
#include <vk_mem_alloc.h>

namespace vkpool {
namespace {

/// A return has no size.
struct Step {
  uint32_t slot;
  uint32_t size;
};

/// About `live` requests of 256 bytes to 32 MB. Half the returns take the newest, and half any.
template <typename Take>
void generate(uint64_t events, uint64_t live, uint32_t doublings, Take take) {
  std::mt19937_64 random;
  std::vector<uint32_t> held;
  std::vector<uint32_t> vacant;
  for (uint64_t event = 0; event < events; ++event) {
    if (held.size() <= live - live / 16 + random() % (live / 8 + 1)) {
      if (vacant.empty()) vacant.push_back(static_cast<uint32_t>(held.size()));
      held.push_back(vacant.back());
      vacant.pop_back();
      const double exponent = fraction(random() % 1'000'000, 1'000'000) * doublings;
      take(Step{held.back(), 256 * static_cast<uint32_t>(std::exp2(exponent))});
    } else {
      if (random() % 2 == 0) std::swap(held.back(), held[random() % held.size()]);
      take(Step{vacant.emplace_back(held.back()), 0});
      held.pop_back();
    }
  }
}

/// Half the requests have a shape, a dtype and a tag, and there are 20 phases.
template <typename Write>
void write_trace(uint64_t events, uint64_t live, uint32_t doublings, Write write) {
  std::vector<uint64_t> ids(2 * live + 2);
  uint64_t requests = 0;
  uint64_t written = 0;
  write(R"({"format":"vkpool-trace","version":1,"events":[)");
  generate(events, live, doublings, [&](Step step) {
    if (written++ % (events / 20 + 1) == 0)
      write(fmt::format("{}\n{{\"op\":\"mark\",\"name\":\"step\"}}", written > 1 ? "," : ""));
    if (step.size == 0)
      return write(fmt::format(",\n{{\"op\":\"return\",\"id\":{}}}", ids[step.slot]));
    const uint64_t id = ids[step.slot] = requests++;
    write(fmt::format(",\n{{\"op\":\"alloc\",\"id\":{},{}}}", id,
                      id % 2 == 0
                          ? fmt::format(R"("size":{})", step.size)
                          : fmt::format(R"("shape":[1,{},64],"dtype":"f32","tag":"aten::op{}")",
                                        step.size / 256, id % 41)));
  });
  write("\n]}\n");
}

Trace trace_of(const std::vector<Step>& steps) {
  std::string text;
  for (const Step& step : steps) {
    text += step.size == 0
                ? fmt::format("{{\"op\":\"return\",\"id\":{}}}\n", step.slot)
                : fmt::format("{{\"op\":\"alloc\",\"id\":{},\"size\":{}}}\n", step.slot, step.size);
  }
  return load_trace_text(text);
}

using Runs = std::vector<std::pair<std::string, std::function<void()>>>;

void measure(const Runs& runs, int repeats, const std::string& only = "") {
  std::vector<double> least(runs.size(), INFINITY);
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (size_t run = 0; run < runs.size(); ++run) {
      if (!only.empty() && runs[run].first != only) continue;
      const std::clock_t start = std::clock();
      runs[run].second();
      least[run] = std::min(least[run], fraction(std::clock() - start, CLOCKS_PER_SEC));
    }
  }
  for (size_t run = 0; run < runs.size(); ++run) {
    if (std::isfinite(least[run])) fmt::print("{}\t{}\n", runs[run].first, least[run]);
  }
}

void run_virtual_block(const std::vector<Step>& steps, size_t slots) {
  const VmaVirtualBlockCreateInfo info{.size = 4096 * kGB};
  VmaVirtualBlock block = nullptr;
  vmaCreateVirtualBlock(&info, &block);
  std::vector<VmaVirtualAllocation> held(slots);
  for (const Step& step : steps) {
    const VmaVirtualAllocationCreateInfo request{step.size, 64};
    if (step.size == 0) {
      vmaVirtualFree(block, held[step.slot]);
    } else if (vmaVirtualAllocate(block, &request, &held[step.slot], nullptr) != VK_SUCCESS) {
      fail("VMA's block is full");
    }
  }
  vmaClearVirtualBlock(block);
  vmaDestroyVirtualBlock(block);
}

void run_alone(const std::string& name, const std::vector<Step>& steps, size_t slots) {
  NullBacking backing;
  const std::unique_ptr<Policy> policy = parse_policy(name).create(backing);
  std::vector<Placement> held(slots);
  for (const Step& step : steps) {
    if (step.size == 0) {
      policy->deallocate(held[step.slot]);
    } else {
      held[step.slot] = policy->allocate({step.size}).value();
    }
  }
}

void measure_policies(uint64_t events, uint64_t live, const std::string& only) {
  std::vector<Step> steps;
  generate(events, live, 17, [&](Step step) { steps.push_back(step); });
  const Trace trace = trace_of(steps);
  Runs runs{{"vma", [&] { run_virtual_block(steps, trace.slot_count); }}};
  // The first has one range that never grows, as the peer does.
  for (const char* name : {"tlsf:block=4096GB", "tlsf", "adaptive"})
    runs.emplace_back(name, [&, name] { run_alone(name, steps, trace.slot_count); });
  for (const bool check : {false, true}) {
    for (const char* name : {"shape-pool", "size-multimap", "bump", "tlsf", "stitch"}) {
      runs.emplace_back(fmt::format("{} {}", check ? "checked" : "engine", name), [&, name, check] {
        SimDevice device(ideal_device_info());
        if (const auto failure =
                replay(trace, parse_policy(name), device, {.check = check}).failure)
          fail("{}", failure->message);
      });
    }
  }
  measure(runs, 7, only);
}

/// Each request's own allocation and buffer, which is what `direct` asks of the driver.
void run_bare_loop(Instance& instance, const Adapter& adapter, const std::vector<Step>& steps,
                   size_t slots) {
  const Context context(adapter, instance.device_extensions(adapter));
  const DeviceCalls& vk = context.vk();
  std::vector<std::pair<VkBuffer, VkDeviceMemory>> held(slots);
  const auto destroy = [&](auto& each) {
    vk.vkDestroyBuffer(context.device(), std::exchange(each.first, {}), context.callbacks());
    vk.vkFreeMemory(context.device(), std::exchange(each.second, {}), context.callbacks());
  };
  for (const Step& step : steps) {
    auto& [buffer, memory] = held[step.slot];
    if (step.size == 0) {
      destroy(held[step.slot]);
      continue;
    }
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = step.size,
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    require_success(vk.vkCreateBuffer(context.device(), &info, context.callbacks(), &buffer),
                    "vkCreateBuffer");
    VkMemoryRequirements needs{};
    vk.vkGetBufferMemoryRequirements(context.device(), buffer, &needs);
    const VkMemoryAllocateInfo wanted{
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
        static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))};
    require_success(vk.vkAllocateMemory(context.device(), &wanted, context.callbacks(), &memory),
                    "vkAllocateMemory");
    require_success(vk.vkBindBufferMemory(context.device(), buffer, memory, 0),
                    "vkBindBufferMemory");
  }
  std::ranges::for_each(held, destroy);
}

void measure_device(const std::string& path, const std::string& only) {
  const Trace trace = load_trace(path);
  std::vector<Step> steps;
  for (const Event& event : trace.events) {
    if (event.op == Op::give_back) steps.push_back({event.slot, 0});
    if (event.op == Op::alloc)
      steps.push_back({event.slot, static_cast<uint32_t>(trace.spec_of(event.subject).size)});
  }
  Instance instance({});
  const Adapter& adapter = select_adapter(instance.adapters(), "", "");
  measure({{"bare", [&] { run_bare_loop(instance, adapter, steps, trace.slot_count); }},
           {"direct",
            [&] {
              if (const auto failure =
                      replay(trace, parse_policy("direct"), *VulkanDevice::open(instance, adapter))
                          .failure)
                fail("{}", failure->message);
            }}},
          15, only);
}

/// Once, because a second run would find its pages already there. The result is not torn down.
void measure_reading(const std::string& path) {
  static auto& document = *new nlohmann::json;
  measure({{"dom", [&] { document = nlohmann::json::parse(std::ifstream(path)); }}}, 1);
}

int run(int argc, char** argv) {
  CLI::App app;
  std::string job;
  std::string path;
  std::string only;
  uint64_t events = 2'000'000;
  uint64_t live = 1000;
  uint32_t doublings = 17;
  app.add_option("JOB", job)
      ->required()
      ->check(CLI::IsMember({"policies", "device", "read", "write"}));
  app.add_option("TRACE", path);
  app.add_option("--only", only);
  app.add_option("--events", events);
  app.add_option("--live", live);
  app.add_option("--doublings", doublings);
  CLI11_PARSE(app, argc, argv);
  if (job == "policies") measure_policies(events, live, only);
  if (job == "device") measure_device(path, only);
  if (job == "read") measure_reading(path);
  if (job == "write")
    write_trace(events, live, doublings, [](const std::string& text) { fmt::print("{}", text); });
  return 0;
}

}  // namespace
}  // namespace vkpool

int main(int argc, char** argv) { return vkpool::run(argc, argv); }
