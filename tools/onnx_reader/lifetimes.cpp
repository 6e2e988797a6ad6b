#include "onnx_reader/lifetimes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <unordered_set>

#include "onnx_reader/nodes.h"

namespace vkpool {
namespace {

using Json = nlohmann::ordered_json;

std::string list_some(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 3;
  if (names.size() <= kMostListed) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + kMostListed, ", "),
                     names.size() - kMostListed);
}

Json caveats_of(const onnx::GraphProto& graph, const Shapes& shapes) {
  Json caveats = Json::array();
  const auto add = [&](const char* kind, const std::string& text) {
    caveats.push_back({{"kind", kind}, {"text", text}});
  };
  add("graph_only",
      "Each tensor of the graph counts, in the file's order of nodes. A runtime that fuses nodes "
      "or works in place needs less, and the scratch memory of its kernels comes on top.");
  std::vector<std::string> nodes;
  for (const onnx::NodeProto& node : graph.node()) {
    if (!subgraphs_of(node).empty()) nodes.push_back(describe_node(node));
  }
  if (!nodes.empty()) {
    add("lower_bound",
        fmt::format("The tensors and initializers inside subgraphs are in no figure: those of {}.",
                    list_some(nodes)));
  }
  std::vector<std::string> stated;
  for (const std::string& name : shapes.stated) stated.push_back("'" + name + "'");
  if (!stated.empty()) {
    add("stated_shapes",
        fmt::format("Inference could not check the shapes that the model states for {}.",
                    list_some(stated)));
  }
  std::vector<std::string> files;
  for (const std::string& file : shapes.missing_files) files.push_back("'" + file + "'");
  if (!files.empty()) {
    add("missing_data",
        fmt::format("The model's external data is not beside it: {}. No size depends on that, but "
                    "the model cannot run without it.",
                    list_some(files)));
  }
  return caveats;
}

class GraphRun {
 public:
  GraphRun(const onnx::GraphProto& graph, const Shapes& shapes, std::ostream& out)
      : graph_(graph), shapes_(shapes), out_(out) {
    for (int node = 0; node < graph.node_size(); ++node) {
      for (const std::string& name : inputs_of(graph.node(node))) last_reader_[name] = node;
    }
    for (const auto& output : graph.output()) outputs_.insert(output.name());
  }

  void write_line(const Json& json) {
    out_ << json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
  }

  void load() {
    write_line({{"op", "mark"}, {"name", "load"}});
    for (const auto& initializer : graph_.initializer()) keep(initializer.name());
    for (const auto& sparse : graph_.sparse_initializer()) keep(sparse.values().name());
    for (const onnx::NodeProto& node : graph_.node()) {
      if (is_constant(node)) keep(node.output(0));
    }
  }

  void run() {
    write_line({{"op", "mark"}, {"name", "run"}});
    std::vector<std::string> inputs;
    for (const auto& input : graph_.input()) {
      if (!initializers_.contains(input.name()))
        allocate(inputs.emplace_back(input.name()), "input", "inputs");
    }
    return_spent(inputs, -1);
    for (int node = 0; node < graph_.node_size(); ++node) {
      if (!is_constant(graph_.node(node))) run_node(node);
    }
    // The caller reads the outputs.
    std::vector<std::string> outputs;
    for (const auto& output : graph_.output()) outputs.push_back(output.name());
    use(outputs);
  }

 private:
  static bool is_constant(const onnx::NodeProto& node) {
    return is_standard(node, "Constant") && node.output_size() == 1 && !node.output(0).empty();
  }

  void keep(const std::string& name) {
    initializers_.insert(name);
    allocate(name, "initializer", "initializers");
  }

  void allocate(const std::string& name, const std::string& tag, const char* role,
                const std::string& node_name = "") {
    const Tensor& tensor = shapes_.tensors.at(name);
    const uint64_t count = element_count(tensor.dims);
    if (constexpr uint64_t kMostElements = uint64_t{1} << 56; count > kMostElements)
      refuse("the tensor '{}' has over 2^56 elements; check each --dim", name);
    Json event{{"op", "alloc"}, {"id", name}, {"shape", tensor.dims}};
    if (const char* dtype = dtype_name(tensor.type)) {
      event["dtype"] = dtype;
    } else {
      event.update({{"dtype", "u8"}, {"size", (count * bits_of(tensor.type) + 7) / 8}});
    }
    event.update({{"tag", tag}, {"role", role}});
    if (!node_name.empty()) event["module"] = node_name;
    write_line(event);
  }

  void use(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      Json event{{"op", "use"}, {"id", name}};
      if (&name != &names.front()) event["together"] = true;
      write_line(event);
    }
  }

  void run_node(int number) {
    const onnx::NodeProto& node = graph_.node(number);
    std::vector<std::string> touched = inputs_of(node);
    for (const std::string& name : node.output()) {
      if (name.empty()) continue;
      allocate(name, node.op_type(), outputs_.contains(name) ? "outputs" : "activations",
               node.name());
      touched.push_back(name);
    }
    use(touched);
    return_spent(touched, number);
  }

  void return_spent(const std::vector<std::string>& names, int node) {
    for (const std::string& name : names) {
      const auto reader = last_reader_.find(name);
      if (!initializers_.contains(name) && !outputs_.contains(name) &&
          (reader == last_reader_.end() || reader->second <= node))
        write_line({{"op", "return"}, {"id", name}});
    }
  }

  const onnx::GraphProto& graph_;
  const Shapes& shapes_;
  std::ostream& out_;
  std::unordered_map<std::string, int> last_reader_;
  std::unordered_set<std::string> initializers_;
  std::unordered_set<std::string> outputs_;
};

}  // namespace

void write_trace(const onnx::GraphProto& graph, const Shapes& shapes, const GivenDims& given,
                 std::ostream& out) {
  GraphRun run(graph, shapes, out);
  run.write_line({{"format", "vkpool-trace"},
                  {"version", 1},
                  {"meta",
                   {{"source", "imported from: ONNX model"},
                    {"dims", given.used()},
                    {"caveats", caveats_of(graph, shapes)}}}});
  run.load();
  run.run();
}

}  // namespace vkpool
