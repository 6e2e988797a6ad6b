#include "core/dtype.h"

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

struct DTypeEntry {
  std::string_view name;
  uint32_t width;
  /// The bits of 1; for complex types, of its real part.
  uint64_t one;
  std::array<std::string_view, 3> aliases;
};

// The entries follow the order of the enumeration. "float" and "int" are PyTorch's, 32 bits wide.
constexpr std::array<DTypeEntry, 21> kDTypes{{
    {"f64", 8, 0x3FF0'0000'0000'0000, {"float64", "double", "fp64"}},
    {"f32", 4, 0x3F80'0000, {"float32", "float", "fp32"}},
    {"f16", 2, 0x3C00, {"float16", "half", "fp16"}},
    {"bf16", 2, 0x3F80, {"bfloat16"}},
    {"float8_e4m3fn", 1, 0x38, {"f8e4m3fn", "float8_e4m3"}},
    {"float8_e4m3fnuz", 1, 0x40, {"f8e4m3fnuz"}},
    {"float8_e5m2", 1, 0x3C, {"f8e5m2"}},
    {"float8_e5m2fnuz", 1, 0x40, {"f8e5m2fnuz"}},
    {"float8_e8m0fnu", 1, 0x7F, {"f8e8m0fnu"}},
    {"i64", 8, 1, {"int64", "long", "longlong"}},
    {"i32", 4, 1, {"int32", "int", "qint32"}},
    {"i16", 2, 1, {"int16", "short"}},
    {"i8", 1, 1, {"int8", "byte", "qint8"}},
    {"u64", 8, 1, {"uint64", "ulonglong"}},
    {"u32", 4, 1, {"uint32", "uintc"}},
    {"u16", 2, 1, {"uint16", "ushort"}},
    {"u8", 1, 1, {"uint8", "ubyte", "quint8"}},
    {"bool", 1, 1, {"bool_", "boolean"}},
    {"complex32", 4, 0x3C00, {"chalf"}},
    {"complex64", 8, 0x3F80'0000, {"cfloat", "csingle"}},
    {"complex128", 16, 0x3FF0'0000'0000'0000, {"cdouble"}},
}};

const DTypeEntry& entry_of(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }

}  // namespace

std::optional<DType> find_dtype(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  std::string_view name = lower;
  const bool numpy = remove_prefix(name, "numpy.") || remove_prefix(name, "np.");
  remove_prefix(name, "torch.");
  // NumPy's "float" and "int" are Python's, which are 64 bits wide.
  if (numpy && (name == "float" || name == "float_")) return DType::f64;
  if (numpy && (name == "int" || name == "int_")) return DType::i64;
  if (name == "single") return DType::f32;
  if (name == "intc") return DType::i32;

  const auto found = std::ranges::find_if(kDTypes, [&](const DTypeEntry& entry) {
    return entry.name == name || (!name.empty() && std::ranges::count(entry.aliases, name) > 0);
  });
  if (found == kDTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypes.begin());
}

DType parse_dtype(std::string_view text) {
  if (const auto dtype = find_dtype(text)) return *dtype;
  throw InputError(unknown_name("dtype", text, names_of(kDTypes)));
}

std::string_view to_string(DType dtype) { return entry_of(dtype).name; }

uint32_t width_of(DType dtype) { return entry_of(dtype).width; }

std::array<uint32_t, 4> repeated_one(DType dtype) {
  const DTypeEntry& entry = entry_of(dtype);
  std::array<uint32_t, 4> words{};
  for (uint32_t byte = 0; byte < 16; ++byte) {
    const uint32_t within = byte % entry.width;
    const auto bits = static_cast<uint32_t>(within < 8 ? (entry.one >> (8 * within)) & 0xFF : 0);
    words[byte / 4] |= bits << (8 * (byte % 4));
  }
  return words;
}

}  // namespace vkpool
