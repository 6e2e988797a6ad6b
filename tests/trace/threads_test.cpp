#include <fmt/format.h>

#include <random>

#include "core/text.h"
#include "support/program.h"
#include "trace/trace_writer.h"

namespace vkpool::test {
namespace {

struct Layout {
  std::string opening;
  /// What stands between the fields of an event, and between two events.
  std::string inside;
  std::string between;
  std::string closing;
};

const std::vector<Layout> kLayouts{
    {"", ",", "\n", "\n"},
    {"", ", ", "\r\n\r\n", ""},
    {"{\"events\":[\n", ",", ",\n", "\n],\"x\":[{\"a\":1},{\"a\":2}]}"},
    {"[", ", ", ", ", "]"},
    {"[\n", ",\n    ", ",\n  ", "\n]\n"},
    {"", ",\n", "\n", ""},
    {"[", ",", ",\r", "]"},
};

/// Long enough for helpers to start.
constexpr uint32_t kRequests = 12'000;

struct Written {
  std::string text;
  std::vector<uint32_t> lines;
};

/// Request N has N + 1 bytes. `odd` replaces the event of request `odd_one`.
Written write(const Layout& layout, uint32_t odd_one = kNone, const std::string& odd = "") {
  Written written{layout.opening};
  uint32_t line = 1;
  size_t counted = 0;
  for (uint32_t id = 0; id < kRequests; ++id) {
    if (id > 0) written.text += layout.between;
    for (; counted < written.text.size(); ++counted) {
      const char byte = written.text[counted];
      line += byte == '\n' || (byte == '\r' && written.text[counted + 1] != '\n') ? 1 : 0;
    }
    written.lines.push_back(line);
    const std::array<std::string, 4> rests{
        fmt::format(R"("size":{})", id + 1),
        fmt::format(R"("shape":[{}]|"dtype":"u8"|"tag":"}},{{\u00e9")", id + 1),
        fmt::format(R"("x":[{{}},{{}}]|"size":"{}")", id + 1),
        fmt::format(R"("size":{}.0)", id + 1)};
    const std::string& rest = rests.at(id % 997 < 4 ? id % 997 : 0);
    written.text += id == odd_one
                        ? odd
                        : replace_all(fmt::format(R"({{"op":"alloc"|"id":{}|{}}})", id, rest), "|",
                                      layout.inside);
  }
  written.text += layout.closing;
  return written;
}

}  // namespace

TEST_CASE("a trace has the same events and lines in any layout, on any number of threads") {
  for (const Layout& layout : kLayouts) {
    const Written written = write(layout);
    for (const size_t threads : {1, 2, 5}) {
      INFO(layout.opening, layout.between, threads);
      const Trace trace = load_text(written.text, {.threads = threads});
      REQUIRE_EQ(trace.requests.size(), kRequests);
      uint32_t right = 0;
      while (right < kRequests && trace.spec_of(right).bytes == right + 1 &&
             trace.requests[right].line == written.lines[right])
        ++right;
      CHECK_EQ(right, kRequests);
      CHECK_EQ(trace.labels[trace.requests[9971].tag], "},{é");
    }
  }
}

TEST_CASE("a copy of a trace gives no event the fields of the one before") {
  const std::string list = R"({"op":"mark"},
{"op":"alloc","id":1,"shape":[2,3],"dtype":"f16","tag":"t"},
{"op":"alloc","id":2,"size":64},
{"op":"use","id":1},
{"op":"return","id":1},
{"op":"alloc","id":3,"shape":[5]},
{"op":"return","id":2},
{"op":"clear"})";
  TraceWriter writer(/*anonymize=*/false);
  const Trace trace = load_trace_text("[" + list + "]", {.copy = &writer});
  CHECK_HAS(std::move(writer).finish(trace, "-"), list);
}

TEST_CASE("a fault far into a trace is named with its line, on any number of threads") {
  const std::vector<std::pair<std::string, std::string>> faults{
      {R"({"op":"return","id":99999})", "which is not live"},
      {R"({"op":"alloc","id":99999,"size":01})", "invalid JSON"},
      {R"({"op":"alloc","id":99999,"size":1,})", "invalid JSON"},
      {R"({"op":"alloc","id":99999,"size":1,"size":1})", "given twice"},
      {R"({"op":"alloc","id":99999,"shape":[1,]})", "invalid JSON"},
      {R"({"op":"alloc","id":99999,"size":1,"dtype":"f33"})", "unknown dtype"},
      {R"({"op":"alloc","id":99999,"size":1,"x":tru})", "invalid JSON"},
      {"{\"op\":\"alloc\",\"id\":99999,\"size\":1,\"tag\":\"}\n\"}", "no closing quote"},
      {"7", "expected an event"},
  };
  std::mt19937 random;
  for (const Layout& layout : kLayouts) {
    for (const auto& [event, cause] : faults) {
      const auto place = static_cast<uint32_t>(kRequests - 1 - random() % 1000);
      const Written written = write(layout, place, event);
      const std::string message = error_of([&] { load_trace_text(written.text, {.threads = 1}); });
      CHECK_HAS(message, fmt::format("text:{}: ", written.lines[place]));
      CHECK_HAS(message, cause);
      CHECK_EQ(error_of([&] { load_trace_text(written.text, {.threads = 4}); }), message);
    }
  }
}

TEST_CASE("an event's fault is named before a limit that a later one breaks") {
  const std::string text = R"([{"op":"mark"},{"op":"return"},{"x":)" + std::string(100, '[');
  for (const size_t threads : {0, 1})
    CHECK_HAS(error_of([&] { load_trace_text(text, {.threads = threads}); }), "it has no 'id'");
}

TEST_CASE("a fault in the text is named before a cut in the compressed data that lies after it") {
  const TempDir folder;
  const std::string plain = folder.write(
      "t.jsonl", write(kLayouts[0], kRequests - 4000, R"({"op":"return","id":-1})").text);
  const std::string cut = folder.path("t.gz");
  REQUIRE_EQ(shell(fmt::format("gzip <{} | head -c -20 >{}", plain, cut)).exit_code, 0);
  for (const size_t threads : {1, 4})
    CHECK_HAS(error_of([&] { load_trace(cut, {.threads = threads}); }), "t.gz:8001: ");
}

}  // namespace vkpool::test
