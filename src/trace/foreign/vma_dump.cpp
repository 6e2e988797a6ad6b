#include "core/text.h"
#include "core/vulkan_flags.h"
#include "trace/foreign/common.h"
#include "trace/intent.h"
#include "trace/json_splitter.h"
#include "trace/readers.h"
#include "trace/resource_tracker.h"

namespace vkpool {
namespace {

/// Reads the layouts of VMA 2 and 3, and that of D3D12MA, which has heap types for memory types.
class DumpReader {
 public:
  explicit DumpReader(TraceBuilder& builder) : builder_(builder) {}

  void read(const JsonNode& dump) {
    if (!dump["Total"]) fail("it has no 'Total'; write it with vmaBuildStatsString");
    direct3d_ = dump["General"]["API"].text().starts_with("Direct3D");
    if (direct3d_) {
      builder_.begin_foreign(source_word::kD3d12maDump);
      builder_.set_meta(kStatedMemoryKey, "true");
    }
    for (const JsonNode& heap : (dump["MemoryInfo"] ? dump["MemoryInfo"] : dump).children()) {
      if (heap.key().starts_with("Heap "))
        read_types(heap["MemoryPools"] ? heap["MemoryPools"] : heap);
    }
    for (const JsonNode& pool : dump["DefaultPools"].children())
      read_pool(pool, std::string(pool.key()));
    for (const JsonNode& type : dump["CustomPools"].children()) {
      for (const JsonNode& pool : type.children()) read_pool(pool, std::string(type.key()));
    }
    for (const JsonNode& pool : dump["Pools"].children())
      read_pool(pool, "Type " + pool["MemoryTypeIndex"].json());
    for (const JsonNode& type : dump["DedicatedAllocations"].children())
      read_dedicated(type, std::string(type.key()));

    const JsonNode total = dump["Total"];
    const uint64_t stated =
        (total["AllocationBytes"] ? total["AllocationBytes"] : total["UsedBytes"]).whole();
    if (bytes_ != stated) {
      fail(
          "it lists allocations of {}, but its total is {}; write it with detailedMap = VK_TRUE, "
          "while no other thread allocates",
          format_exact_size(bytes_), format_exact_size(stated));
    }
    builder_.warn(0, "a dump is one moment with no lifetimes, so reuse means little here");
  }

 private:
  void read_types(const JsonNode& types) {
    for (const JsonNode& type : types.children()) {
      if (!type.key().starts_with("Type ")) continue;
      uint32_t& flags = flags_[std::string(type.key())];
      for (const JsonNode& flag : type["Flags"].children()) {
        for (const FlagName& known : flags_in(FlagSet::memory))
          flags |= to_lower(flag.text()) == known.name ? known.bit : 0;
      }
    }
  }

  void read_pool(const JsonNode& pool, const std::string& type) {
    for (const JsonNode& block : pool["Blocks"].children()) {
      reserve(block["TotalBytes"].whole());
      for (const JsonNode& allocation : block["Suballocations"].children()) {
        if (allocation["Type"].text() != "FREE") request(allocation, type, false);
      }
    }
    read_dedicated(pool["DedicatedAllocations"], type);
  }

  void read_dedicated(const JsonNode& allocations, const std::string& type) {
    for (const JsonNode& allocation : allocations.children()) {
      reserve(allocation["Size"].whole());
      request(allocation, type, true);
    }
  }

  /// A pool's name is its heap type, perhaps followed by the kind of resource that it takes.
  static void set_heap_type(std::string_view pool, RawEvent& event) {
    using namespace memory_flag;
    if (!pool.starts_with("UPLOAD") && !pool.starts_with("READBACK") &&
        !pool.starts_with("GPU_UPLOAD"))
      return;
    event.memory = kHostVisible | kHostCoherent;
    if (pool.starts_with("READBACK")) event.prefer = kHostCached;
    if (pool.starts_with("GPU_UPLOAD")) event.prefer = kDeviceLocal;
  }

  void reserve(uint64_t size) {
    builder_.add({.op = RawOp::reserve, .id = {++next_id_}, .size = size}, 0);
  }

  void request(const JsonNode& allocation, const std::string& type, bool dedicated) {
    const std::string kind = to_lower(allocation["Type"].text());
    RawEvent event{.id = {++next_id_},
                   .size = allocation["Size"].whole(),
                   .separate = dedicated,
                   .tag = allocation["Name"].text()};
    if (event.tag.empty()) event.tag = allocation["UserData"].text();
    if (event.tag.empty()) event.tag = kind;
    // An image has no description here, so it is replayed as a buffer of its size.
    if (kind == "buffer" && allocation["Usage"] && !direct3d_)
      event.usage = allocation["Usage"].whole();
    if (direct3d_) set_heap_type(type, event);
    if (const auto flags = flags_.find(type); flags != flags_.end())
      set_memory_wishes(flags->second, kind == "image_optimal", event);
    builder_.add(event, 0);
    bytes_ += *event.size;
  }

  TraceBuilder& builder_;
  std::map<std::string, uint32_t> flags_;
  bool direct3d_ = false;
  uint64_t next_id_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

void read_vma_dump(Input& input, TraceBuilder& builder) {
  TraceLimits limits = builder.limits();
  limits.event_bytes = limits.document_bytes;
  limits.event_bytes_name = "document";
  JsonSplitter splitter(input, limits);
  simdjson::dom::parser parser;
  const std::string_view text = splitter.take_value();
  DumpReader(builder).read(JsonNode::parse(parser, text));
  if (splitter.peek() != JsonSplitter::kEnd) splitter.refuse("the end of the file");
}

}  // namespace vkpool
