#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

namespace vkpool {

/// Returns the tensors that a node reads, once each. They include those that its subgraphs take
/// from outside.
std::vector<std::string> inputs_of(const onnx::NodeProto& node);
std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& node);
/// Whether ONNX itself defines the operator.
bool is_standard(const onnx::NodeProto& node);
inline bool is_standard(const onnx::NodeProto& node, std::string_view op) {
  return is_standard(node) && node.op_type() == op;
}
/// Returns text such as "the Conv node '/stem/Conv'".
std::string describe_node(const onnx::NodeProto& node);

}  // namespace vkpool
