#include "trace/intent.h"

#include <algorithm>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "core/vulkan_flags.h"

namespace vkpool {
namespace {

constexpr const char* kAssumeDevice = "device_local";
constexpr const char* kAssumeHost = "host_visible";
constexpr const char* kAssumeRecorded = "recorded";

bool is_mappable(const RequestSpec& spec) { return (spec.memory & memory_flag::kHostVisible) != 0; }

bool is_in_doubt(const RequestSpec& spec) {
  return is_mappable(spec) && (spec.prefer & memory_flag::kDeviceLocal) != 0;
}

bool is_staging_buffer(const RequestSpec& spec) {
  return spec.image == kNone && is_staging(spec.usage);
}

/// Only the host can fill a buffer that allows no copy to it and no write by the device.
bool needs_the_host(const RequestSpec& spec) {
  static const uint64_t written_by_device = [] {
    uint64_t usages = 0;
    for (const char* usage :
         {"transfer_dst", "storage", "storage_texel", "transform_feedback",
          "acceleration_structure_storage", "micromap_storage", "video_decode_dst"})
      usages |= parse_flag(FlagSet::buffer_usage, usage);
    return usages;
  }();
  // A program makes an image linear in order to map it.
  return spec.image != kNone || is_staging(spec.usage) || (spec.usage & written_by_device) == 0;
}

void guess_from_usage(Trace& trace) {
  // If any request is in plain system memory, the program had a choice, and chose the device's.
  const bool had_a_choice = std::ranges::any_of(
      trace.specs, [](const RequestSpec& spec) { return is_mappable(spec) && !is_in_doubt(spec); });
  for (RequestSpec& spec : trace.specs) {
    if (!is_in_doubt(spec)) continue;
    if (!needs_the_host(spec)) {
      spec.intent = Intent::guessed_device;
      continue;
    }
    if (!had_a_choice) spec.intent = Intent::guessed_host;
    spec.host_access = trace.meta.contains(kMappingsKey);
  }
}

/// Requests of one spec may differ in this, so those that were never mapped get a copy of it.
void note_never_mapped(Trace& trace, const std::vector<bool>& never_mapped) {
  if (std::ranges::count(never_mapped, true) == 0) return;
  Interner<RequestSpec> specs;
  for (uint32_t request = 0; request < trace.requests.size(); ++request) {
    RequestSpec spec = trace.spec_of(request);
    if (request < never_mapped.size() && never_mapped[request]) {
      spec.intent = Intent::never_mapped;
      spec.host_access = false;
    }
    trace.requests[request].spec = specs.intern(spec);
  }
  trace.specs = std::move(specs).release();
}

Intent assumed_intent(const Trace& trace, const RequestSpec& spec, std::string_view assumption) {
  if (assumption == kAssumeRecorded) return Intent::stated;
  if (assumption == kAssumeDevice)
    return is_staging_buffer(spec) ? spec.intent : Intent::assumed_device;
  return spec.image != kNone && !trace.images[spec.image].linear_tiling ? spec.intent
                                                                        : Intent::assumed_host;
}

}  // namespace

std::vector<std::string> memory_assumptions() {
  return {kAssumeDevice, kAssumeHost, kAssumeRecorded};
}

std::string parse_memory_assumption(std::string_view text) {
  std::string word = replace_all(to_lower(trim(text)), "-", "_");
  if (std::ranges::count(memory_assumptions(), word) == 0)
    throw InputError(unknown_name("kind of memory", text, memory_assumptions()));
  return word;
}

bool is_staging(uint64_t buffer_usage) {
  return buffer_usage != 0 && (buffer_usage & ~uint64_t{kTransferUsage}) == 0;
}

void infer_intents(Trace& trace, const std::vector<bool>& never_mapped,
                   const std::string& assumption) {
  trace.assumed_memory = assumption;
  const bool is_recorded = !trace.reservations.empty() || trace.meta.contains(kRecordedMemoryKey);
  if (is_recorded && !trace.meta.contains(kStatedMemoryKey)) guess_from_usage(trace);
  note_never_mapped(trace, never_mapped);
  if (assumption.empty()) return;
  for (RequestSpec& spec : trace.specs) spec.intent = assumed_intent(trace, spec, assumption);
}

}  // namespace vkpool
