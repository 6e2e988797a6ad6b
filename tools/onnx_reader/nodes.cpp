#include "onnx_reader/nodes.h"

#include <fmt/format.h>

#include <unordered_set>

namespace vkpool {

std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& node) {
  std::vector<const onnx::GraphProto*> graphs;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) graphs.push_back(&attribute.g());
    for (const onnx::GraphProto& graph : attribute.graphs()) graphs.push_back(&graph);
  }
  return graphs;
}

// NOLINTNEXTLINE(misc-no-recursion): Protocol Buffers limits how deep subgraphs can nest.
std::vector<std::string> inputs_of(const onnx::NodeProto& node) {
  std::vector<std::string> inputs;
  std::unordered_set<std::string> seen{""};
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) inputs.push_back(name);
  };
  for (const std::string& name : node.input()) add(name);
  for (const onnx::GraphProto* graph : subgraphs_of(node)) {
    std::unordered_set<std::string> own;
    for (const auto& input : graph->input()) own.insert(input.name());
    for (const auto& initializer : graph->initializer()) own.insert(initializer.name());
    for (const auto& sparse : graph->sparse_initializer()) own.insert(sparse.values().name());
    for (const onnx::NodeProto& inner : graph->node()) {
      for (const std::string& name : inputs_of(inner)) {
        if (!own.contains(name)) add(name);
      }
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const auto& output : graph->output()) {
      if (!own.contains(output.name())) add(output.name());
    }
  }
  return inputs;
}

bool is_standard(const onnx::NodeProto& node) {
  return node.domain().empty() || node.domain() == "ai.onnx";
}

std::string describe_node(const onnx::NodeProto& node) {
  const std::string op = is_standard(node) ? node.op_type() : node.domain() + '.' + node.op_type();
  if (!node.name().empty()) return fmt::format("the {} node '{}'", op, node.name());
  return fmt::format("the {} node that makes '{}'", op,
                     node.output_size() > 0 ? node.output(0) : "");
}

}  // namespace vkpool
