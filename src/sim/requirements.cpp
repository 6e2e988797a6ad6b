#include "sim/requirements.h"

#include <algorithm>
#include <vector>

#include "core/arithmetic.h"
#include "core/image_format.h"
#include "core/units.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

using Answers = std::vector<std::pair<ResourceDesc, Requirements>>;

uint64_t padded_bytes(const ResourceDesc& desc, std::array<uint32_t, 2> multiple) {
  const ImageFormat* format = desc.image ? find_format(desc.image->format) : nullptr;
  if (format == nullptr) return desc.size;
  uint64_t bytes = 0;
  for (uint32_t mip = 0; mip < desc.image->mips; ++mip) {
    ImageDesc level = *desc.image;
    level.extent = mip_extent(level, mip);
    level.mips = 1;
    for (size_t axis = 0; axis < multiple.size(); ++axis)
      level.extent[axis] = static_cast<uint32_t>(
          std::min<uint64_t>(align_up(level.extent[axis], multiple[axis]), UINT32_MAX));
    bytes = std::min(bytes + std::min(texel_bytes(level, *format).value_or(kMaxSize), kMaxSize),
                     kMaxSize);
  }
  return bytes;
}

Answers ask(Device& device, const std::vector<ResourceDesc>& questions) {
  Answers answers;
  for (const ResourceDesc& desc : questions) {
    const Outcome<CreatedResource> created = device.create(desc);
    if (!created) continue;
    answers.emplace_back(desc, created->requirements);
    device.destroy(created->id);
  }
  return answers;
}

uint64_t error_of(const RequirementRule& rule, const Answers& answers) {
  uint64_t error = 0;
  for (const auto& [desc, needs] : answers) {
    const uint64_t size = rule.apply(desc).size;
    error += std::max(size, needs.size) - std::min(size, needs.size);
  }
  return error;
}

/// Returns the simplest rule that comes closest to the driver's answers.
RequirementRule fit_rule(const Answers& answers) {
  const Requirements& first = answers.front().second;
  const uint32_t most_multiple = answers.front().first.image ? 128 : 1;
  RequirementRule best{.alignment = first.alignment, .type_bits = first.type_bits};
  uint64_t least_error = error_of(best, answers);
  RequirementRule rule = best;
  for (const uint64_t extra : {0, 4, 8, 15, 16, 32, 64, 128, 256}) {
    rule.extra_bytes = extra;
    for (rule.size_multiple = 1; rule.size_multiple <= 64 * kKB && least_error > 0;
         rule.size_multiple *= 2) {
      for (uint32_t width = 1; width <= most_multiple; width *= 2) {
        for (uint32_t height = 1; height <= most_multiple; height *= 2) {
          rule.extent_multiple = {width, height};
          if (const uint64_t error = error_of(rule, answers); error < least_error)
            std::tie(best, least_error) = std::pair(rule, error);
        }
      }
    }
  }
  best.exact = least_error == 0 && std::ranges::all_of(answers, [&](const auto& answer) {
                 return answer.second.alignment == first.alignment &&
                        answer.second.type_bits == first.type_bits && !answer.second.dedicated &&
                        !answer.second.prefers_dedicated;
               });
  return best;
}

}  // namespace

Requirements RequirementRule::apply(const ResourceDesc& desc) const {
  return {align_up(padded_bytes(desc, extent_multiple) + extra_bytes, size_multiple), alignment,
          type_bits};
}

std::optional<Requirements> RequirementRules::require(const ResourceDesc& desc) const {
  if (desc.image) {
    const ImageFormat* format = find_format(desc.image->format);
    ImageClass kind = format != nullptr && (format->depth || format->stencil) ? ImageClass::depth
                                                                              : ImageClass::color;
    if (desc.image->linear_tiling) kind = ImageClass::linear;
    return images.contains(kind) ? std::optional(images.at(kind).apply(desc)) : std::nullopt;
  }
  // The strictest of several usages decides. A usage with no rule is replayed as storage.
  std::optional<Requirements> strictest;
  for (uint64_t left = desc.usage; left != 0; left &= left - 1) {
    const auto bit = static_cast<uint32_t>(left & (0 - left));
    const auto rule = buffers.find(buffers.contains(bit) ? bit : kStorageBufferUsage);
    if (rule == buffers.end()) continue;
    const Requirements own = rule->second.apply(desc);
    const Requirements others = strictest.value_or(own);
    strictest = {std::max(own.size, others.size), std::max(own.alignment, others.alignment),
                 own.type_bits & others.type_bits};
  }
  return strictest;
}

bool RequirementRules::is_exact_for(const ResourceDesc& desc) const {
  uint64_t exact = 0;
  for (const auto& [usage, rule] : buffers) exact |= rule.exact ? usage : 0;
  return !desc.image && (desc.usage & ~exact) == 0;
}

RequirementRules learn_requirements(Device& device) {
  RequirementRules rules;
  for (const FlagName& usage : flags_in(FlagSet::buffer_usage)) {
    std::vector<ResourceDesc> questions;
    for (const uint64_t size : std::initializer_list<uint64_t>{1001, 1, 4, 255, 4096, 64 * kKB + 1,
                                                               2 * kMB + 17, 100 * kMB + 3})
      questions.push_back({size, usage.bit});
    if (const Answers answers = ask(device, questions); !answers.empty())
      rules.buffers[usage.bit] = fit_rule(answers);
  }
  for (const ImageClass kind : {ImageClass::color, ImageClass::depth, ImageClass::linear}) {
    std::vector<ResourceDesc> questions;
    for (const auto& [width, height] :
         {std::pair(33U, 33U), {1, 1}, {257, 130}, {640, 481}, {1024, 1024}}) {
      questions.push_back(
          {.image = ImageDesc{.extent = {width, height, 1},
                              .format = kind == ImageClass::depth ? "D32_SFLOAT" : "R8G8B8A8_UNORM",
                              .linear_tiling = kind == ImageClass::linear}});
    }
    if (const Answers answers = ask(device, questions); !answers.empty())
      rules.images[kind] = fit_rule(answers);
  }
  return rules;
}

}  // namespace vkpool
