#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "onnx_reader/given_dims.h"
#include "onnx_reader/tensor.h"

namespace vkpool {

/// The type and the shape of every tensor in a model's main graph.
struct Shapes {
  std::unordered_map<std::string, Tensor> tensors;
  /// The files of external data that are not beside the model.
  std::set<std::string> missing_files;
  /// The tensors whose shapes rest on what the model states.
  std::vector<std::string> stated;
};

/// Throws a ModelError that names the first tensor whose shape is unknown, and says how to give it.
Shapes infer_shapes(const onnx::ModelProto& model, const std::filesystem::path& folder,
                    GivenDims& given);

}  // namespace vkpool
