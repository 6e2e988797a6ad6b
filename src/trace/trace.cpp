#include "trace/trace.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>

#include "core/image_format.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {

bool Trace::comes_from(std::string_view word) const {
  const auto source = meta.find("source");
  return source != meta.end() && source->second.find(word) != std::string::npos;
}

Runtime Trace::runtime() const {
  if (comes_from(source_word::kVmaDropIn)) return Runtime::vma_drop_in;
  if (comes_from(source_word::kOnnxModel)) return Runtime::onnx_model;
  if (comes_from(source_word::kPyTorch)) return Runtime::pytorch;
  return comes_from(source_word::kRmmLog) ? Runtime::rmm : Runtime::other;
}

uint64_t Trace::refusal_count() const {
  const auto count = uncounted.find(std::string(kRefusedReason));
  if (count != uncounted.end()) return count->second;
  return refused ? 1 : 0;
}

std::string Trace::id_text(uint64_t id) const {
  return id < kTextId ? std::to_string(id) : text_ids[static_cast<uint32_t>(id - kTextId)];
}

std::string Trace::describe_request(uint32_t request) const {
  const TraceRequest& record = requests[request];
  const std::string id = id_text(record.id);
  return fmt::format("id {}, {}{}{}", record.id < kTextId ? id : quote(id),
                     describe(specs[record.spec]),
                     record.tag == 0 ? "" : ", " + quote(labels[record.tag]),
                     record.line == 0 ? "" : fmt::format(", line {}", record.line));
}

std::string Trace::describe_stack(uint32_t label) const {
  std::vector<std::string_view> frames = split(labels[label], "\n");
  // Beside a function's name, an offset into its library only takes room.
  for (std::string_view& frame : frames) {
    if (frame.find("+0x") != std::string_view::npos) frame = frame.substr(0, frame.rfind(" ("));
  }
  const auto common = common_frames.find(label);
  const uint32_t skipped = common == common_frames.end() ? 0 : common->second;
  return fmt::format("{}", fmt::join(frames.begin() + skipped, frames.end(), " ← "));
}

std::string_view Trace::line_of(uint32_t request) const {
  const TraceRequest& record = requests[request];
  std::vector<std::string_view> frames = split(labels[record.stack], "\n");
  if (const auto common = common_frames.find(record.stack); common != common_frames.end())
    frames.erase(frames.begin(), frames.begin() + common->second);
  std::erase_if(frames, [](std::string_view frame) {
    const size_t colon = frame.find_last_not_of("0123456789)");
    return colon == std::string_view::npos || frame[colon] != ':' || colon + 1 == frame.size();
  });
  // A snapshot's stack also has PyTorch's own frames, but its tag ends with the program's.
  const auto tagged = std::ranges::find_if(frames, [&](std::string_view frame) {
    return labels[record.tag].ends_with(std::string(frame.substr(0, frame.rfind(':'))) + ')');
  });
  if (tagged != frames.end()) return *tagged;
  return frames.empty() ? std::string_view() : frames.front();
}

uint32_t Trace::first_steady_request(uint64_t warmup) const {
  return warmup < phases.size() ? phases[warmup].first_request
                                : static_cast<uint32_t>(requests.size());
}

uint64_t Trace::peak_live_bytes() const {
  if (requests.empty()) return 0;
  // With a small table and no branch on the kind of event, the cache misses overlap.
  std::vector<uint64_t> bytes(specs.size());
  std::ranges::transform(specs, bytes.begin(), &RequestSpec::bytes);
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const Event& event : events) {
    const auto sign = static_cast<uint64_t>(event.op == Op::alloc) -
                      static_cast<uint64_t>(event.op == Op::give_back);
    live += sign * bytes[requests[event.subject * (sign & 1)].spec];
    peak = std::max(peak, live);
  }
  return peak;
}

std::string Trace::fingerprint() const {
  uLong sum = 0;
  const auto add = [&](std::initializer_list<uint64_t> words) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(words.begin()),
                  words.size() * sizeof(uint64_t));
  };
  for (const RequestSpec& spec : specs) {
    add({spec.bytes, spec.size, spec.shape, spec.image, spec.usage, spec.stream, spec.memory,
         spec.prefer, spec.alignment_log2, spec.separate ? 1U : 0U});
  }
  for (const Event& event : events) {
    const uint32_t subject = event.op == Op::alloc ? requests[event.subject].spec : event.subject;
    add({uint64_t{subject} << 8 | static_cast<uint8_t>(event.op)});
  }
  return fmt::format("{:08x}", sum);
}

bool halve_precision(Trace& trace) {
  bool changed = false;
  for (RequestSpec& spec : trace.specs) {
    if (spec.image != kNone) {
      ImageDesc image = trace.images[spec.image];
      if (image.format != "R32G32B32A32_SFLOAT") continue;
      image.format = "R16G16B16A16_SFLOAT";
      spec.image = trace.images.intern(image);
    } else if (spec.dtype == DType::f32) {
      spec.dtype = DType::f16;
    } else {
      continue;
    }
    spec.bytes = divide_up(spec.bytes, 2);
    spec.size = divide_up(spec.size, 2);
    changed = true;
  }
  return changed;
}

}  // namespace vkpool
