#include "onnx_reader/folding.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

namespace vkpool {
namespace {

/// Any index is checked, so a malformed node throws std::out_of_range and is left unfolded.
class Folder {
 public:
  Folder(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
         const Tensor& output)
      : node_(node), inputs_(inputs), output_(output) {}

  std::optional<Numbers> fold() const {
    const std::string& op = node_.op_type();
    if (op == "Shape") return shape();
    if (op == "Size") return Numbers{static_cast<Number>(element_count(input(0).dims))};
    if (op == "ConstantOfShape") return constant_of_shape();
    if (op == "CastLike") return input(0).values;
    if (std::ranges::any_of(inputs_,
                            [](const Tensor* each) { return each != nullptr && !each->values; }))
      return std::nullopt;
    for (const char* same : {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}) {
      if (op == same) return values(0);
    }
    if (op == "Concat") return concat();
    if (op == "Gather") return gather();
    if (op == "Slice") return slice();
    if (op == "Transpose") return transpose();
    if (op == "Expand" || op == "Tile")
      return each([&](const Dims& at) { return repeated(0, at); });
    if (op == "Range") {
      return each([&](const Dims& at) {
        return values(0).at(0) + static_cast<Number>(at.at(0)) * values(2).at(0);
      });
    }
    if (op == "Where") {
      return each([&](const Dims& at) { return repeated(repeated(0, at) != 0 ? 1 : 2, at); });
    }
    if (op == "Clip") return clip();
    return arithmetic(op);
  }

 private:
  using Binary = std::function<Number(Number, Number)>;

  bool has_input(size_t number) const {
    return number < inputs_.size() && inputs_[number] != nullptr;
  }
  const Tensor& input(size_t number) const {
    if (!has_input(number)) throw std::out_of_range("input");
    return *inputs_[number];
  }
  const Numbers& values(size_t number) const { return input(number).values.value(); }

  int64_t whole_attribute(std::string_view name, int64_t usual) const {
    const auto* found = attribute_of(node_, name);
    return found != nullptr ? found->i() : usual;
  }

  /// A list that newer operator sets take as an input, and older ones as an attribute.
  Dims list(size_t number, std::string_view name) const {
    if (const auto* found = attribute_of(node_, name))
      return {found->ints().begin(), found->ints().end()};
    Dims wholes;
    if (has_input(number))
      for (const Number value : values(number)) wholes.push_back(static_cast<int64_t>(value));
    return wholes;
  }

  static size_t axis_in(const Dims& dims, int64_t axis) {
    const auto rank = static_cast<int64_t>(dims.size());
    if (axis < -rank || axis >= rank) throw std::out_of_range("axis");
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
  }

  /// Calls `value_at` with each position in the output, in order.
  Numbers each(const std::function<Number(const Dims&)>& value_at) const {
    Numbers numbers;
    Dims at(output_.dims.size());
    for (uint64_t left = element_count(output_.dims); left > 0; --left) {
      numbers.push_back(value_at(at));
      for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == output_.dims[axis];) at[axis] = 0;
    }
    return numbers;
  }

  Number element(size_t number, const Dims& at) const {
    const Dims& dims = input(number).dims;
    int64_t flat = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (at.at(axis) < 0 || at[axis] >= dims[axis]) throw std::out_of_range("position");
      flat = flat * dims[axis] + at[axis];
    }
    return values(number).at(static_cast<size_t>(flat));
  }

  /// Broadcasts or tiles an input.
  Number repeated(size_t number, const Dims& at) const {
    Dims own = input(number).dims;
    for (size_t axis = 0; axis < own.size(); ++axis)
      own[axis] = at.at(at.size() - own.size() + axis) % std::max<int64_t>(own[axis], 1);
    return element(number, own);
  }

  Numbers shape() const {
    const Dims& dims = input(0).dims;
    const auto rank = static_cast<int64_t>(dims.size());
    const int64_t start = whole_attribute("start", 0);
    const int64_t first = std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank);
    return each([&](const Dims& at) { return dims.at(static_cast<size_t>(first + at.at(0))); });
  }

  std::optional<Numbers> constant_of_shape() const {
    const auto* value = attribute_of(node_, "value");
    const auto fill = value != nullptr ? read_tensor(value->t(), {}).values : Numbers{0};
    if (!fill) return std::nullopt;
    return Numbers(element_count(output_.dims), fill->at(0));
  }

  Numbers concat() const {
    const size_t axis = axis_in(output_.dims, whole_attribute("axis", 0));
    return each([&](Dims at) {
      size_t part = 0;
      for (; at[axis] >= input(part).dims.at(axis); ++part) at[axis] -= input(part).dims[axis];
      return element(part, at);
    });
  }

  Numbers gather() const {
    const Dims& dims = input(0).dims;
    const size_t axis = axis_in(dims, whole_attribute("axis", 0));
    const size_t index_rank = input(1).dims.size();
    if (output_.dims.size() + 1 != dims.size() + index_rank) throw std::out_of_range("rank");
    return each([&](Dims at) {
      const auto first = at.begin() + static_cast<ptrdiff_t>(axis);
      const auto last = first + static_cast<ptrdiff_t>(index_rank);
      const auto index = static_cast<int64_t>(element(1, {first, last}));
      at.insert(at.erase(first, last), index < 0 ? index + dims[axis] : index);
      return element(0, at);
    });
  }

  Numbers slice() const {
    const Dims& dims = input(0).dims;
    const Dims starts = list(1, "starts");
    const Dims axes = list(3, "axes");
    const Dims steps = list(4, "steps");
    return each([&](Dims at) {
      for (size_t cut = 0; cut < starts.size(); ++cut) {
        const size_t axis = axis_in(dims, axes.empty() ? static_cast<int64_t>(cut) : axes.at(cut));
        const int64_t start = starts[cut] < 0 ? starts[cut] + dims[axis] : starts[cut];
        at.at(axis) = std::max<int64_t>(std::min(start, dims[axis] - 1), 0) +
                      at.at(axis) * (steps.empty() ? 1 : steps.at(cut));
      }
      return element(0, at);
    });
  }

  Numbers transpose() const {
    const Dims order = list(1, "perm");
    return each([&](const Dims& at) {
      Dims source(at.rbegin(), at.rend());
      for (size_t axis = 0; axis < order.size(); ++axis)
        source[axis_in(source, order[axis])] = at.at(axis);
      return element(0, source);
    });
  }

  std::optional<Numbers> clip() const {
    if (node_.attribute_size() > 0) return std::nullopt;
    return each([&](const Dims& at) {
      const Number raised =
          has_input(1) ? std::max(element(0, at), values(1).at(0)) : element(0, at);
      return has_input(2) ? std::min(raised, values(2).at(0)) : raised;
    });
  }

  std::optional<Binary> binary(const std::string& op) const {
    static const std::map<std::string, Binary> binaries{
        {"Add", std::plus()},
        {"Sum", std::plus()},
        {"Sub", std::minus()},
        {"Mul", std::multiplies()},
        {"Prod", std::multiplies()},
        {"Div", std::divides()},
        {"Pow", [](Number a, Number b) { return std::pow(a, b); }},
        {"Min", [](Number a, Number b) { return std::min(a, b); }},
        {"Max", [](Number a, Number b) { return std::max(a, b); }},
        {"Equal", std::equal_to()},
        {"Less", std::less()},
        {"LessOrEqual", std::less_equal()},
        {"Greater", std::greater()},
        {"GreaterOrEqual", std::greater_equal()},
        {"And", [](Number a, Number b) { return a != 0 && b != 0; }},
        {"Or", [](Number a, Number b) { return a != 0 || b != 0; }},
        {"Xor", std::not_equal_to()}};
    if (op == "Mod") {
      // Without `fmod`, the result takes the sign of the divisor.
      return [is_fmod = whole_attribute("fmod", 0) != 0](Number a, Number b) {
        const Number rest = std::fmod(a, b);
        return !is_fmod && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      };
    }
    const auto found = binaries.find(op);
    return found == binaries.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<Numbers> arithmetic(const std::string& op) const {
    static const std::map<std::string, Number (*)(Number)> unaries{
        {"Neg", [](Number a) { return -a; }},
        {"Abs", [](Number a) { return std::abs(a); }},
        {"Floor", [](Number a) { return std::floor(a); }},
        {"Ceil", [](Number a) { return std::ceil(a); }},
        {"Round", [](Number a) { return std::nearbyint(a); }},
        {"Sqrt", [](Number a) { return std::sqrt(a); }},
        {"Reciprocal", [](Number a) { return 1 / a; }},
        {"Sign", [](Number a) { return a == 0 ? a : std::copysign(Number{1}, a); }},
        {"Not", [](Number a) { return Number{a == 0 ? 1.0 : 0.0}; }}};
    if (const auto unary = unaries.find(op); unary != unaries.end())
      return each([&](const Dims& at) { return unary->second(element(0, at)); });

    constexpr std::string_view kReduce = "Reduce";
    const bool reduces = op.starts_with(kReduce);
    const auto combine = binary(reduces ? op.substr(kReduce.size()) : op);
    if (!combine || attribute_of(node_, "broadcast") != nullptr) return std::nullopt;
    if (reduces) {
      const Numbers& all = values(0);
      if (element_count(output_.dims) != 1 || all.empty()) return std::nullopt;
      return Numbers{std::accumulate(all.begin() + 1, all.end(), all.front(), *combine)};
    }
    return each([&](const Dims& at) {
      Number result = repeated(0, at);
      for (size_t next = 1; next < inputs_.size(); ++next)
        result = (*combine)(result, repeated(next, at));
      return result;
    });
  }

  const onnx::NodeProto& node_;
  const std::vector<const Tensor*>& inputs_;
  const Tensor& output_;
};

}  // namespace

const onnx::AttributeProto* attribute_of(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find_if(
      node.attribute(), [&](const onnx::AttributeProto& each) { return each.name() == name; });
  return found == node.attribute().end() ? nullptr : &*found;
}

std::optional<Numbers> fold(const onnx::NodeProto& node, const std::vector<const Tensor*>& inputs,
                            const Tensor& output) try {
  if (!is_small_and_numeric(output)) return std::nullopt;
  std::optional<Numbers> numbers = Folder(node, inputs, output).fold();
  if (!numbers || numbers->size() != element_count(output.dims)) return std::nullopt;
  for (Number& number : *numbers) {
    const auto stored = stored_as(output.type, number);
    if (!stored) return std::nullopt;
    number = *stored;
  }
  return numbers;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

}  // namespace vkpool
