#include "onnx_reader/tensor.h"

#include <onnx/defs/tensor_proto_util.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>
#include <limits>

namespace vkpool {
namespace {

using Proto = onnx::TensorProto;

struct ElementType {
  const char* onnx_name;
  const char* dtype;
  uint64_t bits;
};

// These go by name, because an older ONNX lacks the constants for the newer types.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"FLOAT", "f32", 32},
    {"UINT8", "u8", 8},
    {"INT8", "i8", 8},
    {"UINT16", "u16", 16},
    {"INT16", "i16", 16},
    {"INT32", "i32", 32},
    {"INT64", "i64", 64},
    {"BOOL", "bool", 8},
    {"FLOAT16", "f16", 16},
    {"DOUBLE", "f64", 64},
    {"UINT32", "u32", 32},
    {"UINT64", "u64", 64},
    {"COMPLEX64", "complex64", 64},
    {"COMPLEX128", "complex128", 128},
    {"BFLOAT16", "bf16", 16},
    {"FLOAT8E4M3FN", "float8_e4m3fn", 8},
    {"FLOAT8E4M3FNUZ", "float8_e4m3fnuz", 8},
    {"FLOAT8E5M2", "float8_e5m2", 8},
    {"FLOAT8E5M2FNUZ", "float8_e5m2fnuz", 8},
    {"FLOAT8E8M0", "float8_e8m0fnu", 8},
    {"UINT4", nullptr, 4},
    {"INT4", nullptr, 4},
    {"FLOAT4E2M1", nullptr, 4},
    {"UINT2", nullptr, 2},
    {"INT2", nullptr, 2},
});

ElementType element_type(int type) {
  const std::string name(onnx::TensorProto_DataType_Name(type));
  const auto found = std::ranges::find(kElementTypes, name, &ElementType::onnx_name);
  return found == kElementTypes.end() ? ElementType{} : *found;
}

template <typename Element>
Numbers numbers_in(const Proto& proto) {
  const std::vector<Element> elements = onnx::ParseData<Element>(&proto);
  return {elements.begin(), elements.end()};
}

Numbers values_in(const Proto& proto) {
  switch (proto.data_type()) {
    case Proto::INT64: return numbers_in<int64_t>(proto);
    case Proto::INT32: return numbers_in<int32_t>(proto);
    case Proto::FLOAT: return numbers_in<float>(proto);
    case Proto::DOUBLE: return numbers_in<double>(proto);
    default:
      if (proto.has_raw_data()) return {proto.raw_data().begin(), proto.raw_data().end()};
      return {proto.int32_data().begin(), proto.int32_data().end()};
  }
}

template <typename Whole>
std::optional<Number> whole_within(Number number) {
  const Number whole = std::trunc(number);
  if (whole >= static_cast<Number>(std::numeric_limits<Whole>::min()) &&
      whole <= static_cast<Number>(std::numeric_limits<Whole>::max()))
    return whole;
  return std::nullopt;
}

}  // namespace

uint64_t element_count(const Dims& dims) {
  if (std::ranges::count(dims, 0) > 0) return 0;
  uint64_t count = 1;
  for (const int64_t side : dims) {
    if (__builtin_mul_overflow(count, side, &count)) return UINT64_MAX;
  }
  return count;
}

bool is_small_and_numeric(const Tensor& tensor) {
  constexpr std::array kTypes{Proto::INT64, Proto::INT32, Proto::FLOAT, Proto::DOUBLE, Proto::BOOL};
  return element_count(tensor.dims) <= kMostKnownElements &&
         std::ranges::count(kTypes, tensor.type) > 0;
}

std::optional<Number> stored_as(int type, Number number) {
  switch (type) {
    case Proto::INT64: return whole_within<int64_t>(number);
    case Proto::INT32: return whole_within<int32_t>(number);
    case Proto::FLOAT: return static_cast<float>(number);
    case Proto::DOUBLE: return static_cast<double>(number);
    default: return number != 0 ? 1 : 0;
  }
}

const char* dtype_name(int type) { return element_type(type).dtype; }

uint64_t bits_of(int type) { return element_type(type).bits; }

std::optional<ExternalData> external_data_of(const Proto& proto,
                                             const std::filesystem::path& folder) {
  if (proto.data_location() != Proto::EXTERNAL) return std::nullopt;
  ExternalData data;
  for (const auto& entry : proto.external_data()) {
    const std::string& value = entry.value();
    if (entry.key() == "location") data.location = value;
    if (entry.key() == "offset")
      std::from_chars(value.data(), value.data() + value.size(), data.offset);
  }
  // The format allows only a relative path that stays within the model's folder.
  const std::filesystem::path relative = std::filesystem::path(data.location).lexically_normal();
  if (std::error_code missing; !relative.empty() && relative.is_relative() &&
                               *relative.begin() != ".." &&
                               std::filesystem::is_regular_file(folder / relative, missing))
    data.path = folder / relative;
  return data;
}

Tensor read_tensor(const Proto& proto, const std::filesystem::path& folder) {
  Tensor tensor{proto.data_type(), {proto.dims().begin(), proto.dims().end()}};
  if (std::ranges::any_of(tensor.dims, [](int64_t side) { return side < 0; }))
    refuse("the tensor '{}' has a negative dimension", proto.name());
  if (!is_small_and_numeric(tensor)) return tensor;

  Proto whole = proto;
  if (const auto data = external_data_of(proto, folder)) {
    std::string bytes(element_count(tensor.dims) * bits_of(tensor.type) / 8, '\0');
    std::ifstream file(data->path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(data->offset));
    if (!file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) return tensor;
    whole.clear_data_location();
    whole.set_raw_data(bytes);
  }
  // Some tools strip a model's weights to share its graph.
  try {
    if (Numbers values = values_in(whole); values.size() == element_count(tensor.dims))
      tensor.values = std::move(values);
  } catch (const std::runtime_error&) {
    return tensor;
  }
  return tensor;
}

void write_tensor(const Tensor& tensor, Proto& proto) {
  proto.set_data_type(tensor.type);
  for (const int64_t side : tensor.dims) proto.add_dims(side);
  for (const Number number : tensor.values.value()) {
    switch (tensor.type) {
      case Proto::INT64: proto.add_int64_data(static_cast<int64_t>(number)); break;
      case Proto::FLOAT: proto.add_float_data(static_cast<float>(number)); break;
      case Proto::DOUBLE: proto.add_double_data(static_cast<double>(number)); break;
      default: proto.add_int32_data(static_cast<int32_t>(number));
    }
  }
}

}  // namespace vkpool
