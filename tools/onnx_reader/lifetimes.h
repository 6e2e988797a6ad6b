#pragma once

#include <ostream>

#include "onnx_reader/shapes.h"

namespace vkpool {

/// Writes one run of the graph as a trace in JSON Lines, with its nodes in the file's order.
void write_trace(const onnx::GraphProto& graph, const Shapes& shapes, const GivenDims& given,
                 std::ostream& out);

}  // namespace vkpool
