#include "vulkan/pattern_copier.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <span>

#include "core/arithmetic.h"

namespace vkpool {

PatternCopier::PatternCopier(Context& context)
    : context_(context), scratch_(context, kTrays * kTrayBytes + kTileStarts + kTileBytes) {
  std::mt19937 random;
  std::generate_n(reinterpret_cast<uint32_t*>(scratch_.bytes() + kTrays * kTrayBytes),
                  (kTileStarts + kTileBytes) / sizeof(uint32_t),
                  [&] { return static_cast<uint32_t>(random()); });
}

uint64_t PatternCopier::source_of(const Pattern& pattern, uint64_t position) {
  // A product alone would put the tiles of two seeds a fixed distance apart.
  uint64_t mixed = (uint64_t{pattern.seed} << 32 | position / kTileBytes) * kGoldenRatio;
  mixed = (mixed ^ mixed >> 32) * kGoldenRatio;
  return kTrays * kTrayBytes + (mixed >> 32) % kTileStarts;
}

void PatternCopier::write_unique(Batch& batch, VkBuffer buffer, uint64_t size,
                                 const Pattern& pattern) {
  constexpr uint64_t kMostStepBytes = 64 * kMB;
  for (uint64_t position = 0; position < size;) {
    const uint64_t end = std::min(size, position + kMostStepBytes);
    VkCommandBuffer commands = batch.step(end - position);
    for (regions_.clear(); position < end; position += kTileBytes)
      regions_.push_back(
          {source_of(pattern, position), position, std::min(kTileBytes, end - position)});
    context_.vk().vkCmdCopyBuffer(commands, scratch_.buffer(), buffer,
                                  static_cast<uint32_t>(regions_.size()), regions_.data());
  }
}

void PatternCopier::check(Batch& batch, VkBuffer buffer, uint64_t size, const Pattern& pattern,
                          uint64_t ticket) {
  const auto fits = [&](uint64_t position) {
    return trays_[current_].used + std::min(kTileBytes, size - position) <= kTrayBytes;
  };
  for (uint64_t position = 0; position < size;) {
    if (!fits(position)) take_next_tray(batch);
    // This comes first, because the step may complete the batch and so empty the trays.
    VkCommandBuffer commands = batch.step(std::min(size - position, kTrayBytes));
    Tray& tray = trays_[current_];
    VkBufferCopy region{position, current_ * kTrayBytes + tray.used, 0};
    for (; position < size && fits(position); position += kTileBytes) {
      const uint64_t bytes = std::min(kTileBytes, size - position);
      tray.tiles.push_back({pattern, ticket, position, region.dstOffset + region.size, bytes});
      region.size += bytes;
      tray.used += bytes;
    }
    context_.vk().vkCmdCopyBuffer(commands, buffer, scratch_.buffer(), 1, &region);
  }
}

void PatternCopier::take_next_tray(Batch& batch) {
  batch.submit();
  trays_[current_].submission = batch.submissions();
  current_ = (current_ + 1) % kTrays;
  batch.wait_for(trays_[current_].submission);
  compare(trays_[current_]);
}

std::optional<Mismatch> PatternCopier::collect() {
  for (size_t later = 1; later <= kTrays; ++later) compare(trays_[(current_ + later) % kTrays]);
  return mismatch_;
}

void PatternCopier::compare(Tray& tray) {
  for (const Tile& tile : tray.tiles) {
    if (const auto byte = mismatch_ ? std::nullopt : first_bad_byte(tile))
      mismatch_ = {tile.ticket, tile.pattern.kind, tile.position + *byte};
  }
  tray.tiles.clear();
  tray.used = 0;
}

std::optional<uint64_t> PatternCopier::first_bad_byte(const Tile& tile) const {
  const std::byte* const found = scratch_.bytes() + tile.copy;
  const auto differs = [&](uint64_t start, uint64_t end, const std::byte* expected) {
    if (std::memcmp(found + start, expected, end - start) == 0) return std::optional<uint64_t>();
    return std::optional<uint64_t>(std::mismatch(found + start, found + end, expected).first -
                                   found);
  };
  if (tile.pattern.kind == Pattern::Kind::unique)
    return differs(0, tile.bytes, scratch_.bytes() + source_of(tile.pattern, tile.position));
  // Once the first period is right, the rest must repeat what comes before it.
  const auto period = std::as_bytes(std::span(tile.pattern.repeated));
  const uint64_t head = std::min<uint64_t>(period.size(), tile.bytes);
  const auto in_head = differs(0, head, period.data());
  return in_head ? in_head : differs(head, tile.bytes, found);
}

}  // namespace vkpool
