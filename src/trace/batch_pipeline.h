#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "trace/event_batch.h"

namespace vkpool {

/// Reads, decompresses and parses batches on several threads, and hands them to the caller's thread
/// in order. Where the batches are cut does not depend on the number of threads.
class BatchPipeline {
 public:
  BatchPipeline(Input& input, const TraceLimits& limits, bool in_array, size_t threads);

  /// Gives `take` each batch, until one is not valid. The text after the last event
  /// taken is then in the input again.
  void run(const std::function<void(const EventBatch&)>& take);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Slot {
    Slot(const TraceLimits& limits, bool in_array) : batch(limits, in_array) {}

    EventBatch batch;
    bool is_ready = false;
  };

  Slot& slot(uint64_t number) { return slots_[number % slots_.size()]; }
  void take_batches(const std::function<void(const EventBatch&)>& take);
  void start_helpers(std::vector<std::thread>& helpers);
  bool can_prepare() const;
  void prepare_next(Lock& lock);
  void help();

  Input& input_;
  const TraceLimits& limits_;
  bool in_array_;
  size_t threads_;
  std::deque<Slot> slots_;

  /// It guards what follows, and each slot's `is_ready`.
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t cut_ = 0;
  uint64_t taken_ = 0;
  /// Whichever thread sets this has the input to itself.
  bool is_cutting_ = false;
  bool is_closed_ = false;
  std::exception_ptr crash_;
};

}  // namespace vkpool
