#include "system/files.h"

namespace vkpool {

uint64_t file_size_limit() { return UINT64_MAX; }

}  // namespace vkpool
