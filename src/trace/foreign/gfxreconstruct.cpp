#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <set>

#include "core/image_format.h"
#include "core/text.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "trace/foreign/common.h"
#include "trace/json_splitter.h"
#include "trace/phase_marker.h"
#include "trace/readers.h"
#include "trace/resource_tracker.h"

namespace vkpool {
namespace {

/// One physical device's events, kept until the busiest device is known.
class CapturedDevice final : public EventSink {
 public:
  void take(const RawEvent& event) override {
    Kept& kept = events_.emplace_back(Kept{event, line});
    if (event.image != nullptr) kept.event.image = &images_.emplace_back(*event.image);
    for (std::string_view* text : {&kept.event.tag, &kept.event.name, &kept.event.held}) {
      if (!text->empty()) *text = texts_.emplace_back(*text);
    }
    uses_memory = uses_memory || event.op != RawOp::mark;
    marks_ += event.op == RawOp::mark ? 1 : 0;
    requests += event.op == RawOp::alloc ? 1 : 0;
  }

  /// Counts the events that are sure to be in the trace.
  uint64_t kept_events() const { return events_.size() - marks_; }

  void give_to(TraceBuilder& builder) const {
    const MarkSource best = marker.choice().best();
    for (Kept kept : events_) {
      if (std::exchange(kept.event.mark_source, std::nullopt).value_or(best) != best) continue;
      if (kept.event.is_refusal()) {
        builder.refuse(kept.event);
      } else {
        at_line(kept.line, [&] { builder.add(kept.event, kept.line); });
      }
    }
  }

  PhaseMarker marker{*this};
  uint64_t line = 0;
  uint64_t requests = 0;
  bool uses_memory = false;
  bool lacks_memory_flags = false;
  int64_t open_devices = 0;
  uint64_t next_id = 0;
  std::vector<uint32_t> type_flags;

 private:
  struct Kept {
    RawEvent event;
    uint64_t line;
  };

  std::deque<Kept> events_;
  std::deque<ImageDesc> images_;
  std::deque<std::string> texts_;
  uint64_t marks_ = 0;
};

uint64_t handle_of(const JsonNode& node) {
  return node.text() == "VK_NULL_HANDLE" ? 0 : node.whole();
}

/// Accepts a number, or the names that --expand-flags writes. Names that are newer than vkpool go
/// into `unknown`.
uint64_t flags_of(const JsonNode& node, FlagSet set, std::set<std::string>& unknown) {
  if (!node) return 0;
  if (!node.text().starts_with("VK_"))
    return set == FlagSet::buffer_usage ? node.whole() : node.whole32();
  uint64_t flags = 0;
  for (const std::string_view name : split(node.text(), "| ")) {
    const std::optional<uint32_t> bit = find_flag(set, name);
    if (!bit) unknown.emplace(name);
    flags |= bit.value_or(0);
  }
  return flags;
}

std::string format_of(const JsonNode& node) {
  std::string_view name = node.text();
  return remove_prefix(name, "VK_FORMAT_") || !node ? std::string(name)
                                                    : format_name(node.whole32());
}

/// Returns the structure in a pNext chain whose sType contains `type`.
JsonNode chained(const JsonNode& start, std::string_view type) {
  JsonNode next = start["pNext"];
  while (next && next["sType"].text().find(type) == std::string_view::npos) next = next["pNext"];
  return next;
}

ImageDesc read_image(const JsonNode& info, std::set<std::string>& unknown_flags) {
  const std::string_view type = info["imageType"].text();
  const JsonNode extent = info["extent"];
  std::string_view samples = info["samples"].text();
  const bool named = remove_prefix(samples, "VK_SAMPLE_COUNT_") && remove_suffix(samples, "_BIT");
  std::vector<std::string> view_formats;
  for (const JsonNode& format : chained(info, "IMAGE_FORMAT_LIST")["pViewFormats"].children())
    view_formats.push_back(format_of(format));
  return {type.ends_with("1D") ? 1U : 2U + static_cast<uint32_t>(type.ends_with("3D")),
          {extent["width"].whole32(), extent["height"].whole32(), extent["depth"].whole32()},
          format_of(info["format"]),
          info["mipLevels"].whole32(),
          info["arrayLayers"].whole32(),
          named ? FieldValue("samples", samples).whole32() : info["samples"].whole32(),
          info["tiling"].text().ends_with("LINEAR"),
          static_cast<uint32_t>(flags_of(info["flags"], FlagSet::image_flags, unknown_flags)),
          std::move(view_formats)};
}

class CaptureReader {
 public:
  CaptureReader(TraceBuilder& builder, uint64_t nesting) : builder_(builder) {
    if (parser_.allocate(kKB, nesting + 1) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  /// Other calls are not even parsed: their lines can be invalid JSON.
  void read_record(std::string_view text, uint64_t line) {
    const size_t quoted = text.find("\"vk", text.find("\"name\""));
    if (quoted == std::string_view::npos) {
      has_direct3d_ = has_direct3d_ || text.find("\"ID3D12") != std::string_view::npos;
      return;
    }
    std::string_view name = text.substr(quoted + 3, text.find('"', quoted + 1) - quoted - 3);
    remove_suffix(name, "KHR");
    remove_suffix(name, "2");
    const auto call = std::ranges::find(kCalls, name, &Call::name);
    if (call == kCalls.end()) return;
    line_ = line;
    at_line(line, [&] {
      const JsonNode record = JsonNode::parse(parser_, text);
      const JsonNode function = record["vkFunc"] ? record["vkFunc"] : record["function"];
      const std::string_view result = function["return"].text();
      thread_ = function["thread"] ? function["thread"].whole() : 0;
      if (function && !result.starts_with("VK_ERROR") && result != "VK_TIMEOUT" &&
          result != "VK_NOT_READY") {
        (this->*call->read)(function["args"], call->kind);
      } else if (name == "AllocateMemory" &&
                 (result.ends_with("_MEMORY") || result == "VK_ERROR_TOO_MANY_OBJECTS")) {
        refuse(function["args"]);
      }
      for (const auto& [handle, physical] : physical_)
        builder_.limits().require_events_within(physical.kept_events());
    });
  }

  void finish() {
    for (auto& [handle, device] : devices_) device.tracker.finish();
    std::map<std::string, uint64_t> requests;
    for (const auto& [handle, physical] : physical_) {
      if (physical.uses_memory) requests[std::to_string(handle)] = physical.requests;
    }
    const std::string chosen = choose_trace_device(requests, builder_);
    if (chosen.empty() && has_direct3d_)
      fail("it is a capture of Direct3D 12, which is not read; only Vulkan calls are");
    if (chosen.empty()) return;
    const CapturedDevice& physical = physical_[parse_count(chosen)];
    if (physical.open_devices > 0) {
      builder_.warn(0,
                    "the capture ends before vkDestroyDevice: it was trimmed or cut, or its "
                    "program did not end cleanly. The figures cover only what it holds");
      builder_.add_caveat({caveat_kind::kCutShort,
                           "The capture ends before vkDestroyDevice, so the real peak may be "
                           "higher, and what is live at its end may have been returned later."});
    }
    if (physical.lacks_memory_flags) {
      builder_.add_caveat(
          {caveat_kind::kMemoryGuessed,
           "The capture does not say what its memory types are, so staging buffers and mapped "
           "memory are replayed as host-visible, and the rest as device-local."});
    }
    if (!unknown_flags_.empty()) {
      builder_.warn(0, fmt::format("leaving out {} that vkpool does not know, such as {}; convert "
                                   "the capture without --expand-flags to keep them",
                                   format_counted(unknown_flags_.size(), "flag"),
                                   quote(*unknown_flags_.begin())));
    }
    if (has_direct3d_)
      builder_.add_caveat({caveat_kind::kUncounted, "Its Direct3D 12 calls are not read."});
    physical.give_to(builder_);
  }

 private:
  struct Call {
    std::string_view name;
    void (CaptureReader::*read)(const JsonNode&, ResourceKind);
    ResourceKind kind = ResourceKind::buffer;
  };
  static const std::vector<Call> kCalls;

  struct Logical {
    CapturedDevice& physical;
    ResourceTracker tracker;
  };

  static const char* key_of(ResourceKind kind) {
    return kind == ResourceKind::image ? "image" : "buffer";
  }

  Logical& open(uint64_t device, uint64_t physical_device) {
    auto found = devices_.find(device);
    if (found == devices_.end()) {
      CapturedDevice& physical = physical_[physical_device];
      found = devices_.emplace(device, Logical{physical, {physical, physical.next_id}}).first;
    }
    found->second.physical.line = line_;
    return found->second;
  }
  Logical& device_of(const JsonNode& args) {
    return open(args["device"] ? handle_of(args["device"]) : 0, 0);
  }

  void memory_types(const JsonNode& args, ResourceKind /*kind*/) {
    const JsonNode outer = args["pMemoryProperties"];
    std::vector<uint32_t> flags;
    for (const JsonNode& type :
         (outer["memoryProperties"] ? outer["memoryProperties"] : outer)["memoryTypes"].children())
      flags.push_back(
          static_cast<uint32_t>(flags_of(type["propertyFlags"], FlagSet::memory, unknown_flags_)));
    physical_[handle_of(args["physicalDevice"])].type_flags = flags;
  }

  /// What the device still holds shows as never returned, unless another device goes on.
  void destroy_device(const JsonNode& args, ResourceKind /*kind*/) {
    Logical& device = device_of(args);
    if (last_destroyed_ != nullptr) last_destroyed_->tracker.free_all();
    last_destroyed_ = &device;
    --device.physical.open_devices;
  }

  void create_device(const JsonNode& args, ResourceKind /*kind*/) {
    if (last_destroyed_ != nullptr) std::exchange(last_destroyed_, nullptr)->tracker.free_all();
    open(handle_of(args["pDevice"]), handle_of(args["physicalDevice"])).physical.open_devices += 1;
  }
  void get_queue(const JsonNode& args, ResourceKind /*kind*/) {
    owners_[handle_of(args["pQueue"])] = &device_of(args);
  }

  void get_command_buffers(const JsonNode& args, ResourceKind /*kind*/) {
    for (const JsonNode& commands : args["pCommandBuffers"].children())
      owners_[handle_of(commands)] = &device_of(args);
  }

  /// A trimmed capture may not say whose a queue is, and then it is taken to be the first device's.
  Logical& owner_of(const JsonNode& args) {
    if (args["device"]) return device_of(args);
    const JsonNode child = args["queue"] ? args["queue"] : args["commandBuffer"];
    const auto known = owners_.find(child ? handle_of(child) : 0);
    if (known != owners_.end()) return *known->second;
    return devices_.empty() ? device_of(args) : devices_.begin()->second;
  }
  void submit(const JsonNode& args, ResourceKind /*kind*/) {
    owner_of(args).physical.marker.submit();
  }
  void wait(const JsonNode& args, ResourceKind /*kind*/) { owner_of(args).physical.marker.wait(); }
  void present(const JsonNode& args, ResourceKind /*kind*/) {
    owner_of(args).physical.marker.present();
  }

  static MarkSource label_kind(const JsonNode& args) {
    return args["commandBuffer"] ? MarkSource::command_label : MarkSource::queue_label;
  }
  void insert_label(const JsonNode& args, ResourceKind /*kind*/) {
    Logical& device = owner_of(args);
    if (device.tracker.is_outermost(thread_, label_kind(args)))
      device.physical.marker.label(label_kind(args), args["pLabelInfo"]["pLabelName"].text());
  }
  void open_label(const JsonNode& args, ResourceKind kind) {
    insert_label(args, kind);
    owner_of(args).tracker.open_label(thread_, label_kind(args),
                                      args["pLabelInfo"]["pLabelName"].text());
  }
  void close_label(const JsonNode& args, ResourceKind /*kind*/) {
    owner_of(args).tracker.close_label(thread_, label_kind(args));
  }

  void create_swapchain(const JsonNode& args, ResourceKind /*kind*/) {
    const JsonNode info = args["pCreateInfo"];
    const uint64_t handle = handle_of(args["pSwapchain"]);
    swapchain_images_[handle] = {.extent = {info["imageExtent"]["width"].whole32(),
                                            info["imageExtent"]["height"].whole32(), 1},
                                 .format = format_of(info["imageFormat"]),
                                 .layers = info["imageArrayLayers"].whole32()};
    device_of(args).tracker.create_swapchain(handle, swapchain_images_[handle],
                                             info["minImageCount"].whole());
  }
  void count_swapchain_images(const JsonNode& args, ResourceKind /*kind*/) {
    const auto known = swapchain_images_.find(handle_of(args["swapchain"]));
    if (known != swapchain_images_.end())
      device_of(args).tracker.create_swapchain(known->first, known->second,
                                               args["pSwapchainImageCount"].whole());
  }
  void destroy_swapchain(const JsonNode& args, ResourceKind /*kind*/) {
    device_of(args).tracker.destroy_swapchain(handle_of(args["swapchain"]));
  }

  void map(const JsonNode& args, ResourceKind /*kind*/) {
    device_of(args).tracker.map(
        handle_of((args["pMemoryMapInfo"] ? args["pMemoryMapInfo"] : args)["memory"]));
  }

  static ResourceTracker::Memory memory_of(const JsonNode& args, const CapturedDevice& physical) {
    const JsonNode info = args["pAllocateInfo"];
    const JsonNode dedicated = chained(info, "MEMORY_DEDICATED_ALLOCATE");
    ResourceTracker::Memory memory{.size = info["allocationSize"].whole(),
                                   .imported = static_cast<bool>(chained(info, "_TYPE_IMPORT_")),
                                   .dedicated = dedicated && (handle_of(dedicated["image"]) != 0 ||
                                                              handle_of(dedicated["buffer"]) != 0)};
    if (const uint64_t type = info["memoryTypeIndex"].whole(); type < physical.type_flags.size())
      memory.flags = physical.type_flags[type];
    return memory;
  }

  void allocate(const JsonNode& args, ResourceKind /*kind*/) {
    Logical& device = device_of(args);
    const ResourceTracker::Memory memory = memory_of(args, device.physical);
    device.physical.lacks_memory_flags |= !memory.flags && !memory.imported;
    device.tracker.allocate(handle_of(args["pMemory"]), memory);
  }

  void refuse(const JsonNode& args) {
    if (!args["pAllocateInfo"]) return;
    Logical& device = device_of(args);
    const ResourceTracker::Memory memory = memory_of(args, device.physical);
    if (!memory.imported) device.tracker.refuse(memory, {}, thread_);
  }

  void free(const JsonNode& args, ResourceKind /*kind*/) {
    device_of(args).tracker.free(handle_of(args["memory"]));
  }

  void create(const JsonNode& args, ResourceKind kind) {
    const JsonNode info = args["pCreateInfo"];
    const bool image = kind == ResourceKind::image;
    const JsonNode wide_usage = chained(info, "BUFFER_USAGE_FLAGS_2");
    ResourceDesc desc{
        image ? 0 : info["size"].whole(),
        flags_of((wide_usage ? wide_usage : info)["usage"],
                 image ? FlagSet::image_usage : FlagSet::buffer_usage, unknown_flags_)};
    if (image) desc.image = read_image(info, unknown_flags_);
    const uint64_t handle = handle_of(args[image ? "pImage" : "pBuffer"]);
    device_of(args).tracker.create(
        handle, desc,
        image ? 0
              : static_cast<uint32_t>(
                    flags_of(info["flags"], FlagSet::buffer_flags, unknown_flags_)));
    if (needs_ahead_.empty()) return;
    if (const auto known = needs_ahead_.find(info.json()); known != needs_ahead_.end())
      needs_[{kind, handle, ""}] = known->second;
  }

  static std::pair<uint64_t, uint64_t> needs_in(const JsonNode& args) {
    const JsonNode outer = args["pMemoryRequirements"];
    const JsonNode needs = outer["memoryRequirements"] ? outer["memoryRequirements"] : outer;
    return {needs["size"].whole(), needs["alignment"].whole()};
  }

  void query(const JsonNode& args, ResourceKind kind) {
    const JsonNode info = args["pInfo"] ? args["pInfo"] : args;
    needs_[{kind, handle_of(info[key_of(kind)]),
            chained(info, "IMAGE_PLANE")["planeAspect"].json()}] = needs_in(args);
  }

  void query_ahead(const JsonNode& args, ResourceKind /*kind*/) {
    needs_ahead_[args["pInfo"]["pCreateInfo"].json()] = needs_in(args);
  }

  void bind(const JsonNode& args, ResourceKind kind) {
    for (const JsonNode& info :
         args["pBindInfos"] ? args["pBindInfos"].children() : std::vector{args}) {
      const uint64_t handle = handle_of(info[key_of(kind)]);
      const std::string plane = chained(info, "IMAGE_PLANE")["planeAspect"].json();
      const auto [size, alignment] = needs_[{kind, handle, plane}];
      needs_.erase({kind, handle, plane});
      device_of(args).tracker.bind(kind, handle,
                                   {handle_of(info["memory"]),
                                    info["memoryOffset"].whole(),
                                    size,
                                    alignment,
                                    !plane.empty(),
                                    {},
                                    thread_});
    }
  }

  void destroy(const JsonNode& args, ResourceKind kind) {
    device_of(args).tracker.destroy(kind, handle_of(args[key_of(kind)]));
  }

  void name(const JsonNode& args, ResourceKind /*kind*/) {
    const JsonNode info = args["pNameInfo"];
    const std::string_view type = info["objectType"].text();
    if (type != "VK_OBJECT_TYPE_BUFFER" && type != "VK_OBJECT_TYPE_IMAGE") return;
    device_of(args).tracker.name(
        type.ends_with("IMAGE") ? ResourceKind::image : ResourceKind::buffer,
        handle_of(info["objectHandle"]), info["pObjectName"].text());
  }

  TraceBuilder& builder_;
  simdjson::dom::parser parser_;
  uint64_t line_ = 0;
  bool has_direct3d_ = false;
  std::map<uint64_t, CapturedDevice> physical_;
  std::map<uint64_t, Logical> devices_;
  Logical* last_destroyed_ = nullptr;
  /// The device of each queue and command buffer.
  absl::flat_hash_map<uint64_t, Logical*> owners_;
  /// Size and alignment, by resource and plane.
  absl::flat_hash_map<std::tuple<ResourceKind, uint64_t, std::string>,
                      std::pair<uint64_t, uint64_t>>
      needs_;
  /// The same by the text of a create info, for what was asked before the resource existed.
  absl::flat_hash_map<std::string, std::pair<uint64_t, uint64_t>> needs_ahead_;
  absl::flat_hash_map<uint64_t, ImageDesc> swapchain_images_;
  std::set<std::string> unknown_flags_;
  uint64_t thread_ = 0;
};

// The names leave out "vk" and the endings "2" and "KHR".
const std::vector<CaptureReader::Call> CaptureReader::kCalls{
    {"GetPhysicalDeviceMemoryProperties", &CaptureReader::memory_types},
    {"CreateDevice", &CaptureReader::create_device},
    {"DestroyDevice", &CaptureReader::destroy_device},
    {"GetDeviceQueue", &CaptureReader::get_queue},
    {"QueueSubmit", &CaptureReader::submit},
    {"QueuePresent", &CaptureReader::present},
    {"AllocateMemory", &CaptureReader::allocate},
    {"FreeMemory", &CaptureReader::free},
    {"CreateBuffer", &CaptureReader::create},
    {"CreateImage", &CaptureReader::create, ResourceKind::image},
    {"GetBufferMemoryRequirements", &CaptureReader::query},
    {"GetImageMemoryRequirements", &CaptureReader::query, ResourceKind::image},
    {"BindBufferMemory", &CaptureReader::bind},
    {"BindImageMemory", &CaptureReader::bind, ResourceKind::image},
    {"DestroyBuffer", &CaptureReader::destroy},
    {"DestroyImage", &CaptureReader::destroy, ResourceKind::image},
    {"SetDebugUtilsObjectNameEXT", &CaptureReader::name},
    {"GetDeviceBufferMemoryRequirements", &CaptureReader::query_ahead},
    {"GetDeviceImageMemoryRequirements", &CaptureReader::query_ahead, ResourceKind::image},
    {"MapMemory", &CaptureReader::map},
    {"QueueWaitIdle", &CaptureReader::wait},
    {"DeviceWaitIdle", &CaptureReader::wait},
    {"WaitForFences", &CaptureReader::wait},
    {"GetFenceStatus", &CaptureReader::wait},
    {"WaitSemaphores", &CaptureReader::wait},
    {"AllocateCommandBuffers", &CaptureReader::get_command_buffers},
    {"QueueBeginDebugUtilsLabelEXT", &CaptureReader::open_label},
    {"QueueEndDebugUtilsLabelEXT", &CaptureReader::close_label},
    {"QueueInsertDebugUtilsLabelEXT", &CaptureReader::insert_label},
    {"CmdBeginDebugUtilsLabelEXT", &CaptureReader::open_label},
    {"CmdEndDebugUtilsLabelEXT", &CaptureReader::close_label},
    {"CreateSwapchain", &CaptureReader::create_swapchain},
    {"GetSwapchainImages", &CaptureReader::count_swapchain_images},
    {"DestroySwapchain", &CaptureReader::destroy_swapchain},
};

}  // namespace

void read_gfxreconstruct(Input& input, TraceBuilder& builder) {
  // Shaders and uploads make long lines, and pNext chains deep ones.
  TraceLimits limits = builder.limits();
  limits.event_bytes *= 16;
  limits.nesting *= 16;
  CaptureReader reader(builder, limits.nesting);
  if (trim(input.peek(kKB)).starts_with('[')) {
    JsonSplitter splitter(input, limits);
    splitter.accept('[');
    while (!splitter.accept(']')) {
      const uint64_t line = splitter.line();
      reader.read_record(splitter.take_value(), line);
      if (!splitter.accept(',') && splitter.peek() != ']') splitter.refuse("',' or ']'");
    }
    if (splitter.peek() != JsonSplitter::kEnd) splitter.refuse("the end of the file");
  } else {
    while (const auto line = input.take_line(limits.event_bytes)) {
      const std::string_view text = trim(*line);
      if (text.empty()) continue;
      if (!text.starts_with('{') || !text.ends_with('}'))
        throw LineError(input.lines_taken(),
                        "the line is not a whole record; the file was cut or damaged");
      reader.read_record(text, input.lines_taken());
    }
  }
  reader.finish();
}

}  // namespace vkpool
