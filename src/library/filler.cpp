#include "library/filler.h"

#include <algorithm>
#include <cstring>

namespace vkpool {

std::optional<Filler::Ticket> Filler::submit(Resource resource, const Pattern& pattern) {
  constexpr uint32_t kTransfers = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  if ((resource.desc.usage & kTransfers) != kTransfers) return std::nullopt;
  const Host::Lease lease(host_);
  const std::lock_guard lock(mutex_);
  if (!painter_) painter_.emplace(host_.context(), [] {});
  Batch& batch = painter_->batch();
  try {
    if (batch.has_run(batch.submissions())) batch.finish();
    if (!painter_->write(resource, pattern)) return std::nullopt;
    batch.submit();
    return earlier_ + batch.submissions();
  } catch (const CallFailed&) {
    // A batch that failed halfway cannot be taken up again.
    earlier_ += batch.submissions();
    painter_.reset();
    throw;
  }
}

void Filler::wait(Ticket ticket) {
  if (ticket == 0) return;
  const std::lock_guard lock(mutex_);
  if (ticket > earlier_) painter_->batch().wait_for(ticket - earlier_);
}

void Filler::finish() {
  const std::lock_guard lock(mutex_);
  if (painter_) painter_->batch().wait_for(painter_->batch().submissions());
}

void fill_mapped(void* memory, uint64_t bytes, const Pattern& pattern) {
  auto* const start = static_cast<std::byte*>(memory);
  constexpr uint64_t kPeriod = sizeof(pattern.repeated);
  // It never reads back what it wrote, which is slow in uncached memory.
  const uint64_t whole = bytes - bytes % kPeriod;
  for (uint64_t offset = 0; offset < whole; offset += kPeriod)
    std::memcpy(start + offset, pattern.repeated.data(), kPeriod);
  std::memcpy(start + whole, pattern.repeated.data(), bytes - whole);
}

}  // namespace vkpool
