#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/dtype.h"
#include "core/error.h"
#include "trace/trace.h"
#include "vkpool/resource.h"

namespace vkpool {

enum class RawOp : uint8_t {
  alloc,
  give_back,
  mark,
  clear,
  end,
  reserve,
  release,
  retag,
  uncounted,
  /// The memory of a request that was recorded as never mapped is mapped after all.
  map,
  /// A live request is read or written.
  use
};

/// What a recorder saw when it made a mark, from the weakest sign of a new phase to the strongest.
enum class MarkSource : uint8_t { submit, wait, command_label, queue_label, present };
inline constexpr auto kMarkSourceNames =
    std::to_array<std::string_view>({"submit", "wait", "command_label", "queue_label", "present"});

/// A number, unless `text` is set.
struct RawId {
  uint64_t number = 0;
  std::string_view text;
};

/// An event as its file states it. The views last until the next event is read.
struct RawEvent {
  RawOp op = RawOp::alloc;
  RawId id;
  std::optional<uint64_t> size;
  std::optional<std::span<const uint64_t>> shape;
  std::optional<DType> dtype;
  const ImageDesc* image = nullptr;
  uint64_t alignment = 1;
  uint64_t usage = 0;
  uint32_t buffer_flags = 0;
  std::optional<uint32_t> memory;
  uint32_t prefer = 0;
  bool separate = false;
  bool never_mapped = false;
  /// For a use: true if the same operation makes the use before it.
  bool together = false;
  Fill fill = Fill::none;
  std::string_view tag;
  std::string_view stack;
  std::string_view role;
  std::string_view module;
  RawId stream;
  /// A mark's name, or why a resource is not counted.
  std::string_view name;
  /// This is set for a mark that is only a candidate. `MarkChoice` decides which of those count.
  std::optional<MarkSource> mark_source;
  std::optional<uint64_t> time_ns;
  /// For a refused request: a `HeldMemory` as JSON, whose pin is an id.
  std::string_view held;

  bool is_refusal() const { return op == RawOp::uncounted && name == kRefusedReason; }
  bool is_swapchain_peak() const { return op == RawOp::uncounted && name == kSwapchainPeak; }
};

/// Returns std::nullopt for an image, or for a request that has only a size.
inline std::optional<ShapeView> shape_of(const RawEvent& event) {
  if (!event.shape || event.image != nullptr) return std::nullopt;
  return ShapeView(event.shape->data(), event.shape->size());
}

/// Takes events one by one.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void take(const RawEvent& event) = 0;
};

/// An InputError at a known line. `load_trace` adds the file's name.
class LineError : public InputError {
 public:
  LineError(uint64_t line, const std::string& cause) : InputError(cause), line_(line) {}
  uint64_t line() const { return line_; }

 private:
  uint64_t line_;
};

}  // namespace vkpool
