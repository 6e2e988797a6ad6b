#pragma once

#include <mutex>
#include <optional>

#include "runtime/host.h"
#include "vulkan/pattern_writer.h"

namespace vkpool {

/// Fills resources on the application's queue. That queue may be held up by a signal that needs the
/// application's lock or the pool's, so nothing waits for the device while it holds a lock.
class Filler {
 public:
  /// Identifies a fill. 0 means that there is no fill.
  using Ticket = uint64_t;

  explicit Filler(Host& host) : host_(host) {}

  /// Returns std::nullopt if this queue or resource allows no fill. These methods throw CallFailed.
  std::optional<Ticket> submit(Resource resource, const Pattern& pattern);
  bool has_run(Ticket ticket);
  void wait(Ticket ticket);
  void finish();

 private:
  /// Makes the batch ready for more, unless too much of it is still under way.
  bool has_room();
  std::optional<Ticket> record(Resource& resource, const Pattern& pattern);

  Host& host_;
  std::mutex mutex_;
  std::optional<PatternWriter> writer_;
  /// The submissions of writers that failed and were replaced.
  Ticket earlier_ = 0;
};

/// Writes the pattern from the host, through a mapping.
void fill_mapped(void* memory, uint64_t bytes, const Pattern& pattern);

}  // namespace vkpool
