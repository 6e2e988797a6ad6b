#include "support/placed.h"

namespace vkpool::test {
namespace {

TEST_CASE("adaptive trades empty blocks in, smallest first, only as far as the peak would rise") {
  CHECK_EQ(actions("a=3MB b=5MB c=6MB -a -b -c d=7MB", "adaptive:min_block=2MB", kMB),
           "+3 0@0 +5 1@0 +6 2@0 -3 -5 +7 3@0");
  CHECK_EQ(actions("a=512KB b=512KB -a -b clear", "adaptive:min_block=2MB", kKB),
           "+2048 0@0 0@512 -2048");
}

TEST_CASE("adaptive keeps a request that may live long out of a large empty block") {
  // Nothing is known of b, and more is live at its site than ever before.
  CHECK_EQ(actions("a=40MB -a b=1MB c=40MB", "adaptive:min_block=2MB", kMB),
           "+40 0@0 -40 +2 1@0 +40 2@0");
  CHECK_EQ(simulate("a=40MB -a b=1MB c=40MB", "best-fit").figures.peak_reserved_bytes, 80 * kMB);
}

TEST_CASE("adaptive follows a size that keeps growing, within its bound on churn") {
  for (const uint64_t step_bytes : {64 * kKB, kMB}) {
    std::string script;
    for (uint64_t step = 0; step < 400; ++step)
      script += fmt::format("{0}={1} -{0} ", step, 10 * kMB + step * step_bytes);
    const Figures figures = simulate(script, "adaptive").figures;
    CHECK_GT(figures.reuse_rate(), 0.9);
    CHECK_LT(figures.overhead(), 2);
    CHECK_LE(figures.allocated_bytes, 3 * figures.peak_reserved_bytes);
  }
}

TEST_CASE("adaptive follows a size that grows by a few percent a step, while the last one lives") {
  for (const uint64_t percent : {1U, 3U, 10U}) {
    CAPTURE(percent);
    std::string script = "0=1MB ";
    for (uint64_t step = 1, size = kMB; size < 500 * kMB; ++step) {
      size += size * percent / 100;
      script += fmt::format("{}={} -{} ", step, size, step - 1);
    }
    const Figures figures = simulate(script, "adaptive").figures;
    CHECK_LE(figures.overhead(), 2);
    CHECK_LE(figures.allocated_bytes, 3 * figures.peak_reserved_bytes);
  }
}

TEST_CASE("adaptive trades empty blocks in for a separate request too") {
  CHECK_EQ(actions("a=9MB -a b=9MB! -b c=9MB", "adaptive", kMB), "+9 0@0 -9 +9 1@0 -9 +9 2@0");
}

TEST_CASE("adaptive fits a budget that has room for the request alone") {
  CHECK_EQ(actions("a=1MB -a b=1536KB", "adaptive:min_block=2MB", kKB, {.budget = 1536 * kKB}),
           "+1024 0@0 -1024 +1536 1@0");
}

}  // namespace
}  // namespace vkpool::test
