#include <algorithm>
#include <initializer_list>

#include "results/result_json.h"

namespace vkpool {
namespace {

bool both_have_numbers(const Json& old, const Json& fresh, const char* key) {
  return old.contains(key) && old[key].is_number() && fresh.contains(key) && fresh[key].is_number();
}

void keep_higher(const Json& old, Json& fresh, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (both_have_numbers(old, fresh, key) && old[key] > fresh[key]) fresh[key] = old[key];
  }
}

void keep_lower(const Json& old, Json& fresh, const char* key) {
  if (both_have_numbers(old, fresh, key) && old[key] < fresh[key]) fresh[key] = old[key];
}

}  // namespace

Json worse_of(const Json& old, Json fresh) {
  // A rate is exact only with the counts that it came from.
  if (both_have_numbers(old, fresh, "reuse_rate") && old["reuse_rate"] < fresh["reuse_rate"]) {
    for (const char* key : {"requests", "allocations", "reuses", "reuse_rate"})
      fresh[key] = old.value(key, Json());
  }
  keep_lower(old, fresh, "steady_reuse_rate");
  keep_lower(old, fresh, "headroom_bytes");
  keep_higher(
      old, fresh,
      {"footprint_mb", "peak_reserved_bytes", "overhead", "peak_live_bytes", "final_live_bytes",
       "final_live_requests", "final_reserved_bytes", "peak_device_allocations", "allocated_bytes",
       "spilled_bytes", "binds", "bind_rate", "steady_bind_rate"});
  const Json old_heaps = old.value("heaps", Json::array());
  for (size_t heap = 0; heap < std::min(old_heaps.size(), fresh["heaps"].size()); ++heap) {
    keep_higher(old_heaps[heap], fresh["heaps"][heap], {"peak_reserved_bytes"});
    keep_lower(old_heaps[heap], fresh["heaps"][heap], "headroom_bytes");
  }
  return fresh;
}

}  // namespace vkpool
