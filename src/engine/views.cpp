#include "engine/views.h"

#include <fmt/format.h>

#include "core/units.h"

namespace vkpool {
namespace {

/// A driver may map each run into the process, and Linux allows 65,530 mappings. Past that,
/// lavapipe's binds fail and still report success.
constexpr uint64_t kMostRuns = 32'768;

}  // namespace

std::optional<Failure> Views::refusal(const View& view) const {
  const auto refuse = [&](Status status, RefusedBy refuser, const std::string& cause) {
    return Failure::refusal(status, refuser,
                            fmt::format("a view of {} {}", format_exact_size(view.size), cause));
  };
  const DeviceInfo& info = device_.info();
  if (view.size > info.limits.max_buffer_size) {
    return refuse(Status::allocation_too_large, RefusedBy::max_buffer_size,
                  "exceeds the maxBufferSize of " + format_exact_size(info.limits.max_buffer_size));
  }
  const uint64_t address_space = info.sparse.value().address_space;
  if (view.size > address_space - address_space_) {
    return refuse(Status::out_of_memory, RefusedBy::sparse_address_space,
                  fmt::format("does not fit the sparseAddressSpaceSize of {}, with {} in views",
                              format_exact_size(address_space), format_exact_size(address_space_)));
  }
  if (runs_ + view.runs.size() > kMostRuns) {
    return refuse(Status::out_of_memory, RefusedBy::host,
                  fmt::format("would pass the limit of {} runs of pages", format_count(kMostRuns)));
  }
  return std::nullopt;
}

Outcome<ViewId> Views::bind(View view, uint64_t usage, std::span<const MemoryRun> memory) {
  for (const PageRun& run : view.runs)
    view.size = checked_add(view.size, run.size).value_or(kUnlimited);
  const auto refuse = [&](const Failure& failure) {
    last_refusal_ = failure.message;
    return failure;
  };
  if (const auto failure = refusal(view)) return refuse(*failure);
  if (device_.has_handles()) {
    const Outcome<ResourceId> handle = device_.create_view(usage, memory);
    if (!handle) return refuse(handle.failure());
    view.handle = *handle;
  }
  for (const PageRun& run : view.runs) ++grow_to(runs_by_block_, run.block);
  runs_ += view.runs.size();
  address_space_ += view.size;
  ++figures_.binds;
  figures_.bound_pages += view.size / device_.info().sparse.value().page_size;
  figures_.peak_views = std::max(figures_.peak_views, ++count_);
  figures_.peak_address_space_bytes = std::max(figures_.peak_address_space_bytes, address_space_);
  return views_.add(std::move(view));
}

void Views::destroy(ViewId id) {
  const View& view = views_[id];
  if (view.handle != kNone) device_.destroy(view.handle);
  for (const PageRun& run : view.runs) --runs_by_block_[run.block];
  runs_ -= view.runs.size();
  address_space_ -= view.size;
  --count_;
  views_.remove(id);
}

void Views::destroy_all() {
  for (ViewId id = 0; id < views_.extent(); ++id) {
    if (find(id) != nullptr) destroy(id);
  }
}

std::optional<ViewId> Views::over(BlockId block) const {
  if (block >= runs_by_block_.size() || runs_by_block_[block] == 0) return std::nullopt;
  ViewId id = 0;
  while (std::ranges::count(views_[id].runs, block, &PageRun::block) == 0) ++id;
  return id;
}

const Views::View& Views::occupy(ViewId id, bool steady) {
  View& view = views_[id];
  view.in_use = true;
  if (!std::exchange(view.ever_used, true) && steady) ++figures_.steady_binds;
  return view;
}

const Views::View& Views::vacate(ViewId id) {
  views_[id].in_use = false;
  return views_[id];
}

}  // namespace vkpool
