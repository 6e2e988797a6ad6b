#include "trace/torch_history.h"

#include <absl/strings/numbers.h>

#include "core/json_file.h"
#include "trace/blind_spots.h"
#include "trace/meta.h"

namespace vkpool {
namespace {

std::string allocator_conf_of(const Trace& trace) {
  const auto conf = trace.meta.find(kAllocatorConfKey);
  if (conf == trace.meta.end()) return {};
  const Json text = Json::parse(conf->second, nullptr, /*allow_exceptions=*/false);
  if (!text.is_string()) return {};
  return text.get<std::string>();
}

}  // namespace

std::optional<TorchHistory> torch_history_of(const Trace& trace,
                                             const std::vector<SegmentPlace>& places,
                                             std::set<uint32_t> private_streams) {
  TorchHistory history{.private_streams = std::move(private_streams)};
  history.conf = allocator_conf_of(trace);
  if (trace.meta.contains(kWhatIfKey)) return history;
  bool is_older = false;
  for (const Event& event : trace.events) {
    const auto next_request = static_cast<uint32_t>(history.addresses.size());
    if (event.op == Op::mark)
      is_older = event.subject == 0 && trace.labels[trace.phases[0].name] == kOlderPhase;
    if (event.op == Op::clear && next_request == 0) history.starts_with_clear = true;
    if (event.op != Op::alloc && event.op != Op::reserve) continue;
    const bool is_request = event.op == Op::alloc;
    const std::string id =
        trace.id_text(is_request ? trace.requests[event.subject].id : places[event.subject].id);
    uint64_t address = 0;
    if (!id.starts_with("0x") || !absl::SimpleHexAtoi(id, &address)) return std::nullopt;
    if (is_request) {
      history.addresses.push_back(address);
    } else {
      history.segments.push_back(
          {address, trace.reservations[event.subject], places[event.subject].stream, next_request});
    }
    (is_request ? history.older_requests : history.older_segments) += is_older ? 1 : 0;
  }
  return history;
}

}  // namespace vkpool
