#include "onnx_reader/shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <array>

#include "onnx_reader/corrections.h"
#include "onnx_reader/folding.h"
#include "onnx_reader/nodes.h"

namespace vkpool {
namespace {

using Types = std::unordered_map<std::string, onnx::TypeProto>;

/// What is known of a tensor so far.
struct Outline {
  struct Side {
    std::optional<int64_t> size;
    std::string symbol;
  };

  int type = 0;
  std::optional<std::vector<Side>> sides;

  bool is_whole() const {
    return sides &&
           std::ranges::all_of(*sides, [](const Side& side) { return side.size.has_value(); });
  }

  /// Returns text such as "1xNx64", with a letter for each size that is unknown.
  std::string pattern() const {
    if (!sides) return "AxBxC";
    std::vector<std::string> words;
    for (const Side& side : *sides) words.push_back(side.size ? std::to_string(*side.size) : "N");
    return fmt::format("{}", fmt::join(words, "x"));
  }
};

/// The tensors of one graph, and of the graphs around it.
struct Scope {
  const Scope* outer = nullptr;
  std::unordered_map<std::string, Tensor> tensors;

  const Tensor* find(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->tensors.find(name); found != scope->tensors.end())
        return &found->second;
    }
    return nullptr;
  }

  void define(const std::string& name, Tensor tensor) {
    if (bits_of(tensor.type) == 0) {
      refuse("the tensor '{}' holds elements of type {}, which have no fixed size", name,
             tensor.type == onnx::TensorProto::STRING ? "string" : std::to_string(tensor.type));
    }
    if (!tensors.emplace(name, std::move(tensor)).second)
      refuse("two tensors are named '{}'; check the model with onnx.checker", name);
  }
};

Types stated_types(const onnx::GraphProto& graph) {
  Types types;
  for (const auto* list : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *list) {
      if (info.has_type()) types[info.name()] = info.type();
    }
  }
  return types;
}

bool has_negative_size(const onnx::TypeProto& type) {
  const auto& dims = type.tensor_type().shape().dim();
  return std::any_of(dims.begin(), dims.end(), [](const auto& dim) { return dim.dim_value() < 0; });
}

bool depends_on_data(const onnx::NodeProto& node) {
  return std::ranges::any_of(
      std::array{"NonZero", "Unique", "Compress", "NonMaxSuppression", "Loop"},
      [&](const char* op) { return is_standard(node, op); });
}

std::string dim_option(const std::string& name, const std::string& value) {
  const bool is_plain = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '/' || c == '.';
  });
  return fmt::format("--dim {0}{1}={2}{0}", is_plain ? "" : "'", name, value);
}

class Inference {
 public:
  Inference(const onnx::ModelProto& model, std::filesystem::path folder, GivenDims& given)
      : model_(model), folder_(std::move(folder)), given_(given) {
    const int newest =
        onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(onnx::ONNX_DOMAIN).second;
    for (const auto& opset : model.opset_import()) {
      if ((opset.domain().empty() || opset.domain() == "ai.onnx") && opset.version() > newest) {
        too_new_ = fmt::format("the model has operator set {}, and this ONNX library knows only {}",
                               opset.version(), newest);
      }
    }
  }

  Shapes run() && {
    Scope scope;
    define_initializers(model_.graph(), scope);
    define_inputs(scope);
    walk(model_.graph(), scope);
    return {std::move(scope.tensors), std::move(missing_files_), std::move(stated_)};
  }

 private:
  Tensor read(const onnx::TensorProto& proto) {
    if (const auto data = external_data_of(proto, folder_); data && data->path.empty())
      missing_files_.insert(data->location);
    return read_tensor(proto, folder_);
  }

  void define_initializers(const onnx::GraphProto& graph, Scope& scope) {
    for (const auto& proto : graph.initializer()) scope.define(proto.name(), read(proto));
    // Operators take a sparse initializer in its dense form.
    for (const auto& sparse : graph.sparse_initializer()) {
      scope.define(sparse.values().name(),
                   {sparse.values().data_type(), {sparse.dims().begin(), sparse.dims().end()}});
    }
  }

  /// It asks for every missing size at once.
  void define_inputs(Scope& scope) {
    std::vector<std::string> wanted;
    const auto want = [&](const std::string& option) {
      if (std::ranges::count(wanted, option) == 0) wanted.push_back(option);
    };
    for (const onnx::ValueInfoProto& input : model_.graph().input()) {
      if (scope.find(input.name()) != nullptr) continue;
      Outline outline;
      add_type(input.name(), input.type(), outline);
      add_given(input.name(), outline);
      if (outline.is_whole()) {
        scope.define(input.name(), tensor_of(outline));
      } else if (outline.sides &&
                 std::ranges::all_of(*outline.sides, [](const Outline::Side& side) {
                   return side.size || !side.symbol.empty();
                 })) {
        for (const Outline::Side& side : *outline.sides) {
          if (!side.size) want(dim_option(side.symbol, "N"));
        }
      } else {
        want(dim_option(input.name(), outline.pattern()));
      }
    }
    if (wanted.empty()) return;
    const std::vector<std::string> unused = given_.unused();
    refuse("the sizes of its inputs are left open{}; give them with {}",
           unused.empty() ? "" : fmt::format(", and no input has a dimension '{}'", unused.front()),
           fmt::join(wanted, " "));
  }

  /// Fills in only what is still unknown, so the more trusted source goes first.
  void add_type(const std::string& name, const onnx::TypeProto& type, Outline& outline) {
    if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) return;
    if (!type.has_tensor_type()) {
      refuse(
          "'{}' is a sequence, a map or an optional value, whose size the graph does not fix; "
          "export the model with plain tensors, and with a fixed size on each axis that it splits",
          name);
    }
    if (outline.type == 0) outline.type = type.tensor_type().elem_type();
    if (!type.tensor_type().has_shape()) return;
    const auto& dims = type.tensor_type().shape().dim();
    if (!outline.sides) outline.sides.emplace(dims.size());
    if (std::ssize(*outline.sides) != dims.size()) return;
    for (int axis = 0; axis < dims.size(); ++axis) {
      Outline::Side& side = (*outline.sides)[static_cast<size_t>(axis)];
      if (side.size) continue;
      if (dims[axis].has_dim_value() && dims[axis].dim_value() >= 0)
        side.size = dims[axis].dim_value();
      // ONNX's inference makes up names that start so, anew for each node here.
      if (const std::string& symbol = dims[axis].dim_param();
          !symbol.empty() && symbol != "?" && !symbol.starts_with("unk__"))
        side.size = given_.size_of(side.symbol = symbol);
    }
  }

  void add_given(const std::string& name, Outline& outline) {
    const Dims* dims = given_.shape_of(name);
    if (dims == nullptr) return;
    if (!outline.sides) outline.sides.emplace(dims->size());
    const std::string known = outline.pattern();
    bool agrees = outline.sides->size() == dims->size();
    for (size_t axis = 0; agrees && axis < dims->size(); ++axis) {
      std::optional<int64_t>& size = (*outline.sides)[axis].size;
      agrees = size.value_or((*dims)[axis]) == (*dims)[axis];
      size = (*dims)[axis];
    }
    if (!agrees)
      refuse("--dim gives '{}' the shape {}, but it is {}", name, fmt::join(*dims, "x"), known);
  }

  static Tensor tensor_of(const Outline& outline) {
    Tensor tensor{outline.type};
    for (const Outline::Side& side : outline.sides.value())
      tensor.dims.push_back(side.size.value());
    return tensor;
  }

  // NOLINTBEGIN(misc-no-recursion): Protocol Buffers limits how deep subgraphs can nest.
  void walk(const onnx::GraphProto& graph, Scope& scope) {
    const Types stated = stated_types(graph);
    for (const onnx::NodeProto& node : graph.node()) {
      for (const std::string& name : inputs_of(node)) {
        if (scope.find(name) == nullptr) {
          refuse(
              "{} reads '{}', which no earlier node makes; ONNX needs the nodes in the order "
              "in which they run",
              describe_node(node), name);
        }
      }
      if (!define_constant(node, scope) && !follow_branch(node, scope)) infer(node, stated, scope);
    }
    for (const onnx::ValueInfoProto& output : graph.output()) {
      if (scope.find(output.name()) == nullptr)
        refuse("no node makes the output '{}'", output.name());
    }
  }

  /// An exporter often tests a shape with If, and then only one branch can run.
  bool follow_branch(const onnx::NodeProto& node, Scope& scope) {
    const Tensor* condition =
        is_standard(node, "If") && node.input_size() == 1 ? scope.find(node.input(0)) : nullptr;
    if (condition == nullptr || !condition->values || condition->values->size() != 1) return false;
    const auto* branch =
        attribute_of(node, condition->values->front() != 0 ? "then_branch" : "else_branch");
    if (branch == nullptr || branch->g().output_size() != node.output_size()) return false;
    Scope inner{&scope};
    define_initializers(branch->g(), inner);
    walk(branch->g(), inner);
    for (int output = 0; output < node.output_size(); ++output) {
      if (!node.output(output).empty())
        scope.define(node.output(output), *inner.find(branch->g().output(output).name()));
    }
    return true;
  }
  // NOLINTEND(misc-no-recursion)

  bool define_constant(const onnx::NodeProto& node, Scope& scope) {
    if (!is_standard(node, "Constant") || node.output_size() != 1 || node.attribute_size() != 1)
      return false;
    const onnx::AttributeProto& value = node.attribute(0);
    using Proto = onnx::TensorProto;
    const auto list = [](int type, const auto& numbers) {
      return Tensor{type, {numbers.size()}, Numbers(numbers.begin(), numbers.end())};
    };
    std::optional<Tensor> tensor;
    if (value.name() == "value") tensor = read(value.t());
    if (value.name() == "value_int") tensor = {Proto::INT64, {}, Numbers(1, value.i())};
    if (value.name() == "value_float") tensor = {Proto::FLOAT, {}, Numbers(1, value.f())};
    if (value.name() == "value_ints") tensor = list(Proto::INT64, value.ints());
    if (value.name() == "value_floats") tensor = list(Proto::FLOAT, value.floats());
    if (tensor) scope.define(node.output(0), std::move(*tensor));
    return tensor.has_value();
  }

  /// Runs ONNX's inference on a model of this node alone, whose known inputs are initializers.
  Types infer_alone(const onnx::NodeProto& node, const Scope& scope) const {
    if (!too_new_.empty()) return {};
    onnx::ModelProto alone;
    alone.set_ir_version(onnx::IR_VERSION);
    *alone.mutable_opset_import() = model_.opset_import();
    onnx::GraphProto& graph = *alone.mutable_graph();
    *graph.add_node() = node;
    for (const std::string& name : inputs_of(node)) {
      const Tensor& tensor = *scope.find(name);
      if (tensor.values) {
        onnx::TensorProto& initializer = *graph.add_initializer();
        initializer.set_name(name);
        write_tensor(tensor, initializer);
        continue;
      }
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(name);
      auto& type = *input.mutable_type()->mutable_tensor_type();
      type.set_elem_type(tensor.type);
      auto& shape = *type.mutable_shape();
      for (const int64_t side : tensor.dims) shape.add_dim()->set_dim_value(side);
    }
    try {
      onnx::shape_inference::InferShapes(alone, onnx::OpSchemaRegistry::Instance(),
                                         onnx::ShapeInferenceOptions(false, /*strict_mode_val=*/1));
    } catch (const std::runtime_error& error) {
      refuse("{} cannot take {}{}. ONNX says: {}", describe_node(node),
             describe_inputs(node, scope), blame_for_dims(), error.what());
    }
    return stated_types(graph);
  }

  static std::string describe_inputs(const onnx::NodeProto& node, const Scope& scope) {
    std::vector<std::string> shapes;
    for (const std::string& name : node.input()) {
      if (!name.empty())
        shapes.push_back(fmt::format("[{}]", fmt::join(scope.find(name)->dims, ", ")));
    }
    return fmt::format("inputs of shape {}", fmt::join(shapes, ", "));
  }

  std::string blame_for_dims() const {
    return given_.used().empty() ? "" : ", so the model may not allow this --dim";
  }

  Tensor describe_output(const onnx::NodeProto& node, const std::string& name,
                         const Types& inferred, const Types& stated) {
    Outline outline;
    if (const auto type = inferred.find(name); type != inferred.end()) {
      if (has_negative_size(type->second)) {
        refuse("{} would give '{}' a negative size{}", describe_node(node), name, blame_for_dims());
      }
      add_type(name, type->second, outline);
    }
    add_given(name, outline);
    const bool was_whole = outline.is_whole();
    if (const auto type = stated.find(name); type != stated.end()) {
      onnx::TypeProto trusted = type->second;
      if (trusted.has_tensor_type() && may_be_stale(node, trusted.tensor_type(), outline)) {
        for (auto& dim : *trusted.mutable_tensor_type()->mutable_shape()->mutable_dim())
          if (dim.has_dim_value()) dim.clear_dim_value();
      }
      add_type(name, trusted, outline);
    }
    if (outline.type == 0 || !outline.is_whole()) refuse_unknown(node, name, outline);
    if (!was_whole) stated_.push_back(name);
    return tensor_of(outline);
  }

  /// Whether the numbers that a model states may be left from the input that it was exported with.
  bool may_be_stale(const onnx::NodeProto& node, const onnx::TypeProto::Tensor& stated,
                    const Outline& inferred) const {
    if (!stated.has_shape()) return false;
    if (depends_on_data(node)) return true;
    const auto& dims = stated.shape().dim();
    const bool holds_a_shape = stated.elem_type() == onnx::TensorProto::INT64 && dims.size() <= 1;
    return !given_.used().empty() && !inferred.is_whole() && !holds_a_shape &&
           std::all_of(dims.begin(), dims.end(),
                       [](const auto& dim) { return dim.has_dim_value(); });
  }

  void infer(const onnx::NodeProto& node, const Types& stated, Scope& scope) {
    const Types inferred = infer_alone(node, scope);
    std::vector<const Tensor*> inputs;
    for (const std::string& name : node.input())
      inputs.push_back(name.empty() ? nullptr : scope.find(name));
    for (const std::string& name : node.output()) {
      if (name.empty()) continue;
      Tensor tensor = describe_output(node, name, inferred, stated);
      if (is_standard(node)) correct_shape(node, inputs, tensor.dims);
      if (is_standard(node) && name == node.output(0)) tensor.values = fold(node, inputs, tensor);
      if (is_standard(node, "Reshape") && !inputs.empty() && inputs[0] != nullptr &&
          element_count(inputs[0]->dims) != element_count(tensor.dims)) {
        refuse("{} cannot turn [{}] into [{}]{}", describe_node(node),
               fmt::join(inputs[0]->dims, ", "), fmt::join(tensor.dims, ", "), blame_for_dims());
      }
      scope.define(name, std::move(tensor));
    }
  }

  [[noreturn]] void refuse_unknown(const onnx::NodeProto& node, const std::string& name,
                                   const Outline& outline) const {
    std::string cause = "it depends on the data";
    if (!missing_files_.empty())
      cause = fmt::format("it may depend on '{}', which is not beside the model",
                          *missing_files_.begin());
    if (!subgraphs_of(node).empty()) cause = "it depends on how a subgraph runs";
    if (!is_standard(node) || onnx::OpSchemaRegistry::Schema(node.op_type()) == nullptr)
      cause = "ONNX does not define that operator";
    if (!too_new_.empty()) cause = too_new_;
    if (outline.type == 0) {
      refuse("the type of '{}', from {}, is unknown: {}. State it in the model's value_info", name,
             describe_node(node), cause);
    }
    refuse("the shape of '{}', from {}, is unknown: {}. Give its largest shape with {}", name,
           describe_node(node), cause, dim_option(name, outline.pattern()));
  }

  const onnx::ModelProto& model_;
  std::filesystem::path folder_;
  GivenDims& given_;
  /// Says why ONNX's inference cannot be trusted with this model, if that is so.
  std::string too_new_;
  std::set<std::string> missing_files_;
  std::vector<std::string> stated_;
};

}  // namespace

Shapes infer_shapes(const onnx::ModelProto& model, const std::filesystem::path& folder,
                    GivenDims& given) {
  return Inference(model, folder, given).run();
}

}  // namespace vkpool
