#include <fmt/format.h>

#include "core/vulkan_flags.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

Trace trace_of_request(const std::string& fields) {
  return load_text(fmt::format(R"({{"op":"alloc","id":1,{}}})", fields));
}

RequestSpec spec_of_request(const std::string& fields) {
  return trace_of_request(fields).specs.at(0);
}

}  // namespace

TEST_CASE("a request's bytes follow from size or shape or image") {
  const std::vector<std::pair<const char*, uint64_t>> cases{
      {R"("shape":[])", 4},
      {R"("shape":[2,3],"dtype":"i64")", 48},
      {R"("shape":[2,3],"size":100)", 100},
      {R"("image":{"type":"2d","extent":[4,4,1],"format":"R16G16B16A16_SFLOAT"})", 128},
      {R"("image":{"extent":[5,3],"format":"vk_format_r8g8b8a8_unorm","mips":3,"layers":2})",
       (15 + 2 + 1) * 8},
      {R"("image":{"extent":[2,2,1],"format":"D32_SFLOAT","samples":4})", 64},
      {R"("image":{"type":"3d","extent":[4,2,4],"format":"R8_UINT","mips":2})", 32 + 4},
      {R"("image":{"extent":[5,5,1],"format":"BC1_RGB_UNORM_BLOCK"})", 4 * 8},
      {R"("image":{"extent":[4,4,1],"format":"G8_B8R8_2PLANE_420_UNORM"})", 16 + 8},
      {R"("size":77,"image":{"extent":[4,4,1],"format":"VENDOR_SECRET"})", 77},
  };
  for (const auto& [fields, bytes] : cases) CHECK_EQ(spec_of_request(fields).bytes, bytes);
}

TEST_CASE("flags default to a device-local storage buffer") {
  const RequestSpec plain = spec_of_request(R"("size":1)");
  CHECK_EQ(plain.usage, kStorageBufferUsage);
  CHECK_EQ(plain.memory, memory_flag::kDeviceLocal);
  const RequestSpec given = spec_of_request(
      R"("size":1,"usage":["VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT","transfer_dst"],"memory":"host_visible")");
  CHECK_EQ(given.usage, 0x12);
  CHECK_EQ(given.memory, memory_flag::kHostVisible);
  CHECK_EQ(spec_of_request(R"("size":1,"prefer":["device_local"])").memory, 0);
}

TEST_CASE("CSV holds an image in one cell or in columns") {
  for (const char* text :
       {"op,id,image\nalloc,1,\"{\"\"extent\"\":[4,4,1],\"\"format\"\":\"\"R8_UINT\"\","
        "\"\"layers\"\":3}\"",
        "op,id,image\nalloc,1,\"{'extent': [4, 4, 1], 'format': 'R8_UINT', 'layers': 3}\"",
        "op,id,image.extent,image.format,image.layers\nalloc,1,4x4,R8_UINT,3.0"}) {
    CHECK_EQ(load_text(text).specs.at(0).bytes, 48);
  }
}

TEST_CASE("ids become dense slots and may be used again") {
  const Trace trace = load_text(events("a=1 b=1 -a a=1 -b -a c=0 d=0x5 -c e=1"));
  CHECK_EQ(trace.slot_count, 2);
  CHECK_EQ(trace.specs.size(), 1);
  CHECK_EQ(trace.requests.size(), 4);
  CHECK_EQ(trace.empty_requests, 2);
  CHECK_EQ(trace.events.back().index, 9);

  const Trace wide = load_text(R"([{"op":"alloc","id":18446744073709551615,"size":1},
    {"op":"alloc","id":-1,"size":1},{"op":"reserve","id":-1,"size":9},{"op":"return","id":"-1"}])");
  CHECK_EQ(wide.id_text(wide.requests[0].id), "18446744073709551615");
  CHECK_EQ(wide.reservations, std::vector<uint64_t>{9});
}

TEST_CASE("lenient reading skips and counts") {
  const Trace trace = load_text(events("-z a=100 a=30 b=5"), {.lenient = true});
  CHECK_EQ(trace.skipped_returns, 1);
  CHECK_EQ(trace.implied_returns, 1);
  CHECK_EQ(trace.peak_live_bytes(), 100);
  CHECK_EQ(trace.events.back().index, 3);
}

TEST_CASE("an unknown field is warned of once and only if it is close") {
  const Trace trace = load_text(R"([{"op":"alloc","id":1,"size":1,"aligment":256,"thread":3},
                                    {"op":"alloc","id":2,"size":1,"aligment":256}])");
  REQUIRE_EQ(trace.warnings.size(), 1);
  CHECK_HAS(trace.warnings[0],
            "t.json:1: ignoring the unknown field 'aligment': did you mean 'alignment'?");
}

TEST_CASE("a misplaced or foreign name for a field is warned of") {
  const Trace trace = trace_of_request(
      R"("image":{"extent":[4,4],"format":"R8_UINT","mipLevels":2},"layers":6,"data_type":"f16")");
  REQUIRE_EQ(trace.warnings.size(), 3);
  CHECK_HAS(trace.warnings[0], "'image.layers'?");
  CHECK_HAS(trace.warnings[1], "'dtype'?");
  CHECK_HAS(trace.warnings[2], "'image.mips'?");
}

TEST_CASE("in CSV a leading hash is a comment only where it cannot be data") {
  CHECK_EQ(
      load_text("# columns: id,op\ntag,op,id,size\n#layer,alloc,1,100\n# note\n").peak_live_bytes(),
      100);
  CHECK_EQ(load_text("op,id,shape\n#alloc,1,100\nalloc,1,\"(5,)\"\n").peak_live_bytes(), 20);
}

TEST_CASE("half precision halves f32 tensors and RGBA32F images only") {
  Trace trace = load_text(
      R"([{"op":"alloc","id":1,"shape":[10]},{"op":"alloc","id":2,"shape":[10],"dtype":"i32"},
    {"op":"alloc","id":3,"size":40},{"op":"alloc","id":4,"image":{"extent":[2,2],"format":"R32G32B32A32_SFLOAT"}},
    {"op":"alloc","id":5,"image":{"extent":[2,2],"format":"R32_SFLOAT"}}])");
  halve_precision(trace);
  std::vector<uint64_t> bytes;
  for (const RequestSpec& spec : trace.specs) bytes.push_back(spec.bytes);
  CHECK_EQ(bytes, std::vector<uint64_t>{20, 40, 40, 32, 16});
  CHECK_EQ(trace.describe(trace.specs[3]), "2×2 R16G16B16A16_SFLOAT");
}

}  // namespace vkpool::test
