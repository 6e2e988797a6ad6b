#pragma once

#include <optional>
#include <vector>

#include "onnx_reader/tensor.h"

// An exported graph computes its own shapes, with operators such as Shape, Gather and Concat.
// ONNX's inference follows few of those computations, so vkpool carries them out.

namespace vkpool {

/// Returns null if the node has no such attribute.
const onnx::AttributeProto* attribute_of(const onnx::NodeProto& node, std::string_view name);

/// Returns the values of a standard node's first output, whose type and shape are those of
/// `output`. An input that is left out is null. Returns std::nullopt for an operator that no shape
/// is computed with, or if the values depend on unknown ones.
std::optional<Numbers> fold(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
                            const Tensor& output);

}  // namespace vkpool
