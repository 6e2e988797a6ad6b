#include "vkpool/status.h"

namespace vkpool {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::ok: return "ok";
    case Status::out_of_memory: return "out_of_memory";
    case Status::too_many_allocations: return "too_many_allocations";
    case Status::allocation_too_large: return "allocation_too_large";
    case Status::no_memory_type: return "no_memory_type";
    case Status::corrupt: return "corrupt";
    case Status::device_lost: return "device_lost";
    case Status::bad_input: return "bad_input";
    case Status::no_device: return "no_device";
  }
  return "unknown";
}

}  // namespace vkpool
