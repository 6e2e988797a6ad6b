// Wraps an allocator class that knows nothing of vkpool.
//
//   c++ -std=c++17 -shared -fPIC -I PREFIX/include wrapped_arena.cpp -o libwrapped_arena.so

#include <vkpool/plugin.h>

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <stdexcept>
#include <vector>

namespace {

/// Stands for the class that you already ship. Its calls to the driver must be replaceable.
class FrameArena {
 public:
  struct Driver {
    /// Throws when memory is refused.
    std::function<uint32_t(uint64_t)> allocate;
    std::function<void(uint32_t)> free;
  };
  struct Slice {
    uint32_t memory;
    uint64_t offset;
  };

  FrameArena(Driver driver, uint64_t page_size)
      : driver_(std::move(driver)), page_size_(page_size) {}

  Slice get(uint64_t size, uint64_t alignment) {
    for (Page& page : pages_) {
      const uint64_t offset = (page.used + alignment - 1) / alignment * alignment;
      if (offset + size > page.size) continue;
      page.used = offset + size;
      ++page.slices;
      return {page.memory, offset};
    }
    const uint64_t bytes = std::max(size, page_size_);
    pages_.push_back({driver_.allocate(bytes), bytes, size, 1});
    return {pages_.back().memory, 0};
  }

  void put(Slice slice) {
    for (Page& page : pages_) {
      if (page.memory == slice.memory && --page.slices == 0) page.used = 0;
    }
  }

  void shrink() {
    const auto empty = std::stable_partition(pages_.begin(), pages_.end(),
                                             [](const Page& page) { return page.slices > 0; });
    std::for_each(empty, pages_.end(), [&](const Page& page) { driver_.free(page.memory); });
    pages_.erase(empty, pages_.end());
  }

 private:
  struct Page {
    uint32_t memory;
    uint64_t size;
    uint64_t used;
    uint64_t slices;
  };

  Driver driver_;
  uint64_t page_size_;
  std::vector<Page> pages_;
};

// The wrapper. No exception may leave it.

FrameArena& arena(void* self) { return *static_cast<FrameArena*>(self); }

int32_t create(const vkpool_host* host, const char* options, void** self) try {
  const auto allocate = [host](uint64_t size) {
    uint32_t block = 0;
    if (host->acquire(host->context, size, &block) != VKPOOL_OK)
      throw std::runtime_error("out of device memory");
    return block;
  };
  const auto free = [host](uint32_t block) { host->release(host->context, block); };
  *self = new FrameArena({allocate, free}, vkpool_option_value(options, "page"));
  return VKPOOL_OK;
} catch (const std::exception& error) {
  host->set_error(host->context, error.what());
  return VKPOOL_FAILED;
}

int32_t allocate(void* self, const vkpool_request* request, vkpool_placement* placement) try {
  const FrameArena::Slice slice = arena(self).get(request->size, request->alignment);
  *placement = {slice.offset, 0, slice.memory};
  return VKPOOL_OK;
} catch (const std::exception&) {
  return VKPOOL_FAILED;  // vkpool already knows which limit refused.
}

}  // namespace

const vkpool_policy_v1* vkpool_plugin_v1() {
  static const std::array<vkpool_option, 2> options{
      {{"page", VKPOOL_OPTION_SIZE, "8MB", "the least size of a page", "1MB..256MB"}, {}}};
  static const vkpool_policy_v1 policy{sizeof(vkpool_policy_v1),
                                       "frame arena 1.0",
                                       VKPOOL_POLICY_INDEPENDENT,
                                       options.data(),
                                       create,
                                       allocate,
                                       [](void* self, const vkpool_placement* placement) {
                                         arena(self).put({placement->block, placement->offset});
                                       },
                                       [](void* self) { arena(self).shrink(); },
                                       [](void* self) { delete &arena(self); }};
  return &policy;
}
