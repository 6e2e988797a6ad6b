#include "device/bind_cost.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/stopwatch.h"
#include "core/vulkan_flags.h"
#include "device/memory_type.h"

namespace vkpool {
namespace {

constexpr uint64_t kPagesPerView = 16;
constexpr uint64_t kMostViews = 256;
constexpr double kMostSeconds = 1;
/// Each median is over this many calls.
constexpr size_t kSample = 15;

double median_of(std::span<const double> sample) {
  std::vector<double> sorted(sample.begin(), sample.end());
  std::ranges::sort(sorted);
  return sorted.empty() ? 0 : sorted[sorted.size() / 2];
}

std::vector<double> time_allocations(Device& device, uint32_t type, uint64_t size) {
  std::vector<double> seconds;
  std::vector<MemoryId> held;
  while (held.size() < kSample) {
    const Stopwatch watch;
    const Outcome<MemoryId> memory = device.allocate(type, size, std::nullopt);
    if (!memory) break;
    seconds.push_back(watch.seconds());
    held.push_back(*memory);
  }
  for (const MemoryId memory : held) device.free(memory);
  return seconds;
}

/// Each view takes every other page, so that the driver cannot merge its runs. All stay bound.
std::vector<double> time_binds(Device& device, MemoryId memory, const SparseLimits& sparse) {
  std::vector<MemoryRun> runs;
  for (uint64_t page = 0; page < kPagesPerView; ++page)
    runs.push_back({memory, 2 * page * sparse.page_size, sparse.page_size});
  const uint64_t most =
      std::min(kMostViews, sparse.address_space / (kPagesPerView * sparse.page_size));
  std::vector<double> seconds;
  std::vector<ResourceId> views;
  for (const Stopwatch all; views.size() < most && all.seconds() < kMostSeconds;) {
    const Stopwatch watch;
    const Outcome<ResourceId> view = device.create_view(kStorageBufferUsage, runs);
    if (!view) break;
    seconds.push_back(watch.seconds());
    views.push_back(*view);
  }
  for (const ResourceId view : views) device.destroy(view);
  return seconds;
}

}  // namespace

std::optional<BindCost> measure_bind_cost(Device& device) {
  const std::optional<SparseLimits>& sparse = device.info().sparse;
  if (!sparse) return std::nullopt;
  const Outcome<uint32_t> type =
      choose_memory_type(device.info(), sparse->type_bits, 0, memory_flag::kDeviceLocal);
  if (!type) return std::nullopt;
  const uint64_t view_size = kPagesPerView * sparse->page_size;
  const Outcome<MemoryId> memory = device.allocate(*type, 2 * view_size, std::nullopt);
  if (!memory) return std::nullopt;
  const std::vector<double> binds = time_binds(device, *memory, *sparse);
  device.free(*memory);
  if (binds.empty()) return std::nullopt;
  const size_t sample = std::min(kSample, (binds.size() + 1) / 2);
  return BindCost{binds.size(), kPagesPerView, median_of(std::span(binds).first(sample)),
                  median_of(std::span(binds).last(sample)),
                  median_of(time_allocations(device, *type, view_size))};
}

}  // namespace vkpool
