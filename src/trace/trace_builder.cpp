#include "trace/trace_builder.h"

#include <algorithm>
#include <bit>

#include "core/flags.h"
#include "core/image_format.h"
#include "core/suggest.h"
#include "core/text.h"

namespace vkpool {
namespace {

uint64_t require_size(std::optional<uint64_t> bytes) {
  if (!bytes || *bytes > kMaxSize) fail("the request is larger than the limit of 2^60 bytes");
  return *bytes;
}

void add_to_total(uint64_t& total, uint64_t bytes) {
  const auto sum = checked_add(total, bytes);
  if (!sum) fail("the sizes up to here add up to more than 2^64 bytes; check their unit");
  total = *sum;
}

uint64_t tensor_bytes(std::span<const uint64_t> shape, DType dtype) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  uint64_t bytes = width_of(dtype);
  for (const uint64_t side : shape) bytes = require_size(checked_multiply(bytes, side));
  return bytes;
}

void check_transient(uint32_t usage) {
  constexpr uint32_t kTransient = 0x40;
  constexpr uint32_t kAttachments = 0xB0;
  constexpr uint32_t kTransferOrShader = 0x0F;
  if ((usage & kTransient) != 0 &&
      ((usage & kAttachments) == 0 || (usage & kTransferOrShader) != 0)) {
    fail(
        "'transient_attachment' needs a color, depth or input attachment usage, and allows no "
        "other");
  }
}

void check_image(const ImageDesc& image) {
  for (uint32_t axis = image.dimensions; axis < 3; ++axis) {
    if (image.extent[axis] > 1) {
      fail("a {}d image's extent must end in 1; use 'layers' for an array", image.dimensions);
    }
  }
  const auto most_mips = std::bit_width(std::max(std::ranges::max(image.extent), 1U));
  if (image.mips == 0 || image.mips > static_cast<uint32_t>(most_mips)) {
    fail("'image.mips' must be from 1 to {} for this extent, not {}", most_mips, image.mips);
  }
  if (image.layers == 0 || (image.dimensions == 3 && image.layers > 1)) {
    fail("'image.layers' must be 1 or more, and 1 for a 3d image, not {}", image.layers);
  }
  if (!std::has_single_bit(image.samples) || image.samples > 64) {
    fail("'image.samples' must be a power of two up to 64, not {}", image.samples);
  }
  if (image.samples > 1 && (image.dimensions != 2 || image.mips > 1 || image.linear_tiling)) {
    fail("a multisampled image must be 2d, with one mip and optimal tiling");
  }
}

uint64_t image_bytes(const RawEvent& event) {
  const ImageDesc& image = *event.image;
  if (std::ranges::count(image.extent, 0) > 0) return 0;
  const ImageFormat* format = find_format(image.format);
  if (format == nullptr) {
    if (event.size) return require_size(event.size);
    const auto guess = closest(image.format, format_names());
    fail("unknown image format {}: {}", quote(image.format),
         guess ? fmt::format("did you mean '{}'?", *guess)
               : "use a VkFormat name such as R8G8B8A8_UNORM, or give the image's 'size'");
  }
  if (event.fill == Fill::ones && !format->clearable()) {
    fail("a {} image cannot be filled with ones; use zeros", format->name);
  }
  return require_size(texel_bytes(image, *format));
}

}  // namespace

TraceBuilder::TraceBuilder(std::string path, const LoadOptions& options)
    : lenient_(options.lenient), options_(options) {
  trace_.path = std::move(path);
  trace_.labels.intern("");
  streams_.intern(0);
}

void TraceBuilder::set_name(std::string_view name) { trace_.name = compose(name); }

void TraceBuilder::add(const RawEvent& event, uint64_t line) {
  if (ended_) fail("an event follows 'end'; keep each recording in a file of its own");
  if (trace_.event_count >= limits().events) {
    fail("the trace has more than the limit of {} events; split it", format_count(limits().events));
  }
  const auto short_line = static_cast<uint32_t>(std::min<uint64_t>(line, kNone));
  bool effective = true;
  switch (event.op) {
    case RawOp::retag: retag(event); break;
    case RawOp::uncounted: ++trace_.uncounted[std::string(event.name)]; break;
    case RawOp::alloc: add_request(event, short_line); break;
    case RawOp::give_back: effective = close(live_, intern_id(event.id), Op::give_back); break;
    case RawOp::reserve: add_reservation(event, short_line); break;
    case RawOp::release: effective = close(reserved_, intern_id(event.id), Op::release); break;
    case RawOp::clear: trace_.events.push_back({trace_.event_count, 0, 0, Op::clear}); break;
    case RawOp::end: ended_ = true; break;
    case RawOp::mark:
      trace_.events.push_back(
          {trace_.event_count, 0, static_cast<uint32_t>(trace_.phases.size()), Op::mark});
      add_phase(event.name);
      break;
  }
  if (effective && is_copied()) options_.copy->take(event);
  ++trace_.event_count;
}

void TraceBuilder::retag(const RawEvent& event) {
  const uint64_t id = intern_id(event.id);
  const auto held = live_.find(id);
  if (held == live_.end() && !lenient_)
    fail("retag of id {}, which is not live", quote(trace_.id_text(id)));
  if (held != live_.end() && held->second.slot != kNone)
    trace_.requests[held->second.subject].tag = intern_label(event.tag);
}

void TraceBuilder::begin_foreign(std::string_view title) {
  lenient_ = true;
  trace_.meta = {{"source", fmt::format(R"("imported from: {}")", title)}};
}

void TraceBuilder::add_phase(std::string_view name) {
  trace_.phases.push_back(
      {intern_label(name), trace_.event_count, static_cast<uint32_t>(trace_.requests.size())});
}

void TraceBuilder::add_request(const RawEvent& event, uint32_t line) {
  const RequestSpec spec = make_spec(event);
  const uint64_t id = intern_id(event.id);
  Held& held = open(live_, event.id, Op::give_back, line);
  if (spec.bytes == 0) {
    ++trace_.empty_requests;
    return;
  }
  add_to_total(requested_bytes_, std::max(spec.bytes, spec.size));
  if (trace_.phases.empty()) add_phase("");

  if (vacant_slots_.empty()) vacant_slots_.push_back(trace_.slot_count++);
  held.slot = vacant_slots_.back();
  vacant_slots_.pop_back();
  held.subject = static_cast<uint32_t>(trace_.requests.size());
  trace_.requests.push_back(
      {id, specs_.intern(spec), intern_label(event.tag), intern_label(event.stack), line});
  trace_.events.push_back({trace_.event_count, held.slot, held.subject, Op::alloc});
}

void TraceBuilder::add_reservation(const RawEvent& event, uint32_t line) {
  if (!event.size) fail("a reserve needs a 'size'");
  add_to_total(reserved_bytes_, require_size(event.size));
  Held& held = open(reserved_, event.id, Op::release, line);
  held.slot = 0;
  held.subject = static_cast<uint32_t>(trace_.reservations.size());
  trace_.reservations.push_back(*event.size);
  trace_.events.push_back({trace_.event_count, 0, held.subject, Op::reserve});
}

TraceBuilder::Held& TraceBuilder::open(HeldById& held, const RawId& raw_id, Op ending,
                                       uint32_t line) {
  const uint64_t id = intern_id(raw_id);
  const auto [entry, is_new] = held.try_emplace(id);
  if (!is_new) {
    if (!lenient_) {
      const bool request = ending == Op::give_back;
      fail("{} of id {}, which has been live since line {}; {} it first, or pass --lenient",
           request ? "alloc" : "reserve", quote(trace_.id_text(id)), entry->second.line,
           request ? "return" : "release");
    }
    emit_ending(entry->second, ending);
    ++trace_.implied_returns;
    if (is_copied())
      options_.copy->take({ending == Op::give_back ? RawOp::give_back : RawOp::release, raw_id});
  }
  entry->second = {.line = line};
  return entry->second;
}

bool TraceBuilder::close(HeldById& held, uint64_t id, Op ending) {
  const auto entry = held.find(id);
  if (entry != held.end()) {
    emit_ending(entry->second, ending);
    held.erase(entry);
    return true;
  }
  if (ending == Op::release && !lenient_ && live_.contains(id)) {
    fail("release of id {}, which was never reserved; an alloc ends with 'return'",
         quote(trace_.id_text(id)));
  } else if (lenient_) {
    ++trace_.skipped_returns;
  } else {
    fail("{} of id {}, which is not live; if the trace starts mid-run, pass --lenient",
         ending == Op::give_back ? "return" : "release", quote(trace_.id_text(id)));
  }
  return false;
}

void TraceBuilder::emit_ending(const Held& held, Op ending) {
  if (held.slot == kNone) return;
  trace_.events.push_back({trace_.event_count, held.slot, held.subject, ending});
  if (ending == Op::give_back) vacant_slots_.push_back(held.slot);
}

RequestSpec TraceBuilder::make_spec(const RawEvent& event) {
  if (!std::has_single_bit(event.alignment) || event.alignment > kMaxAlignment) {
    fail("alignment {} is not a power of two up to 2^32", event.alignment);
  }
  const bool default_stream = event.stream.number == 0 && event.stream.text.empty();
  RequestSpec spec{
      .usage = event.usage,
      .stream = default_stream ? 0 : streams_.intern(intern_id(event.stream)),
      // Preferring device-local memory lifts the default, which is to require it.
      .memory =
          static_cast<uint16_t>(event.memory.value_or(memory_flag::kDeviceLocal & ~event.prefer)),
      .prefer = static_cast<uint16_t>(event.prefer),
      .alignment_log2 = static_cast<uint8_t>(std::countr_zero(event.alignment)),
      .fill = event.fill,
      .separate = event.separate,
  };
  if (event.image != nullptr) {
    check_image(*event.image);
    check_transient(event.usage);
    spec.image = trace_.images.intern(*event.image);
    spec.bytes = image_bytes(event);
    spec.size = event.size.value_or(0) > 0 ? require_size(event.size) : spec.bytes;
    if (spec.size < spec.bytes) {
      spec.bytes = spec.size;
      ++undersized_images_;
    }
    return spec;
  }

  if (event.shape) {
    const std::span<const uint64_t> shape = *event.shape;
    spec.dtype = event.dtype.value_or(DType::f32);
    spec.bytes = event.size ? require_size(event.size) : tensor_bytes(shape, spec.dtype);
    spec.shape = trace_.shapes.intern({shape.data(), shape.size()},
                                      [&] { return Shape(shape.begin(), shape.end()); });
  } else if (event.size) {
    spec.dtype = event.dtype.value_or(DType::u8);
    spec.bytes = require_size(event.size);
  } else {
    fail("an alloc needs a 'size', a 'shape' or an 'image'");
  }
  spec.size = spec.bytes;
  if (spec.usage == 0) spec.usage = kStorageBufferUsage;
  return spec;
}

uint64_t TraceBuilder::intern_id(const RawId& id) {
  if (!id.text.empty()) return kTextId + trace_.text_ids.intern(id.text);
  if (id.number >= kTextId) return kTextId + trace_.text_ids.intern(std::to_string(id.number));
  return id.number;
}

uint32_t TraceBuilder::intern_label(std::string_view text) {
  if (text.empty()) return 0;
  return is_ascii(text) ? trace_.labels.intern(text) : trace_.labels.intern(compose(text));
}

void TraceBuilder::warn(uint64_t line, std::string_view text) {
  trace_.warnings.push_back(fmt::format("{}{}: {}", printable(trace_.path),
                                        line == 0 ? "" : fmt::format(":{}", line), text));
}

Trace TraceBuilder::finish() && {
  trace_.cut_short = recording_ && !ended_;
  if (trace_.cut_short) {
    warn(0, fmt::format("the recording was cut short: it has no 'end'. Using its {}",
                        format_counted(trace_.event_count, "whole event")));
  }
  if (trace_.skipped_returns + trace_.implied_returns > 0) {
    warn(0, fmt::format("skipped {} and implied {}",
                        format_counted(trace_.skipped_returns, "stray return"),
                        format_counted(trace_.implied_returns, "missing return")));
  }
  if (undersized_images_ > 0) {
    warn(0,
         fmt::format("{} with a 'size' below their texels' bytes; the size counts as what is live",
                     format_counted(undersized_images_, "image")));
  }
  if (const auto unknown = trace_.uncounted.find("unknown_memory");
      unknown != trace_.uncounted.end()) {
    warn(0, format_counted(unknown->second, "resource") +
                " left out: their memory was allocated before the capture began");
  }
  const bool has_rows = options_.lifetimes != nullptr && !options_.lifetimes->rows.empty();
  if (trace_.requests.empty() && !has_rows) warn(0, "the trace has no requests");
  trace_.specs = std::move(specs_).release();
  return std::move(trace_);
}

}  // namespace vkpool
