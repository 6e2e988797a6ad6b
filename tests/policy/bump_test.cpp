#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("bump aligns its cursor and accepts an exact fit") {
  CHECK_EQ(simulate("a=1 b=960", "bump:chunk=1024").figures.allocations, 1);
  CHECK_EQ(simulate("a=1 b=961", "bump:chunk=1024").figures.allocations, 2);
  CHECK_EQ(simulate("a=1 b=512", "bump:chunk=1024,alignment=512").figures.allocations, 1);
  CHECK_EQ(simulate("a=1 b=513", "bump:chunk=1024,alignment=512").figures.allocations, 2);
  CHECK_EQ(simulate("a=1 b=513@512", "bump:chunk=1024").figures.allocations, 2);
  CHECK_EQ(simulate("a=5000", "bump:chunk=1024").figures.peak_reserved_bytes, 5000);
}

TEST_CASE("bump reclaims only whole chunks") {
  CHECK_EQ(simulate("a=512 b=512 -b c=512", "bump:chunk=1024").figures.allocations, 2);
  CHECK_EQ(simulate("a=512 b=512 -b -a c=1024", "bump:chunk=1024").figures.allocations, 1);
  CHECK_EQ(simulate("a=1024 b=1024 -b clear", "bump:chunk=1024").figures.final_reserved_bytes,
           1024);
  CHECK_EQ(simulate("a=10! -a", "bump").figures.final_reserved_bytes, 0);
}

TEST_CASE("bump without growth is one fixed arena") {
  const Result overrun = simulate("a=512 b=512 -a c=1", "bump:chunk=1024,grow=false");
  CHECK_EQ(overrun.status(), Status::out_of_memory);
  CHECK_EQ(overrun.failed_event, 3);
  CHECK_HAS(overrun.failure->message, "fixed arena of 1,024 bytes");
  CHECK_EQ(simulate("a=1025", "bump:chunk=1024,grow=false").status(), Status::out_of_memory);
  CHECK_EQ(simulate("a=1024 -a b=1024 -b clear c=1024", "bump:chunk=1024,grow=false").status(),
           Status::ok);
}

}  // namespace vkpool::test
