#pragma once

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace vkpool {

/// A fault of the model or of a --dim, in words for the user.
class ModelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> text, Values&&... values) {
  throw ModelError(fmt::format(text, std::forward<Values>(values)...));
}

using Dims = std::vector<int64_t>;
/// It holds any 64-bit integer and any float exactly.
using Number = long double;
using Numbers = std::vector<Number>;

/// A graph computes its shapes with tensors far smaller than this.
inline constexpr uint64_t kMostKnownElements = 1024;

/// A tensor whose shape is known.
struct Tensor {
  /// An onnx::TensorProto::DataType.
  int type = 0;
  Dims dims;
  /// These are known for a small tensor that does not depend on the data in the model's inputs.
  std::optional<Numbers> values;
};

/// It stops at UINT64_MAX.
uint64_t element_count(const Dims& dims);
/// Whether the values of such a tensor could be known.
bool is_small_and_numeric(const Tensor& tensor);
/// Rounds or cuts a number as storing it in this type does. Returns std::nullopt if it has no room.
std::optional<Number> stored_as(int type, Number number);

/// Returns the name that traces have for the type, or null for one whose elements share a byte.
const char* dtype_name(int type);
/// Returns 0 for a type with no fixed size, such as a string.
uint64_t bits_of(int type);

/// Where a tensor's bytes are, if they are not in the model's own file.
struct ExternalData {
  std::string location;
  uint64_t offset = 0;
  /// This is empty unless the file is there, within the model's folder.
  std::filesystem::path path;
};

std::optional<ExternalData> external_data_of(const onnx::TensorProto& proto,
                                             const std::filesystem::path& folder);
/// `folder` is the model's. Throws a ModelError.
Tensor read_tensor(const onnx::TensorProto& proto, const std::filesystem::path& folder);
/// The tensor's values are known.
void write_tensor(const Tensor& tensor, onnx::TensorProto& proto);

}  // namespace vkpool
