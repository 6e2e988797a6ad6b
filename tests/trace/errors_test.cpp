#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {

TEST_CASE("a bad event is refused with file and line and cause") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"({"op":"allocc","id":2,"size":1})", "did you mean 'alloc'"},
      {R"({"id":2,"size":1})", "no 'op'"},
      {R"({"op":"alloc","size":1})", "no 'id'"},
      {R"({"op":"alloc","id":2})", "needs a 'size', a 'shape' or an 'image'"},
      {R"({"op":"alloc","id":1,"size":1})", "id '1', which has been live since line 1"},
      {R"({"op":"return","id":"0x7f00"})", "id '0x7f00', which is not live"},
      {R"({"op":"release","id":1})", "an alloc ends with 'return'"},
      {R"({"op":"alloc","id":2,"shape":""})", "a list of whole numbers"},
      {R"({"op":"alloc","id":2,"shape":"[2,,3]"})", "a list of whole numbers"},
      {R"({"op":"alloc","id":2,"shape":"0x1000"})", "a list of whole numbers"},
      {R"({"op":"alloc","id":2,"image":{"extent":[4],"format":"R8_UNORM"},"usage":"transient_attachment"})",
       "needs a color"},
      {R"({"op":"alloc","id":2,"size":-1})", "'size' must be a whole number"},
      {R"({"op":"alloc","id":2,"size":1.5})", "'size' must be a whole number"},
      {R"({"op":"alloc","id":2,"size":1e18})", "plain digits"},
      {R"({"op":"alloc","id":2,"size":"4KB"})", "no unit"},
      {R"({"op":"alloc","id":2,"size":99999999999999999999})", "64 bits"},
      {R"({"op":"alloc","id":2,"size":NaN})", "NaN"},
      {R"({"op":"alloc","id":2,"size":1,"size":2})", "given twice"},
      {R"({"op":"alloc","id":2,"shape":[4294967296,4294967296]})", "larger than the limit"},
      {R"({"op":"alloc","id":2,"shape":[-1,3]})", "'shape' must be a whole number"},
      {R"({"op":"alloc","id":2,"shape":[1],"dtype":"q4"})", "unknown dtype 'q4'"},
      {R"({"op":"alloc","id":2,"size":1,"alignment":48})", "not a power of two"},
      {R"({"op":"alloc","id":2,"size":1,"usage":["storge"]})", "did you mean 'storage'"},
      {R"({"op":"alloc","id":2,"size":1,"fill":"twos"})", "unknown fill"},
      {R"({"op":"alloc","id":2,"size":1,"separate":"maybe"})", "true or false"},
      {R"({"op":"alloc","id":[2],"size":1})", "an integer or a string"},
      {R"({"op":"alloc","id":2,"image":{"extent":[4,4,1],"format":"R8G8B8A8_UNROM"}})",
       "R8G8B8A8_UNORM"},
      {R"({"op":"alloc","id":2,"image":{"extent":[4,4,1],"format":"R8_UNORM","mips":4}})",
       "from 1 to 3"},
      {R"({"op":"alloc","id":2,"image":{"type":"2d","extent":[4,4,2],"format":"R8_UNORM"}})",
       "layers"},
      {R"({"op":"alloc","id":2,"size":1,})", "invalid JSON"},
      {R"({"op":"alloc","id":2,"size":1)", "never ends"},
      {"{\"op\":\"mark\",\"name\":\"\xE9\"}", "not UTF-8"},
      {"// note", "no comments"},
  };
  for (const auto& [event, cause] : cases) {
    const std::string text =
        std::string("{\"op\":\"alloc\",\"id\":1,\"size\":8}\n\n") + event + "\n";
    const std::string error = error_of([&] { load_text(text); });
    CHECK_HAS(error, "t.json:3: ");
    CHECK_HAS(error, cause);
  }
}

TEST_CASE("two events on one line do not hide a missing comma between two others") {
  std::string text;
  for (int line = 1; line <= 20; ++line) text += "{\"op\":\"mark\"}\n";
  text += R"({"op":"mark"},{"op":"mark"}
{"op":"alloc","id":1,"size":4,"x":[{}
{}]}
)";
  CHECK_HAS(error_of([&] { load_text(text); }), "t.json:22: invalid JSON");
}

TEST_CASE("a field of a plan on the first event does not make a trace a plan") {
  CHECK_EQ(load_text(R"({"op":"alloc","id":0,"size":4,"arenas":1})").requests.size(), 1);
}

TEST_CASE("a file that is no whole trace is refused") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "empty"},
      {"\xFF\xFE{", "UTF-16"},
      {"hello", "not a trace"},
      {R"({"samples":[]})", "not a vkpool trace"},
      {R"({"format":"vkpool-trace","version":1})", "neither 'events'"},
      {R"({"format":"vkpool-report","results":[]})", "'vkpool-trace'"},
      {R"({"version":2,"events":[{"op":"new"}]})", "upgrade vkpool"},
      {R"({"events":[],"version":2})", "upgrade vkpool"},
      {R"({"evnts":[{"op":"clear"}]})", "did you mean 'events'"},
      {R"({"events":[{"op":"clear"})", "cut"},
      {R"([{"op":"clear"} {"op":"clear"}])", "expected ',' or ']'"},
      {R"({"recording":true,"events":[{"op":"clear"}{"op":"end"}]})", "expected ',' or ']'"},
      {R"({"recording":true,"events":[{"op":"end"},{"op":"cl)", "ends inside a string"},
      {R"({"agents":[],"events":[]})", "no error"},
      {R"([][])", "expected the end of the file"},
      {R"([{"op":"end"},{"op":"clear"}])", "follows 'end'"},
      {"op,id,size,tag\nalloc,1,4,096,\nreturn,1,,\n", ":2: the row has 5 cells"},
      {"op,id,size,x\nmark,,,\nalloc,1,4,096,\n", ":3: the row has 5 cells"},
      {"op;id;size\nalloc;1;1.000\n", "thousands separator"},
      {"op,id,size\nalloc,1,\"4,096\"\n", "thousands separator"},
      {"op,id,shape,x\nalloc,1,[2,3]\n", "double quotes"},
      {"op,id,size,tag\nalloc,1,4,\"a\nalloc,2,4,b\n",
       ":2: a double quote in this row is never closed"},
      {"op,id,size,Size\n", "two columns"},
      {"op,id,size,tag\nalloc,1,4,\xE9\n", "not UTF-8"},
  };
  for (const auto& each : cases) CHECK_HAS(error_of([&] { load_text(each.first); }), each.second);
  CHECK_HAS(error_of([] { load_trace("/no/such.json"); }), "/no/such.json: cannot open");
}

TEST_CASE("each limit refuses what is past it and takes what is at it") {
  const auto outcome = [](const std::string& text, const TraceLimits& limits) {
    return error_of([&] { load_text(text, {.limits = limits}); });
  };
  const std::string two = events("a=1x2x3 b=1");
  CHECK_EQ(outcome(two, {.nesting = 2, .rank = 3, .events = 2, .total_bytes = two.size()}),
           "no error");
  CHECK_HAS(outcome(two, {.rank = 2}), "limit of 2 dimensions");
  CHECK_HAS(outcome(two, {.events = 1}), "limit of 1 events");
  CHECK_HAS(outcome(two, {.total_bytes = two.size() - 1}), "after decompression");
  CHECK_HAS(outcome("[" + two, {.event_bytes = 20}), "longer than the limit");
  CHECK_HAS(outcome("op,id,size\nalloc,1,1000000000\n", {.event_bytes = 12}),
            "longer than the limit");
  CHECK_HAS(outcome("[{\"x\":" + std::string(100'000, '['), {}), "nests deeper");

  std::string huge;
  for (int count = 0; count < 16; ++count) huge += events("a=1024P -a");
  CHECK_HAS(outcome(huge, {}), "more than 2^64");
}

TEST_CASE("a damaged trace is read or refused and never crashes") {
  for (const char* file : {"traces/images-and-buffers.json", "traces/staging.csv"}) {
    const std::string clean = read_file(source_path(file));
    check_property(300, [&] {
      std::string text = clean;
      const std::string_view bytes = "{}[]\",:\\\n\r0-e. x\xFF";
      for (uint64_t edits = draw(1, 4); edits > 0; --edits) {
        text.replace(draw(0, text.size() - 1), draw(0, 3), draw(0, 1),
                     bytes[draw(0, bytes.size() - 1)]);
      }
      const std::string error = error_of([&] { load_text(text); });
      RC_ASSERT(error == "no error" || error.find("t.json:") != std::string::npos);
    });
  }
}

}  // namespace vkpool::test
