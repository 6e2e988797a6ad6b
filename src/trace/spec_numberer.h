#pragma once

#include <vector>

#include "trace/raw_event.h"
#include "trace/trace.h"

namespace vkpool {

/// Numbers a trace's shapes and specs. It batches requests, so that the cache misses of their
/// lookups overlap.
class SpecNumberer {
 public:
  /// Call this for each non-empty request, after adding the request to the trace.
  void add(Trace& trace, const RequestSpec& spec, const RawEvent& event);
  void add_empty(Trace& trace, const RawEvent& event);
  /// Completes the trace's requests and specs.
  void finish(Trace& trace);

 private:
  void number_waiting(Trace& trace);

  Interner<RequestSpec> specs_;
  /// The specs of the latest requests, not yet numbered. Their `shape` holds the rank, if there is
  /// a shape.
  std::vector<RequestSpec> waiting_;
  std::vector<uint64_t> sides_;
  std::vector<ShapeView> shapes_;
};

}  // namespace vkpool
