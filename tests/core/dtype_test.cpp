#include "core/dtype.h"

#include <bit>

#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("dtypes take NumPy's and PyTorch's spellings") {
  const std::vector<std::pair<const char*, uint32_t>> widths{
      {"F64", 8},         {"float32", 4},      {"torch.int64", 8},   {"torch.bfloat16", 2},
      {"np.uint16", 2},   {"bool", 1},         {"float8_e4m3fn", 1}, {"torch.half", 2},
      {"complex128", 16}, {"numpy.float64", 8}};
  for (const auto& [name, width] : widths) CHECK_EQ(width_of(parse_dtype(name)), width);
  CHECK_EQ(parse_dtype("complex128"), DType::complex128);
  CHECK_HAS(error_of([] { parse_dtype("f23"); }), "did you mean 'f32'");
}

TEST_CASE("each dtype's one has the right bits") {
  using Words = std::array<uint32_t, 4>;
  CHECK_EQ(std::bit_cast<std::array<float, 4>>(repeated_one(DType::f32)),
           std::array{1.F, 1.F, 1.F, 1.F});
  CHECK_EQ(std::bit_cast<std::array<double, 2>>(repeated_one(DType::f64)), std::array{1.0, 1.0});
  CHECK_EQ(std::bit_cast<std::array<double, 2>>(repeated_one(DType::complex128)),
           std::array{1.0, 0.0});
  CHECK_EQ(repeated_one(DType::i64), Words{1, 0, 1, 0});
  CHECK_EQ(repeated_one(DType::f16)[3], 0x3C003C00);
  CHECK_EQ(repeated_one(DType::bf16)[0], 0x3F803F80);
  CHECK_EQ(repeated_one(DType::boolean)[1], 0x01010101);
}

}  // namespace vkpool::test
