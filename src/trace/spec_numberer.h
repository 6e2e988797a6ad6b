#pragma once

#include <vector>

#include "trace/raw_event.h"
#include "trace/trace.h"

namespace vkpool {

/// Numbers a trace's shapes and specs. It works some requests behind, because the cache misses of
/// lookups that are made together overlap.
class SpecNumberer {
 public:
  /// For each request that is not empty, once it is in the trace.
  void add(Trace& trace, const RequestSpec& spec, const RawEvent& event);
  void add_empty(Trace& trace, const RawEvent& event);
  /// Completes the trace's requests and specs.
  void finish(Trace& trace);

 private:
  void number_waiting(Trace& trace);

  Interner<RequestSpec> specs_;
  /// Of the trace's last requests. One with a shape has its rank in place of the shape's number.
  std::vector<RequestSpec> waiting_;
  std::vector<uint64_t> sides_;
  std::vector<ShapeView> shapes_;
};

}  // namespace vkpool
