#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "core/text.h"
#include "core/vulkan_flags.h"
#include "support/helpers.h"
#include "support/property.h"
#include "trace/event_text.h"
#include "trace/resource_tracker.h"
#include "vkpool/record.h"

namespace vkpool::test {
namespace {

struct EventLog final : EventSink {
  void take(const RawEvent& event) override {
    std::string json;
    append_open_event(event, json);
    text += std::string(split(json, "\"")[3]) + ':' +
            (event.name.empty() ? std::to_string(event.id.number) : std::string(event.name)) + ' ';
  }
  std::string text;
};

TEST_CASE("the tracker holds aliased bytes until their last user, and ends what its memory ends") {
  EventLog log;
  uint64_t next_id = 0;
  ResourceTracker tracker(log, next_id);
  const auto bind = [&](uint64_t buffer, uint64_t memory, uint64_t offset) {
    tracker.create(buffer, {100});
    tracker.bind(ResourceKind::buffer, buffer, {memory, offset});
  };
  tracker.allocate(1, {1000});
  tracker.allocate(2, {.size = 1000, .imported = true});
  bind(1, 1, 0);
  bind(2, 1, 0);
  bind(3, 1, 100);
  bind(4, 2, 0);
  tracker.create(5, {100}, kSparseBindingFlag);
  CHECK_EQ(std::exchange(log.text, ""),
           "reserve:1 alloc:2 uncounted:aliased alloc:3 uncounted:imported uncounted:sparse ");
  tracker.destroy(ResourceKind::buffer, 1);
  tracker.destroy(ResourceKind::image, 2);
  CHECK_EQ(log.text, "");
  tracker.destroy(ResourceKind::buffer, 2);
  tracker.free(1);
  tracker.allocate(1, {1000});
  bind(6, 1, 100);
  tracker.destroy(ResourceKind::buffer, 3);
  CHECK_EQ(log.text, "return:2 return:3 release:1 reserve:4 alloc:5 ");
}

TEST_CASE("an alias that reaches further joins all that it overlaps into one request") {
  struct Sizes final : EventSink {
    void take(const RawEvent& event) override {
      if (event.op == RawOp::alloc) text += std::to_string(event.size.value()) + ' ';
      if (event.op == RawOp::give_back) text += "- ";
    }
    std::string text;
  } sizes;
  uint64_t next_id = 0;
  ResourceTracker tracker(sizes, next_id);
  tracker.allocate(1, {1000});
  for (const auto& [offset, size] : {std::pair(0U, 10U), {20, 10}, {5, 20}, {0, 900}}) {
    tracker.create(size + offset, {size});
    tracker.bind(ResourceKind::buffer, size + offset, {1, offset});
  }
  for (const uint64_t buffer : {900, 10, 25}) tracker.destroy(ResourceKind::buffer, buffer);
  CHECK_EQ(sizes.text, "10 10 - - 30 - 900 ");
  tracker.free_all();
  CHECK_EQ(sizes.text, "10 10 - - 30 - 900 - ");
}

TEST_CASE("the header records every kind of event, and does nothing without a recorder") {
  const TempDir folder;
  for (vkpool_recorder* recorder : {vkpool_record_open(nullptr, nullptr),
                                    vkpool_record_open(folder.path("t.json").c_str(), "mine")}) {
    const std::array<int64_t, 2> shape{2, 3};
    const vkpool_record_request request{.id = UINT64_MAX,
                                        .shape = shape.data(),
                                        .rank = 2,
                                        .dtype = "f16",
                                        .alignment = 256,
                                        .separate = 1};
    vkpool_record_mark(recorder, nullptr);
    vkpool_record_reserve(recorder, 1, 4096);
    vkpool_record_alloc_request(recorder, &request);
    const vkpool_record_request quantised{.id = 1, .size = 100, .dtype = "q4_0", .tag = "größe"};
    vkpool_record_alloc_request(recorder, &quantised);
    vkpool_record_return(recorder, UINT64_MAX);
    vkpool_record_clear(recorder);
    vkpool_record_release(recorder, 1);
    vkpool_record_flush(recorder);
    if (recorder != nullptr) CHECK(load_trace(folder.path("t.json")).cut_short);
    CHECK_EQ(vkpool_record_close(recorder), 0);
  }
  const Trace trace = load_trace(folder.path("t.json"));
  CHECK_EQ(trace.name, "mine");
  CHECK_EQ(trace.event_count, 8);
  CHECK_EQ(trace.peak_live_bytes(), 112);
  CHECK(trace.specs[0].separate);
  CHECK_EQ(trace.labels[trace.requests[1].tag], "größe");
  CHECK_EQ(vkpool_record_close(vkpool_record_open("/dev/full", nullptr)), -1);
}

TEST_CASE("the header records the uses of one operation together, however many they are") {
  const TempDir folder;
  vkpool_recorder* recorder = vkpool_record_open(folder.path("t.json").c_str(), nullptr);
  // An empty request is in no list, and the operation that it starts must still be a new one.
  std::vector<uint64_t> ids;
  for (uint64_t size = 0; size <= 500; ++size)
    vkpool_record_alloc(recorder, ids.emplace_back(UINT64_MAX - size), size, nullptr);
  vkpool_record_use(recorder, ids[7]);
  vkpool_record_use_together(recorder, ids.data(), ids.size());
  vkpool_record_use_together(recorder, nullptr, 0);
  vkpool_record_use(nullptr, 1);
  CHECK_EQ(vkpool_record_close(recorder), 0);
  const Trace trace = load_trace(folder.path("t.json"));
  REQUIRE_EQ(trace.uses.size(), 501);
  CHECK_EQ(trace.uses[0].request, 6);
  CHECK_FALSE(trace.uses[1].together);
  CHECK_EQ(std::ranges::count(trace.uses, true, &Use::together), 499);
  CHECK_EQ(trace.events.size(), 500);
}

TEST_CASE("a use is read from any form, and must be of a live request") {
  const Trace table = load_text("Op;Id;Size;Together\nalloc;a;8;\nUSE;a;;\nuse;a;;TRUE\n");
  CHECK(table.uses.at(1).together);
  CHECK_HAS(error_of([] { load_text(events("a=8 -a +a")); }),
            ":3: event 2: use of id 'a', which is not live");
  CHECK(load_text(events("a=8 -a +a"), {.lenient = true}).uses.empty());
  CHECK_EQ(load_text(events("a=8 +a -a")).fingerprint(), load_text(events("a=8 -a")).fingerprint());
}

TEST_CASE("the header records a Vulkan resource by its numbers, and its memory as stated") {
  const TempDir folder;
  vkpool_recorder* recorder = vkpool_record_open(folder.path("t.json").c_str(), nullptr);
  vkpool_record_reserve(recorder, 1, 4096);
  const vkpool_record_request first{.id = 1, .size = 64};
  const vkpool_record_resource buffer{
      .usage = uint64_t{1} << 32 | 0x20, .flags = 8, .required = 2, .preferred = 1};
  vkpool_record_alloc_resource(recorder, &first, &buffer);
  const uint32_t view = 37;
  const vkpool_record_request second{.id = 2, .size = 512};
  const vkpool_record_resource image{.usage = 4,
                                     .flags = 8,
                                     .format = 43,
                                     .image_type = 1,
                                     .extent = {8, 8, 1},
                                     .view_formats = &view,
                                     .view_format_count = 1};
  vkpool_record_alloc_resource(recorder, &second, &image);
  CHECK_EQ(vkpool_record_close(recorder), 0);
  const Trace trace = load_trace(folder.path("t.json"));
  CHECK_EQ(trace.specs[0].usage, 0x100000020);
  CHECK_EQ(trace.specs[0].wishes(/*unified_memory=*/false).required, 2);
  CHECK(trace.images[0] == ImageDesc{.extent = {8, 8, 1},
                                     .format = "R8G8B8A8_SRGB",
                                     .flags = 8,
                                     .view_formats = {"R8G8B8A8_UNORM"}});
  CHECK_EQ(trace.specs[1].size, 512);
}

TEST_CASE("a limit on the size of files stops the header's recording, not the program") {
#ifdef _WIN32
  report_skip("Windows has no such limit");
#else
  const TempDir folder;
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{.rlim_cur = 4096, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  vkpool_recorder* recorder = vkpool_record_open(folder.path("t.json").c_str(), nullptr);
  for (uint64_t id = 0; id < 1000; ++id) vkpool_record_alloc(recorder, id, 64, nullptr);
  const int closed = vkpool_record_close(recorder);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK_EQ(closed, -1);
  const Trace trace = load_trace(folder.path("t.json"));
  CHECK(trace.cut_short);
  CHECK_GT(trace.requests.size(), 100);
#endif
}

TEST_CASE("any bytes in a tag give a trace that loads") {
  const TempDir folder;
  check_property(200, [&] {
    std::string tag;
    for (uint64_t count = draw(0, 1) == 0 ? draw(0, 5) : 400; count > 0; --count)
      tag += static_cast<char>(draw(0, 1) == 0 ? draw(1, 255) : draw(0x80, 0xBF));
    vkpool_recorder* recorder = vkpool_record_open(folder.path("t.json").c_str(), tag.c_str());
    vkpool_record_alloc(recorder, 1, 64, tag.c_str());
    vkpool_record_close(recorder);
    RC_ASSERT(load_trace(folder.path("t.json")).requests.size() == 1U);
  });
}

}  // namespace
}  // namespace vkpool::test
