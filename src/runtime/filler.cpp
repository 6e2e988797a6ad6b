#include "runtime/filler.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include "core/vulkan_flags.h"

namespace vkpool {

std::optional<Filler::Ticket> Filler::submit(Resource resource, const Pattern& pattern) {
  if (host_.context().queue() == VK_NULL_HANDLE)
    fail("a fill needs a queue; give the allocator one");
  if ((resource.desc.usage & kTransferUsage) != kTransferUsage ||
      (resource.desc.image && resource.format == nullptr))
    return std::nullopt;
  for (;; finish()) {
    const Host::Lease lease(host_);
    const std::lock_guard lock(mutex_);
    if (has_room()) return record(resource, pattern);
  }
}

bool Filler::has_room() {
  if (!writer_) writer_.emplace(host_.context(), [] {});
  Batch& batch = writer_->batch();
  if (batch.has_run(batch.submissions())) batch.finish();
  return batch.steps() < Batch::kMostSteps / 2;
}

std::optional<Filler::Ticket> Filler::record(Resource& resource, const Pattern& pattern) {
  Batch& batch = writer_->batch();
  try {
    if (!writer_->write(resource, pattern)) return std::nullopt;
    batch.submit();
    return earlier_ + batch.submissions();
  } catch (const CallFailed&) {
    // A batch that failed halfway cannot be resumed.
    earlier_ += batch.submissions();
    writer_.reset();
    throw;
  }
}

bool Filler::has_run(Ticket ticket) {
  if (ticket == 0) return true;
  const std::lock_guard lock(mutex_);
  return ticket <= earlier_ || writer_->batch().has_run(ticket - earlier_);
}

/// This polls, because another thread may reset the fence as soon as the lock is free.
void Filler::wait(Ticket ticket) {
  using std::chrono::microseconds;
  for (microseconds pause(20); !has_run(ticket); pause = std::min(pause * 2, microseconds(1000)))
    std::this_thread::sleep_for(pause);
}

void Filler::finish() {
  std::unique_lock lock(mutex_);
  const Ticket last = writer_ ? earlier_ + writer_->batch().submissions() : 0;
  lock.unlock();
  wait(last);
}

void fill_mapped(void* memory, uint64_t bytes, const Pattern& pattern) {
  auto* const start = static_cast<std::byte*>(memory);
  constexpr uint64_t kPeriod = sizeof(pattern.repeated);
  // This never reads back what it wrote, because reads are slow in uncached memory.
  const uint64_t whole = bytes - bytes % kPeriod;
  for (uint64_t offset = 0; offset < whole; offset += kPeriod)
    std::memcpy(start + offset, pattern.repeated.data(), kPeriod);
  std::memcpy(start + whole, pattern.repeated.data(), bytes - whole);
}

}  // namespace vkpool
