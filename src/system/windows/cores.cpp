#include "system/cores.h"

#include <algorithm>
#include <bit>

#include "system/windows/win32.h"

namespace vkpool {

size_t usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  ::GetProcessAffinityMask(::GetCurrentProcess(), &allowed, &present);
  // A mask covers one group of 64 cores, so it counts only where it leaves some out.
  if (allowed != present && allowed != 0) return std::popcount(allowed);
  return std::max<size_t>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

}  // namespace vkpool
