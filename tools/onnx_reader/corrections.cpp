#include "onnx_reader/corrections.h"

#include <algorithm>

#include "onnx_reader/folding.h"

namespace vkpool {
namespace {

/// ONNX multiplies in double and ONNX Runtime in float, so 100 × 0.7 is 69 for one and 70 for the
/// other. The larger is safe for both.
void correct_resize(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
                    Dims& dims) {
  const Tensor* scales = inputs[std::min<size_t>(inputs.size() - 1, 2)];
  if (scales == nullptr || scales == inputs[0] || !scales->values) return;
  const auto* axes = attribute_of(node, "axes");
  const auto rank = static_cast<int64_t>(dims.size());
  for (int each = 0; each < std::ssize(*scales->values); ++each) {
    const int64_t listed = axes != nullptr && each < axes->ints_size() ? axes->ints(each) : each;
    const auto axis = static_cast<size_t>(listed < 0 ? listed + rank : listed);
    if (axis >= dims.size()) return;
    const float size = static_cast<float>((*scales->values)[static_cast<size_t>(each)]) *
                       static_cast<float>(inputs[0]->dims[axis]);
    if (size >= static_cast<float>(dims[axis] + 1)) ++dims[axis];
  }
}

/// Runtimes leave out a last window that starts in the padding, as operator set 22 came to say.
void correct_pool(const onnx::NodeProto& node, const Tensor& input, Dims& dims) {
  const auto* ceil_mode = attribute_of(node, "ceil_mode");
  const auto* auto_pad = attribute_of(node, "auto_pad");
  if (ceil_mode == nullptr || ceil_mode->i() == 0 ||
      (auto_pad != nullptr && auto_pad->s() != "NOTSET"))
    return;
  const auto entry = [&](const char* name, size_t axis, int64_t usual) {
    const auto* list = attribute_of(node, name);
    const auto place = static_cast<int>(axis) - 2;
    return list != nullptr && place < list->ints_size() ? list->ints(place) : usual;
  };
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    if ((dims[axis] - 1) * entry("strides", axis, 1) >= input.dims[axis] + entry("pads", axis, 0))
      dims[axis] = std::max<int64_t>(dims[axis] - 1, 0);
  }
}

}  // namespace

void correct_shape(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
                   Dims& dims) {
  if (inputs.empty() || inputs[0] == nullptr || inputs[0]->dims.size() != dims.size()) return;
  const std::string& op = node.op_type();
  if (op == "Resize" || op == "Upsample") correct_resize(node, inputs, dims);
  if (op == "MaxPool" || op == "AveragePool" || op == "LpPool")
    correct_pool(node, *inputs[0], dims);
}

}  // namespace vkpool
