#include "system/cores.h"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace vkpool {

size_t usable_cores() {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace vkpool
