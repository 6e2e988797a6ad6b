#include "trace/batch_pipeline.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <system_error>

namespace vkpool {
namespace {

/// The first batches are small and are read one at a time, so that a wrong guess wastes little.
constexpr size_t kFirstBytes = 8 * kKB;
constexpr uint64_t kBatchesAlone = 8;
constexpr size_t kMostAhead = 16;
/// One thread builds the trace, and more helpers than this only wait for it.
constexpr size_t kMostHelpers = 3;

}  // namespace

BatchPipeline::BatchPipeline(Input& input, const TraceLimits& limits, bool in_array, size_t threads)
    : input_(input), limits_(limits), in_array_(in_array), threads_(threads) {
  slots_.emplace_back(limits, in_array);
}

void BatchPipeline::run(const std::function<void(const EventBatch&)>& take) {
  cut_ = taken_ = 0;
  is_closed_ = false;
  take_batches(take);
  if (crash_) std::rethrow_exception(crash_);
  std::string rest;
  for (uint64_t number = taken_; number < cut_; ++number) rest += slot(number).batch.text();
  input_.put_back(rest);
}

void BatchPipeline::take_batches(const std::function<void(const EventBatch&)>& take) {
  std::vector<std::thread> helpers;
  const absl::Cleanup end_helpers = [&] {
    {
      const Lock lock(mutex_);
      is_closed_ = true;
    }
    changed_.notify_all();
    for (std::thread& helper : helpers) helper.join();
  };
  for (Lock lock(mutex_); !crash_;) {
    if (taken_ == cut_ || !slot(taken_).is_ready) {
      if (taken_ == cut_ && is_closed_) return;
      can_prepare() ? prepare_next(lock) : changed_.wait(lock);
      continue;
    }
    const EventBatch& batch = slot(taken_).batch;
    if (!batch.is_valid()) return;
    lock.unlock();
    take(batch);
    lock.lock();
    if (++taken_ == kBatchesAlone) start_helpers(helpers);
    // Waking a thread is dear, so helpers sleep until there is much to do.
    if (cut_ - taken_ <= kMostAhead / 2) changed_.notify_all();
  }
}

void BatchPipeline::start_helpers(std::vector<std::thread>& helpers) {
  while (threads_ > 1 && slots_.size() < kMostAhead) slots_.emplace_back(limits_, in_array_);
  try {
    while (helpers.size() < std::min(threads_ - 1, kMostHelpers))
      helpers.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    threads_ = helpers.size() + 1;
  }
}

bool BatchPipeline::can_prepare() const {
  return !is_closed_ && !is_cutting_ &&
         cut_ - taken_ < (taken_ < kBatchesAlone ? 1 : slots_.size());
}

void BatchPipeline::prepare_next(Lock& lock) {
  Slot& next = slot(cut_);
  const size_t bytes = kFirstBytes << std::min(cut_, kBatchesAlone);
  next.is_ready = false;
  is_cutting_ = true;
  lock.unlock();
  const bool has_text = next.batch.cut(input_, bytes);
  lock.lock();
  is_cutting_ = false;
  is_closed_ = is_closed_ || !has_text;
  cut_ += has_text ? 1 : 0;
  changed_.notify_all();
  if (!has_text) return;
  lock.unlock();
  next.batch.parse();
  lock.lock();
  next.is_ready = true;
  changed_.notify_all();
}

void BatchPipeline::help() {
  Lock lock(mutex_);
  try {
    while (!is_closed_) can_prepare() ? prepare_next(lock) : changed_.wait(lock);
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    crash_ = std::current_exception();
    changed_.notify_all();
  }
}

}  // namespace vkpool
