#include <filesystem>

#include "support/placed.h"

namespace vkpool::test {
namespace {

/// With pages of 1 MB, each of its chunks is just what is missing.
constexpr const char* kPlainStitch = "stitch:min_chunk=256KB,growth=0%";
/// Leaves 4 MB free on either side of 4 MB in use.
const std::string kTwoHoles = "a=4MB b=4MB c=4MB -a -c ";

DeviceInfo with_large_pages(uint64_t address_space = kUnlimited) {
  DeviceInfo device = ideal_device_info();
  device.sparse = SparseLimits{kMB, address_space};
  return device;
}

Result stitched(const std::string& script, const std::string& options = "") {
  return simulate(script, kPlainStitch + options, {}, with_large_pages());
}

TEST_CASE("stitch serves a request from holes that are each too small, with one bind") {
  const Result result = stitched(kTwoHoles + "d=8MB");
  CHECK_EQ(result.figures.peak_reserved_bytes, 12 * kMB);
  CHECK_EQ(result.figures.allocations, 3);
  CHECK(result.binds ==
        BindFigures{
            .binds = 1, .bound_pages = 8, .peak_views = 1, .peak_address_space_bytes = 8 * kMB});
  CHECK_EQ(stitched(kTwoHoles + "d=4MB e=3MB").binds.binds, 0);
}

TEST_CASE("stitch takes only the pages that are missing, and leaves the last one's end a hole") {
  CHECK_EQ(actions("a=4MB -a b=10MB", kPlainStitch, kMB, {}, with_large_pages()), "+4 0@0 +6 1@0");
  CHECK_EQ(stitched(kTwoHoles + "d=7680KB e=512KB").figures.peak_reserved_bytes, 12 * kMB);
}

TEST_CASE("stitch finds the few whole pages among many holes of their size that have none") {
  // One chunk holds it all. Holes p and q are a page each, and each later one straddles two.
  const std::string script = "all=88MB -all p=1MB x=1MB q=1MB y=1536KB " +
                             repeat(1, 40, "hole$=1MB kept$=1MB") + "rest=3584KB -p -q " +
                             repeat(1, 40, "-hole$") + "both=2MB";
  const Result result = stitched(script);
  CHECK_EQ(result.figures.allocations, 1);
  CHECK_EQ(result.binds.bound_pages, 2);
}

TEST_CASE("stitch uses an idle view again only while its first bytes are free") {
  CHECK_EQ(stitched(kTwoHoles + "d=8MB -d e=7MB -e f=8MB").binds.binds, 1);
  CHECK_EQ(stitched(kTwoHoles + "d=8MB -d e=7MB -e f=8MB", ",idle_views=0").binds.binds, 3);
  const Result displaced = stitched(kTwoHoles + "d=8MB -d e=4MB -b f=8MB");
  CHECK_EQ(displaced.binds.binds, 2);
  CHECK_EQ(displaced.figures.peak_reserved_bytes, 12 * kMB);
}

TEST_CASE("stitch counts a bind as steady by the request that needed it") {
  const Result result = stitched("| " + kTwoHoles + "| d=8MB -d | e=4MB -b f=8MB");
  CHECK_EQ(result.binds.binds, 2);
  CHECK_EQ(result.binds.steady_binds, 1);
}

TEST_CASE("stitch gives everything back at a clear, but for chunks under a view in use") {
  CHECK_EQ(stitched(kTwoHoles + "d=8MB -d -b clear").figures.final_reserved_bytes, 0);
  CHECK_EQ(stitched(kTwoHoles + "d=8MB -b clear").figures.final_reserved_bytes, 8 * kMB);
}

TEST_CASE("stitch keeps within the address space, by dropping views or by doing without") {
  const auto within = [](uint64_t address_space, const std::string& script) {
    const Result result = simulate(script, kPlainStitch, {}, with_large_pages(address_space));
    CHECK_EQ(result.status(), Status::ok);
    return result.binds;
  };
  const BindFigures dropped = within(8 * kMB, kTwoHoles + "d=8MB -d e=4MB -b f=8MB");
  CHECK_EQ(dropped.binds, 2);
  CHECK_EQ(dropped.peak_address_space_bytes, 8 * kMB);
  CHECK_EQ(within(7 * kMB, kTwoHoles + "d=8MB").binds, 0);
}

TEST_CASE("stitch does not churn when a growing cache outgrows the address space") {
  std::string script;
  for (uint64_t step = 1; step <= 2000; ++step) {
    script += fmt::format("{}={} ", step, 8 * kMB + step * 16 * kKB);
    if (step > 20) script += fmt::format("-{} ", step - 20);
  }
  DeviceInfo device = ideal_device_info();
  device.sparse = SparseLimits{.address_space = 128 * kMB};
  const Result result = simulate(script, "stitch", {}, device);
  CHECK_LE(result.figures.allocated_bytes, 3 * result.figures.peak_reserved_bytes);
  CHECK_LT(result.figures.overhead(), 1.5);
  CHECK_HAS(result.sparse.value().refused_view, "sparseAddressSpaceSize");
}

TEST_CASE("stitch lends empty blocks between images and buffers that take turns") {
  std::string trace;
  for (int phase = 0; phase < 10; ++phase) {
    const char* kind = phase % 2 == 0 ? R"("size":3000000)"
                                      : R"("image":{"extent":[4096,1024],"format":"R8_UINT"})";
    for (int id = 0; id < 50; ++id)
      trace += fmt::format(R"({{"op":"alloc","id":{},{}}})", id, kind);
    for (int id = 0; id < 50; ++id) trace += fmt::format(R"({{"op":"return","id":{}}})", id);
  }
  SimDevice device;
  const Figures figures = replay(load_text(trace), parse_policy("stitch"), device).figures;
  CHECK_LT(figures.overhead(), 1.1);
  CHECK_LE(figures.allocated_bytes, 3 * figures.peak_reserved_bytes);
}

TEST_CASE("stitch fits a budget that has room for the live bytes alone") {
  CHECK_EQ(simulate(kTwoHoles + "d=8MB", "stitch", {.budget = 12 * kMB}).status(), Status::ok);
  CHECK_EQ(simulate("a=1000 -a b=1024", "stitch", {.budget = 1024}).status(), Status::ok);
}

TEST_CASE("stitch places as adaptive does where no view can serve") {
  const std::string script = kTwoHoles + "d=8MB -b -d e=11MB";
  DeviceInfo plain = ideal_device_info();
  plain.sparse.reset();
  CHECK_EQ(actions(script, "stitch", kMB, {}, plain), actions(script, "adaptive", kMB));
  for (const char* kind : {R"("image":{"extent":[4096,1024],"format":"R8_UINT"})",
                           R"("size":4194304,"memory":"host_visible")"}) {
    const std::string trace = fmt::format(
        R"({{"op":"alloc","id":1,{0}}} {{"op":"return","id":1}} {{"op":"alloc","id":2,{0}}})",
        kind);
    CHECK_EQ(actions(trace, "stitch", kMB), actions(trace, "adaptive", kMB));
  }
}

TEST_CASE("stitch gives a size that keeps rising room, so that most steps need no bind") {
  std::string script = "0=20MB ";
  for (uint64_t step = 1; step <= 400; ++step)
    script += fmt::format("{}={} -{} ", step, 20 * kMB + step * 64 * kKB, step - 1);
  const Result result = simulate(script, "stitch");
  // Each step is a page longer, so with no room each would need a new view.
  CHECK_LT(result.binds.binds, 200);
  CHECK_LT(result.figures.overhead(), 1.07);
}

TEST_CASE("stitch and adaptive keep their bounds on the shared traces that grow") {
  const std::string folder = source_path("../shared/traces/growing");
  SKIP_UNLESS(std::filesystem::exists(folder), "../shared is not there");
  const std::vector<std::string> paths = expand_folders({folder});
  CHECK_GE(paths.size(), 4);
  for (const std::string& path : paths) {
    CAPTURE(path);
    const Trace trace = load_trace(path);
    for (const auto& [policy, most] : {std::pair{"stitch", 1.03}, {"adaptive", 1.5}}) {
      SimDevice device;
      const Figures figures = replay(trace, parse_policy(policy), device).figures;
      CHECK_LE(figures.overhead(), most);
      CHECK_LE(figures.allocated_bytes, 3 * figures.peak_reserved_bytes);
      CHECK_LE(figures.peak_device_allocations, 512);
    }
  }
}

}  // namespace
}  // namespace vkpool::test
