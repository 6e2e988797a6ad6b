#pragma once

#include <cstdint>

#include "core/arithmetic.h"
#include "vkpool/policy.h"

namespace vkpool {

/// One request's memory and handle. Only the placer and its binder change it.
struct Suballocation {
  enum class State : uint8_t {
    empty,
    /// The request has memory, but binding or preparing it failed. It can still be retired.
    placed,
    live,
    /// The program has returned the request, but the device may still be using it.
    retired,
  };

  Placement placement;
  /// These two are copied from the spec, which would be another cache miss at the return.
  uint64_t live_bytes = 0;
  uint64_t required_bytes = 0;
  /// It is `kNone` once the placer has forgotten its specs.
  uint32_t spec = 0;
  ResourceId handle = kNone;
  /// It is `kNone` for dedicated memory.
  uint32_t pool = kNone;
  State state = State::empty;
  bool steady = false;
  /// True if a plan chose the placement, so no policy knows of this request.
  bool planned = false;
  /// True if the request is in a different heap from the one that it preferred.
  bool spilled : 1 = false;
  /// True if the request goes on in further blocks.
  bool spans_blocks : 1 = false;
  /// True if the handle is a view's, which outlives the request.
  bool borrows_handle : 1 = false;
};

}  // namespace vkpool
