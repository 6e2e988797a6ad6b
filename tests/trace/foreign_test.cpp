#include <fmt/format.h>

#include "core/text.h"
#include "engine/recorded.h"
#include "policy/registry.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

Figures direct_figures(const Trace& trace) {
  SimDevice device(ideal_device_info());
  return replay(trace, parse_policy("direct"), device).figures;
}

/// "|mark take4096 a=100#tag -a clear give4096".
std::string outline(const Trace& trace) {
  std::string text;
  for (const Event& event : trace.events) {
    if (event.op == Op::alloc || event.op == Op::give_back) {
      const TraceRequest& request = trace.requests[event.subject];
      text += (event.op == Op::alloc ? "" : "-") + trace.id_text(request.id);
      if (event.op == Op::alloc)
        text += fmt::format("={}{}{}", trace.specs[request.spec].bytes, request.tag == 0 ? "" : "#",
                            trace.labels[request.tag]);
    } else if (event.op == Op::reserve || event.op == Op::release) {
      text += fmt::format("{}{}", event.op == Op::reserve ? "take" : "give",
                          trace.reservations[event.subject]);
    } else {
      text +=
          event.op == Op::clear ? "clear" : '|' + trace.labels[trace.phases[event.subject].name];
    }
    text += ' ';
  }
  return text;
}

std::string pickled(const std::string& python, int protocol = 4) {
  const TempDir folder;
  folder.write(
      "make.py",
      fmt::format("import pickle, sys\n{}\nsys.stdout.buffer.write(pickle.dumps(data, {}))", python,
                  protocol));
  const Ran ran = shell(folder, "python3 make.py");
  REQUIRE_MESSAGE(ran.exit_code == 0, ran.err);
  return ran.out;
}

std::string load_error(std::string_view text, const LoadOptions& options = {}) {
  return error_of([&] { load_trace_text(text, options); });
}

constexpr const char* kSnapshot = R"python(
frames = [dict(filename="??", name="at::_ops::mm::call(at::Tensor)", line=0),
          dict(filename="/home/ann/lib/torch/nn/linear.py", name="forward", line=9),
          dict(filename="/home/ann/net.py", name="step", line=3)]
def e(action, addr, size, time=0):
    return dict(action=action, addr=addr, size=size, stream=0, time_us=time, frames=frames)
far = 2**63
data = dict(
  allocator_settings=dict(a=-1, b=0.5, c=(None, True, 2**80)),
  external_annotations=[dict(name="step", stage="START", device=1, time_us=5),
                        dict(name="step", stage="END", device=1, time_us=6)],
  segments=[dict(device=1, address=0x1000, total_size=4096, blocks=[
    dict(size=512, requested_size=500, state="active_allocated"),
    dict(size=3584, requested_size=7, state="inactive")])],
  device_traces=[[e("alloc", 1, 1)], [
    e("free_requested", 0x1200, 300), e("free_completed", 0x1200, 300),
    e("segment_map", far, 8192, 5), e("alloc", far, 100, 5), e("alloc", 0x1200, 9),
    e("free_completed", far, 100), dict(action="oom", size=1),
    e("segment_unmap", far, 2048), e("segment_unmap", far + 2048, 6144)]])
)python";

TEST_CASE("imports equal the expected figures of the bundled captures") {
  const auto expected =
      nlohmann::json::parse(read_file(source_path("tests/data/foreign-expected.json")));
  const auto load = [](const std::string& name) {
    return load_trace(source_path("tests/data/foreign/" + name + ".zst"));
  };
  // `direct` reserves what the recording device required, which is how these figures count images.
  const auto check_requests = [](const Figures& figures, const nlohmann::json& wanted) {
    CHECK_EQ(figures.requests, wanted["allocs"]);
    CHECK_EQ(figures.requests - figures.final_live_requests, wanted["returns"]);
    CHECK_EQ(figures.peak_reserved_bytes, wanted["peak_live_bytes"]);
    CHECK_EQ(figures.final_reserved_bytes, wanted["final_live_bytes"]);
    CHECK_EQ(figures.allocated_bytes, wanted["total_allocated_bytes"]);
  };
  for (const std::string name : {"gfxr-vkcube.jsonl", "gfxr-zink-glmark2.jsonl"}) {
    Trace trace = load(name);
    check_requests(direct_figures(trace), expected[name]["resources"]);
    const Figures recorded = replay_recorded(trace, ideal_device_info(), {}).figures;
    const auto& memory = expected[name]["memory_without_imports"];
    CHECK_EQ(trace.reservations.size(), memory["allocs"]);
    CHECK_EQ(recorded.peak_reserved_bytes, memory["peak_live_bytes"]);
    CHECK_EQ(recorded.final_reserved_bytes, memory["final_live_bytes"]);
    CHECK_EQ(recorded.allocated_bytes, memory["total_allocated_bytes"]);
    CHECK_EQ(trace.uncounted["aliased"], expected[name]["buffers_never_queried"]);
    CHECK_EQ(trace.phases.size() - 1, expected[name]["calls"]["vkQueuePresentKHR"]);
  }
  const Trace profile = load("profiler-transformer-train.json");
  check_requests(direct_figures(profile), expected["profiler-transformer-train.json"]);
  CHECK_EQ(profile.skipped_returns, 1);
  CHECK_EQ(profile.labels[profile.phases.back().name], "ProfilerStep#5");
}

TEST_CASE("imports equal the expected figures of the public snapshots and dumps") {
  const std::string shared = source_path("../shared/");
  SKIP_UNLESS(std::filesystem::exists(shared + "expected/snapshots.json"), "no ../shared");
  const auto expected = nlohmann::json::parse(read_file(shared + "expected/snapshots.json"));
  for (const auto& [name, wanted] : expected.items()) {
    if (name.starts_with('_')) continue;
    const Figures figures =
        replay_recorded(load_trace(fmt::format("{}public/snapshots/{}", shared, name)),
                        ideal_device_info(), {})
            .figures;
    if (wanted.contains("devices")) {
      CHECK_EQ(figures.peak_live_bytes, wanted["devices"][0]["peak_requested_with_older_blocks"]);
      CHECK_EQ(figures.peak_reserved_bytes, wanted["devices"][0]["peak_reserved"]);
      CHECK_EQ(figures.final_live_bytes, wanted["devices"][0]["final_requested"]);
    } else {
      CHECK_EQ(figures.peak_live_bytes, wanted["allocation_bytes"]);
      CHECK_EQ(figures.requests,
               wanted["suballocations"].get<int>() + wanted["dedicated"].get<int>());
    }
  }
}

TEST_CASE("a snapshot of any protocol puts what is older first, and reads the busiest device") {
  for (const int protocol : {2, 3, 4, 5}) {
    const Trace trace = load_trace_text(pickled(kSnapshot, protocol));
    CHECK_EQ(outline(trace),
             "|before the history take4096 0x1000=500#before the history 0x1200=300#before the "
             "history |history -0x1200 |step take8192 "
             "0x8000000000000000=100#aten::mm in step (net.py) 0x1200=9#aten::mm in step (net.py) "
             "-0x8000000000000000 clear give8192 take6144 give6144 ");
    CHECK_EQ(trace.labels[trace.requests.back().stack], "forward (linear.py:9)\nstep (net.py:3)");
    CHECK_HAS(trace.warnings.at(0),
              "reading device cuda:1 of cuda:0 (1 request), cuda:1 (2 requests)");
    CHECK_HAS(trace.warnings.at(1), "1 request left out: the recorded run was out of memory");
  }
  CHECK_EQ(load_trace_text(pickled(kSnapshot), {.device = "0"}).requests.size(), 1);
  CHECK_HAS(load_error(pickled(kSnapshot), {.device = "7"}), "nothing for device '7'");
}

TEST_CASE("a pickle cannot run code, recurse or blow up, and a cut one names the byte") {
  CHECK_HAS(load_error(pickled("data = dict(segments=[print])")),
            "STACK_GLOBAL names or calls code");
  CHECK_HAS(load_error(pickled("data = dict(segments=[print])", 2)),
            "PyTorch memory snapshot: at byte 23: the opcode GLOBAL");
  CHECK_HAS(load_error(pickled("data = dict(segments=[])", 0)), "protocol=4");
  CHECK_HAS(load_error(pickled("data = []; data.append(data)")),
            "segment 0: expected a dictionary");
  CHECK_HAS(load_error("\x80\x04N" + std::string(200'000, '\x85') + '.'), "neither 'segments' nor");
  CHECK_HAS(load_error("\x80\x04" + std::string(2'000'000, '(')), "stack is deeper than the limit");
  CHECK_HAS(load_error("\x80\x04Nr\xff\xff\xff\x7f."), "memo index");
  CHECK_HAS(
      load_error(pickled(
          "data = dict(device_traces=[[dict(action='alloc', addr=1, size=1)] * 5000] * 5000)")),
      "far more often than a snapshot does");
  CHECK_HAS(load_error(pickled(kSnapshot), {.limits = {.pickle_values = 50}}),
            "more than the limit of 50 values");
  const std::string whole = pickled(kSnapshot);
  for (size_t length = 1; length < whole.size(); ++length)
    CHECK_HAS(load_error(whole.substr(0, length)), "it was cut");
}

TEST_CASE("a profiler trace prefers the GPU, and tags by the operator that asked") {
  const std::string profile = R"({"traceEvents":[
    {"ph":"X","cat":"cpu_op","name":"aten::empty","pid":1,"tid":1,"ts":11,"dur":2},
    {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":1,"tid":1,"ts":10,"dur":5},
    {"ph":"X","cat":"cpu_op","name":"other thread","pid":1,"tid":"2","ts":11,"dur":50},
    {"ph":"X","cat":"kernel","name":"not \json"},
    {"ph":"X","cat":"user_annotation","name":"ProfilerStep#1","pid":1,"tid":1,"ts":9,"dur":90},
    {"name":"[memory]","pid":1,"tid":1,"ts":20,"args":{"Addr":16,"Bytes":-64,"Device Type":1,"Device Id":0}},
    {"name":"[memory]","pid":1,"tid":1,"ts":12,"args":{"Addr":16,"Bytes":64,"Device Type":1,"Device Id":0}},
    {"name":"[memory]","pid":1,"tid":1,"ts":21,"args":{"Addr":16,"Bytes":1,"Device Type":0,"Device Id":-1}},
    {"name":"[memory]","pid":1,"tid":1,"ts":22,"args":{"Addr":17,"Bytes":2,"Device Type":0,"Device Id":-1}}]})";
  CHECK_EQ(outline(load_trace_text(profile)), "|ProfilerStep#1 0x10=64#aten::mm -0x10 ");
  CHECK_EQ(outline(load_trace_text(profile, {.device = "cpu"})), "|ProfilerStep#1 0x10=1 0x11=2 ");
  CHECK_HAS(load_error(profile.substr(0, 200)), "text:4: PyTorch profiler trace:");
  CHECK_HAS(load_error(R"({"traceEvents":[]})"), "profile_memory=True");
}

TEST_CASE("a GFXReconstruct 1.0 capture is read as lines or as one document") {
  const std::vector<std::string> records{
      R"({"header":{}})",
      R"({"function":{"name":"vkAllocateMemory","return":"VK_ERROR_OUT_OF_DEVICE_MEMORY","args":{}}})",
      R"({"function":{"name":"vkAllocateMemory","args":{"pMemory":5,"pAllocateInfo":{"allocationSize":4096,"memoryTypeIndex":0}}}})",
      R"({"function":{"name":"vkAllocateMemory","args":{"pMemory":6,"pAllocateInfo":{"allocationSize":9,"memoryTypeIndex":0,"pNext":{"sType":"VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT"}}}}})",
      R"({"function":{"name":"vkCreateBuffer","args":{"pBuffer":7,"pCreateInfo":{"size":100,"usage":"0x00000080"}}}})",
      R"({"function":{"name":"vkBindBufferMemory2KHR","args":{"pBindInfos":[{"buffer":7,"memory":5,"memoryOffset":0}]}}})",
      R"({"function":{"name":"vkSetDebugUtilsObjectNameEXT","args":{"pNameInfo":{"objectType":"VK_OBJECT_TYPE_BUFFER","objectHandle":7,"pObjectName":"mesh"}}}})",
      R"({"function":{"name":"vkGetPhysicalDeviceFeatures","args":{"bad":Unhandled value}}})",
      R"({"function":{"name":"vkQueueSubmit2","args":{"queue":4}}})",
      R"({"function":{"name":"vkDestroyBuffer","args":{"buffer":"VK_NULL_HANDLE"}}})"};
  CHECK_EQ(outline(load_trace_text(join(records, "\r\n"))), "take4096 2=100#mesh |submit 1 ");
  CHECK_EQ(outline(load_trace_text("[\n" + join(records, ",\n") + "]")),
           "take4096 2=100#mesh |submit 1 ");
  CHECK_HAS(load_error(join(records, "\n").substr(0, 150)),
            "text:3: GFXReconstruct capture: the line is not a whole record");
  CHECK_HAS(load_error("[" + join(records, ",\n") + "] x"), "expected the end of the file");
  CHECK_HAS(load_error("GFXR\1\2"), "gfxrecon-convert --output");

  const std::string opened =
      R"({"function":{"name":"vkCreateDevice","args":{"pDevice":0,"physicalDevice":0}}})"
      "\n" +
      join(records, "\n");
  CHECK_HAS(join(load_trace_text(opened).warnings), "ends before vkDestroyDevice");
  const std::string closed = opened +
                             "\n"
                             R"({"function":{"name":"vkDestroyDevice","args":{}}})";
  CHECK_EQ(join(load_trace_text(closed).warnings), "");
}

TEST_CASE("an RMM log is read by column name, without its failures") {
  const Trace trace = load_trace_text(
      "Time,Action,Pointer,Size,Stream\n1,allocate,0x7F00,64,0x5a\n2,allocate "
      "failure,(nil),9,0\n3,deallocate,0x7f00,64,(nil)\n4,free,0x1,1,0x0\n");
  CHECK_EQ(outline(trace), "0x7f00=64 -0x7f00 ");
  CHECK_EQ(trace.specs[0].stream, 1);
  CHECK_HAS(load_error("Action,Pointer,Size,Stream\nallocate,0x1,6"),
            "text:2: RMM log: the row has 3 cells");
  CHECK_HAS(load_error("op,id,size\n", {.format = "rmm"}),
            "RMM log: no row of the first 50 has the columns action and pointer");
}

TEST_CASE("a VMA dump gives its blocks and allocations, and must add up") {
  const std::string dump =
      R"({"Total":{"AllocationBytes":300},"DefaultPools":{"Type 0":{"Blocks":{"0":{"TotalBytes":1024,"Suballocations":[
    {"Type":"BUFFER","Size":100,"Name":"mesh"},{"Type":"FREE","Size":924}]}},"DedicatedAllocations":[{"Type":"IMAGE_OPTIMAL","Size":200}]}}})";
  CHECK_EQ(outline(load_trace_text(dump)), "take1024 2=100#mesh take200 4=200#image_optimal ");
  CHECK_HAS(load_error(R"({"Total":{"AllocationBytes":300}})"), "detailedMap");
  CHECK_HAS(load_error(dump.substr(0, dump.size() - 3)), "text:1: VMA dump:");
}

TEST_CASE("minimalloc's upper is exclusive, its end inclusive, and a gap holds nothing") {
  CHECK_EQ(
      outline(load_trace_text("id,lower,upper,size\r\nb,1,2,20\r\n\r\na,0,1,10\r\nz,1,1,5\r\n")),
      "a=10 -a b=20 -b ");
  CHECK_EQ(outline(load_trace_text("size;buffer;start;end\n10;a;0;1\n20;b;1;2\n")),
           "a=10 b=20 -a -b ");
  CHECK_EQ(outline(load_trace_text("id,lower,upper,size,gaps\na,0,9,10,2-4 5-6@0:1\nb,2,4,20,\n")),
           "a=10 -a b=20 -b a=10 -a ");
  CHECK_HAS(load_error("id,lower,upper,size\na,0,1,1\na,0,1,1\n"),
            "text:3: minimalloc CSV: the id 'a' is also on line 2");
}

}  // namespace
}  // namespace vkpool::test
