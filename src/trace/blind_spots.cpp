#include "trace/blind_spots.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {
namespace {

using namespace caveat_kind;

void add_history(const Trace& trace, std::vector<Caveat>& caveats) {
  if (trace.comes_from(source_word::kD3d12maDump))
    caveats.push_back({kNoHistory, "The dump is one moment, with no lifetimes."});
  if (trace.comes_from(source_word::kVmaDump))
    caveats.push_back({kNoHistory,
                       "The dump is one moment, with no lifetimes. For a Vulkan program, `vkpool "
                       "record` gives them."});
  if (trace.phases.empty() || trace.labels[trace.phases.front().name] != kOlderPhase) return;
  if (trace.phases.size() == 1 || trace.phases[1].first_request == trace.requests.size()) {
    caveats.push_back({kNoHistory,
                       "The snapshot is one moment, with no lifetimes. To get them, call "
                       "torch.cuda.memory._record_memory_history() before the work."});
    return;
  }
  uint64_t reserved = 0;
  uint64_t live = 0;
  for (const Event& event : trace.events) {
    if (event.index >= trace.phases[1].first_event) break;
    if (event.op == Op::reserve) reserved += trace.reservations[event.subject];
    if (event.op == Op::alloc) live += trace.spec_of(event.subject).bytes;
  }
  caveats.push_back(
      {kOlderMemory,
       fmt::format("When the history began, your allocator already held {}, with {} live. Other "
                   "allocators start empty, so no saving below that is claimed. Record from the "
                   "start to see all.",
                   format_size(reserved), format_size(live)),
       reserved});
}

void add_uncounted(const Trace& trace, std::vector<Caveat>& caveats) {
  struct Reason {
    std::string_view name;
    const char* kind;
    std::string_view text;
    uint64_t unexplained_bytes = 0;
  };
  constexpr auto kReasons = std::to_array<Reason>({
      {"sparse", kUncounted,
       "with sparse binding. Only your own allocator's figure includes that memory, so no saving "
       "is claimed",
       kUnknownBytes},
      {"imported", kUncounted, "in imported memory, which is in no figure"},
      {"swapchain", kUncounted, "in a swapchain's memory, which is in no figure"},
      {"unknown_memory", kOlderMemory, "in memory from before the capture, which is in no figure"},
      {"aliased", kUncounted, "whose memory another one also uses. Those bytes count once"},
  });
  for (const auto& [name, count] : trace.uncounted) {
    // A resource that was never bound holds no memory, so nothing is missing.
    if (name == kRefusedReason || name == "unbound") continue;
    if (name == "swapchain" && trace.swapchain_bytes) continue;
    const auto reason = std::ranges::find(kReasons, name, &Reason::name);
    const std::string resources = "The trace leaves out " + format_counted(count, "resource");
    caveats.push_back(reason == kReasons.end()
                          ? Caveat{kUncounted, fmt::format("{} as {}.", resources, quote(name))}
                          : Caveat{reason->kind, fmt::format("{} {}.", resources, reason->text),
                                   reason->unexplained_bytes});
  }
}

/// The layer's first release counted frames from 2, and named its source "PROGRAM on DEVICE".
bool is_older_recording_that_presents(const Trace& trace) {
  return !trace.reservations.empty() && trace.comes_from(" on ") && trace.phases.size() > 1 &&
         trace.phases[0].name == 0 && trace.labels[trace.phases[1].name] == "frame 2";
}

void add_swapchain(const Trace& trace, std::vector<Caveat>& caveats) {
  if (trace.swapchain_bytes) {
    caveats.push_back(
        {kSwapchain, fmt::format("The swapchain's images take about {} more. The driver allocates "
                                 "them, so they are in no other figure.",
                                 format_size(*trace.swapchain_bytes))});
  } else if (is_older_recording_that_presents(trace)) {
    caveats.push_back({kSwapchain,
                       "The program presents, and its swapchain's images are in no figure. Record "
                       "it again for an estimate."});
  }
}

void add_refusals(const Trace& trace, std::vector<Caveat>& caveats) {
  const uint64_t count = trace.refusal_count();
  if (count == 0) return;
  const std::string size = trace.refused ? format_size(trace.refused->size) : "an unknown size";
  caveats.push_back(
      {kFailedRequest,
       fmt::format("The program was refused {}{} of {}. The figures cover only what it got.",
                   format_counted(count, "request"), count == 1 ? "" : ", the last", size)});
}

void add_contradictions(const Trace& trace, std::vector<Caveat>& caveats) {
  if (trace.skipped_returns > 0) {
    caveats.push_back({kOlderMemory, fmt::format("The trace has {} of memory that is older than "
                                                 "it. That memory is in no figure.",
                                                 format_counted(trace.skipped_returns, "return"))});
  }
  if (trace.implied_returns > 0) {
    caveats.push_back(
        {kInconsistent, fmt::format("The trace lacks {}: an id was used again while it was live. "
                                    "Those lifetimes may be too long.",
                                    format_counted(trace.implied_returns, "return"))});
  }
  if (trace.reservations.empty()) return;
  uint64_t reserved = 0;
  uint64_t peak = 0;
  for (const Event& event : trace.events) {
    if (event.op == Op::release) reserved -= trace.reservations[event.subject];
    if (event.op == Op::reserve)
      peak = std::max(peak, reserved += trace.reservations[event.subject]);
  }
  if (const uint64_t live = trace.peak_live_bytes(); peak < live) {
    caveats.push_back(
        {kInconsistent,
         fmt::format("The file is inconsistent: {} are live in only {} of reserved memory, so it "
                     "lacks some of what your allocator took. Record it again.",
                     format_size(live), format_size(peak))});
  }
}

}  // namespace

std::vector<Caveat> find_blind_spots(const Trace& trace) {
  std::vector<Caveat> caveats;
  add_refusals(trace, caveats);
  add_history(trace, caveats);
  add_contradictions(trace, caveats);
  if (trace.cut_short) {
    caveats.push_back({kCutShort,
                       "The recording was cut short, so the real peak may be higher, and what is "
                       "live at its end may have been returned later."});
  }
  if (trace.comes_from(source_word::kTorchRecorder)) {
    caveats.push_back({kLowerBound,
                       "vkpool_torch sees the tensors that operators return, not the scratch "
                       "memory inside them, so the real peak may be much higher. A memory snapshot "
                       "or the PyTorch profiler sees both."});
  }
  add_uncounted(trace, caveats);
  add_swapchain(trace, caveats);
  return caveats;
}

}  // namespace vkpool
