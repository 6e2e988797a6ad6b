// The tags and phases of a Vulkan recording.

#include <fmt/format.h>

#include "core/text.h"
#include "support/helpers.h"
#include "support/profiled.h"
#include "trace/event_text.h"
#include "trace/phase_marker.h"

namespace vkpool::test {
namespace {

/// Each stack is its frames, innermost first, between commas. Every request has a size of its own.
std::string tags_for(const std::vector<std::string>& stacks) {
  std::string text = R"({"recording":true,"events":[{"op":"reserve","id":1,"size":4096},)";
  for (size_t id = 1; id <= stacks.size(); ++id)
    text += fmt::format(R"({{"op":"alloc","id":{0},"size":{0},"stack":"{1}"}},)", id,
                        replace_all(stacks[id - 1], ",", "\\n"));
  const Trace trace = load_text(text + R"({"op":"end"}]})");
  std::vector<std::string> tags;
  for (const TraceRequest& request : trace.requests) tags.push_back(trace.labels[request.tag]);
  return join(tags);
}

TEST_CASE("a tag is the first frame past what the stacks share") {
  CHECK_EQ(tags_for({"bind,create,meshes,main", "bind,create,uniforms,main"}), "meshes, uniforms");
  CHECK_EQ(tags_for({"meshes,main", "uniforms,main"}), "meshes, uniforms");
  // An allocator's two ways in, for buffers and for images, do not tell requests apart.
  CHECK_EQ(tags_for({"bind_buffer,make_buffer,meshes,main", "bind_buffer,make_buffer,uniforms,main",
                     "bind_image,make_image,textures,main"}),
           "meshes, uniforms, textures");
  // Nor does its detour through a block.
  CHECK_EQ(tags_for({"bind,block,place,make,textures,main", "bind,place,make,targets,main"}),
           "textures, targets");
  CHECK_EQ(tags_for({"bind,make,mesh,main", "bind,make,ui,main", "bind,make,stage,mesh,main",
                     "bind,make,stage,text,main"}),
           "mesh, ui, mesh → stage, text");
  CHECK_EQ(tags_for({"bind (a.h:1),main (a.c:7)", "bind (a.h:1),main (a.c:9)"}),
           "main (a.c:7), main (a.c:9)");
  CHECK_EQ(tags_for({"bind (a.h:1),make (a.h:2),load (a.c:3),main (a.c:7),start (libc.so+0x1)"}),
           "load");
  CHECK_EQ(tags_for({"load (a.c:3),main (a.c:7),start (libc.so+0x1)"}), "load");
}

class LineSink final : public EventSink {
 public:
  void take(const RawEvent& event) override {
    append_open_event(event, text);
    text += "}\n";
  }
  std::string text;
};

/// In `calls`, s submits, w waits, p presents, q and c label a queue and a command buffer, and a
/// allocates. Returns the names of the phases.
std::string phases_for(std::string_view calls) {
  LineSink sink;
  PhaseMarker marker(sink);
  uint64_t id = 0;
  for (const char call : calls) {
    if (call == 'a') sink.take({.id = {++id}, .size = 1});
    if (call == 's') marker.submit();
    if (call == 'w') marker.wait();
    if (call == 'p') marker.present();
    if (call == 'q') marker.label(MarkSource::queue_label, "queue");
    if (call == 'c') marker.label(MarkSource::command_label, "pass");
  }
  const Trace trace = load_text(sink.text);
  std::string names;
  for (const Phase& phase : trace.phases)
    names += fmt::format("[{}:{}]", trace.labels[phase.name], phase.first_request);
  return names;
}

TEST_CASE("phases come from presents, labels, waits or submits, whichever is best") {
  CHECK_EQ(phases_for("sa qsw ap asp"), "[:0][frame 2:2][frame 3:3]");
  CHECK_EQ(phases_for("qcasw qcasw"), "[queue:0][queue:1]");
  CHECK_EQ(phases_for("accsw ccsccsw"), "[:0][pass:1][pass:1]");
  CHECK_EQ(phases_for("assww assw"), "[:0][step 2:1][step 3:2]");
  // A wait at the exit, or waits and labels only while loading, divide nothing.
  CHECK_EQ(phases_for("as as w"), "[:0][submit 1:1][submit 2:2]");
  // Two labels around many steps would hide them.
  CHECK_HAS(phases_for("q" + repeat(1, 20, "asw") + "q"), "[step 21:20]");
  CHECK_HAS(phases_for("qsw qsw as as as as as"), "[submit 7:5]");
}

TEST_CASE("a step that waits for its work and then for its result is one phase") {
  CHECK_EQ(phases_for("asssswsw asssswsw asssswsw asssswsw"),
           "[:0][step 2:1][step 3:1][step 4:2][step 5:3][step 6:4]");
}

TEST_CASE("flags, view formats and 64-bit usage are read by name and by number") {
  const Trace trace = load_text(
      R"({"op":"alloc","id":1,"size":8,"usage":["storage",4294967296],"buffer_flags":["protected"]}
{"op":"alloc","id":2,"image":{"extent":[4,4],"format":43,"flags":["VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT",256],"view_formats":[37,"r8g8b8a8_srgb",2000000000]}})");
  CHECK_EQ(trace.specs[0].usage, 0x100000020);
  CHECK_EQ(trace.images[0].format, "R8G8B8A8_SRGB");
  CHECK_EQ(trace.images[0].flags, 0x108);
  CHECK_EQ(join(trace.images[0].view_formats), "R8G8B8A8_UNORM, R8G8B8A8_SRGB, FORMAT_2000000000");
  CHECK_HAS(
      error_of([] {
        load_text(
            R"({"op":"alloc","id":1,"image":{"extent":[4,4],"format":37,"flags":"cube_compatible"}})");
      }),
      "a cube must be");
}

}  // namespace
}  // namespace vkpool::test
