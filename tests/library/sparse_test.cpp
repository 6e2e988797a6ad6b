#include "core/units.h"
#include "support/application.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

#define REQUIRE_SPARSE_DRIVER(driver) \
  REQUIRE_DRIVER(driver);             \
  SKIP_UNLESS((driver).adapter().sparse_queue_family.has_value(), "no sparse binding")

/// Leaves 4 MB free on either side of the buffer that it returns, which holds zeros.
Allocation leave_two_holes(Pool& pool) {
  const BufferRequest zeros{.size = 4 * kMB, .fill = Fill::zeros};
  const std::array held{*pool.allocate(zeros), *pool.allocate(zeros), *pool.allocate(zeros)};
  CHECK_EQ(said(pool.finish_fills()), "ok");
  CHECK_EQ(said(pool.give_back(held[0])), "ok");
  CHECK_EQ(said(pool.give_back(held[2])), "ok");
  return held[1];
}

const BufferRequest kBothHoles{.shape = {8 * kMB}, .dtype = "u8", .fill = Fill::ones};

TEST_CASE("driver: a pool binds a stitched buffer before its first use, and only once") {
  TestDriver driver;
  REQUIRE_SPARSE_DRIVER(driver);
  Application app(driver);
  Pool pool = app.pool("stitch");
  const Allocation between = leave_two_holes(pool);
  for (int round = 0; round < 2; ++round) {
    const Allocation stitched = *pool.allocate(kBothHoles);
    CHECK_EQ(stitched.memory, VK_NULL_HANDLE);
    CHECK(app.read(stitched) == std::vector<uint8_t>(8 * kMB, 1));
    CHECK(app.read(between) == std::vector<uint8_t>(4 * kMB, 0));
    CHECK_EQ(said(pool.give_back(stitched)), "ok");
  }
  CHECK_EQ(Application::meddling.sparse_binds, 1);
  CHECK_EQ(pool.bind_statistics().value().binds, 1);
  CHECK_EQ(pool.statistics().peak_reserved_bytes, 12 * kMB);

  // Lavapipe keeps a write to an unbound range, so only another buffer can show that it arrived.
  const Allocation hole = *pool.allocate({.size = 4 * kMB});
  CHECK(app.read(hole) == std::vector<uint8_t>(4 * kMB, 1));
}

TEST_CASE("driver: whichever call of a bind fails, the pool leaks nothing and works on") {
  TestDriver driver;
  REQUIRE_SPARSE_DRIVER(driver);
  Application app(driver);
  Application::Meddling& meddling = Application::meddling;
  int failed_binds = 0;
  for (uint64_t call = 1; call <= 8; ++call) {
    CAPTURE(call);
    Pool pool = app.pool("stitch");
    const Allocation between = leave_two_holes(pool);
    meddling.failing_call = meddling.calls + call;
    const Outcome<Allocation> first = pool.allocate(kBothHoles);
    meddling.failing_call = 0;
    if (!first) CHECK_HAS(said(first), "VK_ERROR_OUT_OF_DEVICE_MEMORY");
    failed_binds += said(first).find("vkQueueBindSparse") != std::string::npos ? 1 : 0;
    const Allocation served = first ? *first : *pool.allocate(kBothHoles);
    CHECK(app.read(served) == std::vector<uint8_t>(8 * kMB, 1));
    CHECK_EQ(said(pool.give_back(served)), "ok");
    CHECK_EQ(said(pool.give_back(between)), "ok");
    CHECK_EQ(said(pool.clear()), "ok");
    CHECK_EQ(pool.statistics().final_reserved_bytes, 0);
  }
  CHECK_EQ(failed_binds, 1);
}

TEST_CASE("driver: without sparse binding, stitch fails clearly or falls back, as was chosen") {
  TestDriver driver;
  REQUIRE_DRIVER(driver);
  Application app(driver);
  CHECK_HAS(said(Pool::create(app.options("stitch"))), "make the pool with Pool::create_sparse");
  const std::string refused = said(Pool::create_sparse(app.options("stitch"), {}));
  CHECK_HAS(refused, app.sparse.enabled ? "is not enabled" : "has no sparse binding");
  CHECK_HAS(refused, "or set SparseBinding::fall_back");
  CHECK_HAS(said(Pool::create_sparse(app.options("stitch"), {true, app.context.queue, 99})),
            "no queue family 99");

  Outcome<Pool> pool = Pool::create_sparse(app.options("stitch"), {.fall_back = true});
  leave_two_holes(*pool);
  CHECK_NE(pool->allocate(kBothHoles)->memory, VK_NULL_HANDLE);
  CHECK_FALSE(pool->bind_statistics().has_value());
  CHECK_EQ(Application::meddling.sparse_binds, 0);
}

}  // namespace
}  // namespace vkpool::test
