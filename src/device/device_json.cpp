#include "device/device_json.h"

#include <bit>

#include "core/arithmetic.h"
#include "core/vulkan_flags.h"

namespace vkpool {

Json to_json(const DeviceInfo& device) {
  const DeviceLimits& limits = device.limits;
  Json json{{"id", device.id},
            {"name", device.name},
            {"type", device.kind},
            {"driver", device.driver},
            {"limits",
             {{"maxMemoryAllocationCount", limit_json(limits.max_allocation_count)},
              {"maxMemoryAllocationSize", limit_json(limits.max_allocation_size)},
              {"maxBufferSize", limit_json(limits.max_buffer_size)},
              {"bufferImageGranularity", limits.granularity},
              {"nonCoherentAtomSize", limits.atom_size},
              {"minStorageBufferOffsetAlignment", limits.storage_offset_alignment}}}};
  for (const MemoryHeap& heap : device.heaps) {
    json["heaps"].push_back(
        {{"size_bytes", limit_json(heap.size)}, {"device_local", heap.device_local}});
  }
  for (const MemoryType& type : device.types) {
    const std::string flags = type.flags == 0 ? "" : format_flags(FlagSet::memory, type.flags);
    json["memory_types"].push_back({{"heap", type.heap}, {"flags", split(flags, ", ")}});
  }
  json["sparse_binding"] = nullptr;
  if (const auto& sparse = device.sparse) {
    json["sparse_binding"] = {{"page_bytes", sparse->page_size},
                              {"sparseAddressSpaceSize", limit_json(sparse->address_space)},
                              {"memory_type_bits", sparse->type_bits}};
  }
  if (!device.source.empty()) json["source"] = device.source;
  return json;
}

std::optional<SparseLimits> read_sparse_limits(const Json& device) {
  if (!has_value(device, "sparse_binding") || device["sparse_binding"] == false)
    return std::nullopt;
  SparseLimits sparse;
  if (device["sparse_binding"] == true) return sparse;
  const Json& json = device["sparse_binding"];
  refuse_unknown_keys(json, {"page_bytes", "sparseAddressSpaceSize", "memory_type_bits"});
  sparse.page_size = count_or_null(json, "page_bytes").value_or(sparse.page_size);
  if (!std::has_single_bit(sparse.page_size) || sparse.page_size < kLeastPageSize ||
      sparse.page_size > kMaxAlignment)
    fail("'page_bytes' must be a power of two from {} to 2^32, not {}", kLeastPageSize,
         sparse.page_size);
  sparse.address_space = count_or_null(json, "sparseAddressSpaceSize").value_or(kUnlimited);
  sparse.type_bits = static_cast<uint32_t>(count_or_null(json, "memory_type_bits").value_or(~0U));
  return sparse;
}

}  // namespace vkpool
