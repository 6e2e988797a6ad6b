#pragma once

#include <vector>

#include "onnx_reader/tensor.h"

namespace vkpool {

/// Corrects the shape of a standard node's output where runtimes write another than ONNX infers.
void correct_shape(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
                   Dims& dims);

}  // namespace vkpool
