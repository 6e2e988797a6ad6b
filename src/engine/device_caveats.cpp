#include "engine/device_caveats.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/image_format.h"
#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "device/memory_type.h"

namespace vkpool {
namespace {

uint64_t peak_guessed_bytes(const Trace& trace) {
  const auto is_guessed = [](const RequestSpec& spec) {
    return spec.intent == Intent::guessed_device;
  };
  if (std::ranges::none_of(trace.specs, is_guessed)) return 0;
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const Event& event : trace.events) {
    if ((event.op != Op::alloc && event.op != Op::give_back) ||
        !is_guessed(trace.spec_of(event.subject)))
      continue;
    const uint64_t bytes = trace.spec_of(event.subject).bytes;
    peak = std::max(peak, live += event.op == Op::alloc ? bytes : 0 - bytes);
  }
  return peak;
}

bool leans_on_system_memory(const DeviceInfo& device, const Figures& figures) {
  return std::ranges::any_of(device.types, [&](const MemoryType& type) {
    return !is_device_local(type) && type.heap < figures.heaps.size() &&
           figures.heaps[type.heap].peak_reserved_bytes > device.heaps[type.heap].size / 4;
  });
}

}  // namespace

void add_device_caveats(const Trace& trace, const DeviceInfo& device, Result& result) {
  if (result.lazy_bytes > 0) {
    result.caveats.push_back(
        {caveat_kind::kLazyMemory,
         fmt::format(
             "On {}, up to {} of attachments are in lazily allocated memory, which is in no other "
             "figure. The driver commits it only if they leave the chip's tile memory.",
             device.id, format_size(result.lazy_bytes))});
  }
  // A software driver only stands in for other devices, so whether a trace fits it does not matter.
  if (device.ideal || device.kind == "cpu") return;
  const bool unified = has_unified_memory(device);
  if (const uint64_t guessed = unified ? 0 : peak_guessed_bytes(trace); guessed > 0) {
    result.caveats.push_back(
        {caveat_kind::kMemoryGuessed,
         fmt::format("The recording does not show whether the program must map up to {} of its "
                     "buffers. By their usage it need not, so on {} they go to device-local "
                     "memory. If it must, pass --assume-memory host_visible.",
                     format_size(guessed), device.id)});
  }
  if (!result.budget_bytes && (unified || leans_on_system_memory(device, result.figures))) {
    result.caveats.push_back(
        {caveat_kind::kSharedHeap,
         fmt::format("On {}, {} is shared with the system, and an app gets only part of "
                     "it. The headroom is an upper bound; give your real share with --budget.",
                     device.id, unified ? "the memory" : "the host-visible heap")});
  }
}

void add_stand_in_caveat(const Trace& trace, const std::vector<uint32_t>& images,
                         const DeviceInfo& device, Result& result) {
  if (images.empty()) return;
  result.caveats.push_back(
      {caveat_kind::kStandIn,
       fmt::format("vkpool cannot make some images on {}, such as {}. A buffer of the recorded "
                   "size stands in for each, so this does not show that the program runs there.",
                   device.id, printable(describe(trace.images[images.front()])))});
}

}  // namespace vkpool
