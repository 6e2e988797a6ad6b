#include "trace/trace_events.h"

#include <absl/container/flat_hash_set.h>

#include "core/vulkan_flags.h"
#include "trace/torch_history.h"

namespace vkpool {
namespace {

RawEvent request_event(const Trace& trace, const RequestSpec& spec) {
  RawEvent event{.alignment = uint64_t{1} << spec.alignment_log2,
                 .usage = spec.image == kNone && spec.usage == kStorageBufferUsage ? 0 : spec.usage,
                 .prefer = spec.prefer,
                 .separate = spec.separate,
                 .fill = spec.fill,
                 .stream = {spec.stream}};
  if (spec.memory != (memory_flag::kDeviceLocal & ~uint32_t{spec.prefer}))
    event.memory = spec.memory;
  if (spec.image != kNone) {
    event.image = &trace.images[spec.image];
    if (spec.recorded_size) event.size = spec.size;
    return event;
  }
  event.size = spec.bytes;
  if (spec.shape != kNone) event.shape = trace.shapes[spec.shape];
  if (spec.shape != kNone || spec.dtype != DType::u8) event.dtype = spec.dtype;
  return event;
}

class Restater {
 public:
  Restater(const Trace& trace, EventSink& sink) : trace_(trace), sink_(sink) {}

  void run() {
    auto use = trace_.uses.begin();
    const auto state_uses_before = [&](uint32_t index) {
      for (; use != trace_.uses.end() && use->index < index; ++use)
        sink_.take({.op = RawOp::use, .id = id_of(use->request), .together = use->together});
    };
    for (const Event& event : trace_.events) {
      state_uses_before(event.index);
      if (event.op == Op::alloc) state_request(event.subject);
      if (event.op == Op::give_back) state_return(event.subject);
      if (event.op == Op::clear) sink_.take({.op = RawOp::clear});
      if (event.op == Op::mark)
        sink_.take({.op = RawOp::mark, .name = trace_.labels[trace_.phases[event.subject].name]});
    }
    state_uses_before(kNone);
  }

 private:
  RawId id_of(uint32_t request) const {
    if (const auto other = other_ids_.find(request); other != other_ids_.end())
      return {.text = other->second};
    const uint64_t id = trace_.requests[request].id;
    return id < kTextId ? RawId{id}
                        : RawId{.text = trace_.text_ids[static_cast<uint32_t>(id - kTextId)]};
  }

  void state_request(uint32_t request) {
    std::string id = trace_.id_text(trace_.requests[request].id);
    while (!live_ids_.insert(id).second) other_ids_[request] = id += fmt::format("#{}", request);
    const RequestSpec& spec = trace_.spec_of(request);
    RawEvent event = request_event(trace_, spec);
    event.id = id_of(request);
    std::string stream;
    if (trace_.torch && trace_.torch->private_streams.contains(spec.stream))
      event.stream = {.text = stream = fmt::format("0{}{}", kPrivateStreamWord, spec.stream)};
    sink_.take(event);
  }

  void state_return(uint32_t request) {
    const RawId id = id_of(request);
    sink_.take({RawOp::give_back, id});
    live_ids_.erase(id.text.empty() ? std::to_string(id.number) : std::string(id.text));
    other_ids_.erase(request);
  }

  const Trace& trace_;
  EventSink& sink_;
  absl::flat_hash_set<std::string> live_ids_;
  std::map<uint32_t, std::string> other_ids_;
};

}  // namespace

void restate_events(const Trace& trace, EventSink& sink) { Restater(trace, sink).run(); }

}  // namespace vkpool
