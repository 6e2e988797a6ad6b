#include "engine/refusal.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

std::string limits_side_by_side(const DeviceInfo& device, uint32_t type, const MemoryUse& use) {
  std::vector<std::string> limits;
  const auto add = [&](const std::string& name, uint64_t bytes) {
    if (bytes != kUnlimited) limits.push_back(fmt::format("{} {}", name, format_count(bytes)));
  };
  add("maxMemoryAllocationSize", device.limits.max_allocation_size);
  add(fmt::format("heap {}", device.types[type].heap), use.heap_size);
  add("budget", use.budget);
  return limits.size() < 2 ? "" : ". The limits in bytes: " + join(limits, "; ");
}

std::string choice_of_heap(uint32_t spec, const SpecResolver& resolver, const Ledger& ledger,
                           const DeviceInfo& device) {
  const Request& request = resolver[spec].request;
  const MemoryWishes wishes = resolver.wishes_of(spec);
  std::string text = fmt::format(
      ". Memory type {} is the first with {}", request.memory_type,
      format_flags(FlagSet::memory,
                   wishes.required | (wishes.preferred & device.types[request.memory_type].flags)));
  for (const uint32_t type : resolver.other_types(spec, 0)) {
    const MemoryUse use = ledger.memory_use(type);
    const uint32_t lacking = wishes.required & ~device.types[type].flags;
    // A program that maps its memory cannot do without that.
    if (lacking == 0 || (lacking & memory_flag::kHostVisible) != 0 ||
        use.heap_size - use.heap_reserved < request.size)
      continue;
    text += fmt::format("; if {} were only preferred, it could go to type {} in heap {}",
                        format_flags(FlagSet::memory, lacking), type, device.types[type].heap);
  }
  return text;
}

}  // namespace

std::string explain_refusal(const Failure& failure, uint32_t spec, const SpecResolver& resolver,
                            const Ledger& ledger, const DeviceInfo& device) {
  const RefusedBy refuser = failure.refused_by();
  const bool by_size = refuser == RefusedBy::max_allocation_size;
  if (!by_size && refuser != RefusedBy::heap && refuser != RefusedBy::budget) return "";
  const Request& request = resolver[spec].request;
  std::string text;
  if (by_size && request.size <= device.limits.max_allocation_size)
    text = ". The request itself fits: the policy's block is too large";
  if (refuser == RefusedBy::heap && device.heaps.size() > 1)
    text = choice_of_heap(spec, resolver, ledger, device);
  return text +
         limits_side_by_side(device, request.memory_type, ledger.memory_use(request.memory_type));
}

}  // namespace vkpool
