#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace vkpool {

/// The type of a tensor's elements.
enum class DType : uint8_t {
  f64,
  f32,
  f16,
  bf16,
  f8e4m3fn,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0fnu,
  i64,
  i32,
  i16,
  i8,
  u64,
  u32,
  u16,
  u8,
  boolean,
  complex32,
  complex64,
  complex128,
};

/// Takes our names and NumPy's and PyTorch's, in any case. Throws an InputError.
DType parse_dtype(std::string_view text);
/// Does the same, but returns std::nullopt for an unknown name.
std::optional<DType> find_dtype(std::string_view text);
std::string_view to_string(DType dtype);
uint32_t width_of(DType dtype);
/// Returns 16 bytes of elements with the value 1, as little-endian words.
std::array<uint32_t, 4> repeated_one(DType dtype);

}  // namespace vkpool
