#include "engine/contents.h"

#include <fmt/format.h>

#include "core/units.h"

namespace vkpool {
namespace {

Pattern unique_pattern(uint32_t request) {
  return {.kind = Pattern::Kind::unique, .seed = request};
}

uint64_t ticket_for(uint32_t request, uint32_t event) { return uint64_t{event} << 32 | request; }

}  // namespace

std::optional<Failure> Contents::fill(ResourceId handle, uint32_t request, uint32_t event) {
  const RequestSpec& spec = trace_.spec_of(request);
  if (spec.fill == Fill::none && !zero_all_) return std::nullopt;
  const Pattern pattern = pattern_for(spec);
  const Outcome<bool> written = device_.write(handle, pattern);
  if (!written) return written.failure();
  if (!*written) {
    ++counts_.unfilled_requests;
    return std::nullopt;
  }
  counts_.filled_bytes += spec.bytes;
  // The bytes of a cleared image depend on its format, so only buffers are read back here.
  if (!verify_ || spec.image != kNone) return std::nullopt;
  return failure_of(device_.check(handle, pattern, ticket_for(request, event)));
}

std::optional<Failure> Contents::hand_out(ResourceId handle, uint32_t request, uint32_t event) {
  if (auto failure = fill(handle, request, event)) return failure;
  return verify_ ? failure_of(device_.write(handle, unique_pattern(request))) : std::nullopt;
}

std::optional<Failure> Contents::take_back(ResourceId handle, uint32_t request, uint32_t event) {
  if (!verify_) return std::nullopt;
  const Outcome<bool> checked =
      device_.check(handle, unique_pattern(request), ticket_for(request, event));
  if (!checked) return checked.failure();
  if (*checked) {
    ++counts_.verified_requests;
    counts_.verified_bytes += trace_.spec_of(request).bytes;
  } else {
    ++counts_.unverified_requests;
  }
  return std::nullopt;
}

std::optional<Contents::Damage> Contents::damage() const {
  const std::optional<Mismatch> mismatch = verify_ ? device_.mismatch() : std::nullopt;
  if (!mismatch) return std::nullopt;
  const char* cause = mismatch->expected == Pattern::Kind::unique
                          ? "was overwritten while the request was live"
                          : "did not hold its fill when it was handed out";
  return Damage{static_cast<uint32_t>(mismatch->ticket >> 32),
                static_cast<uint32_t>(mismatch->ticket),
                {Status::corrupt, fmt::format("verification failed: byte {} {}",
                                              format_count(mismatch->first_bad_byte), cause)}};
}

}  // namespace vkpool
