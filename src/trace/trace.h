#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/arithmetic.h"
#include "core/caveat.h"
#include "core/interner.h"
#include "core/long_list.h"
#include "core/torch_history.h"
#include "trace/refused_request.h"
#include "trace/specs.h"

namespace vkpool {

enum class Op : uint8_t { alloc, give_back, mark, clear, reserve, release };

struct Event {
  /// Its place among the file's events, from 0. Events with no effect are not stored, and a
  /// return that `--lenient` implies shares the index of the alloc that caused it.
  uint32_t index = 0;
  /// For a request: a small number that no other live request has.
  uint32_t slot = 0;
  /// Which of the trace's requests, phases or reservations the event is about.
  uint32_t subject = 0;
  Op op = Op::alloc;
};

/// One alloc event of a byte or more.
struct TraceRequest {
  /// The number itself, or `kTextId` plus an index into the trace's `text_ids`.
  uint64_t id = 0;
  uint32_t spec = 0;
  /// Indices into the trace's `labels`; 0 is no text.
  uint32_t tag = 0;
  uint32_t stack = 0;
  uint32_t line = 0;
};

inline constexpr uint64_t kTextId = uint64_t{1} << 63;

/// A moment at which a live request is read or written. No policy sees it.
struct Use {
  /// Its place among the file's events.
  uint32_t index = 0;
  uint32_t request = 0;
  /// True if one operation makes this use and the one before, and so needs both requests at once.
  bool together = false;
};

struct Phase {
  /// Index into the trace's `labels`.
  uint32_t name = 0;
  uint32_t first_event = 0;
  uint32_t first_request = 0;
};

/// The reason recorded for an uncounted request that the program was refused.
inline constexpr std::string_view kRefusedReason = "refused";

/// The name of an `uncounted` event whose size is what the swapchains now hold. The largest counts.
inline constexpr std::string_view kSwapchainPeak = "swapchain_peak";

/// Words of `meta.source` that advice depends on. Converted traces hold them, so they cannot
/// change.
namespace source_word {
inline constexpr std::string_view kPyTorch = "PyTorch";
inline constexpr std::string_view kTorchSnapshot = "PyTorch memory snapshot";
inline constexpr std::string_view kTorchProfiler = "PyTorch profiler trace";
inline constexpr std::string_view kTorchRecorder = "vkpool_torch";
inline constexpr std::string_view kOnnxModel = "ONNX model";
inline constexpr std::string_view kRmmLog = "RMM log";
inline constexpr std::string_view kVmaDump = "VMA dump";
inline constexpr std::string_view kVmaDropIn = "libvkpool_vma";
inline constexpr std::string_view kD3d12maDump = "D3D12MA dump";
}  // namespace source_word

/// What allocates for the traced program, which decides what its owner can change.
enum class Runtime : uint8_t { other, pytorch, rmm, vma_drop_in, onnx_model };

using TextTable = Interner<std::string, std::string_view>;

/// A trace in the form that replays fastest: ids are dense slots, and all else is interned.
struct Trace : Specs {
  std::string name;
  /// The file as the user named it.
  std::string path;

  LongList<Event> events;
  LongList<TraceRequest> requests;
  LongList<Use> uses;
  /// One for each mark, and one before them if requests come before the first mark.
  std::vector<Phase> phases;
  /// The size of each `reserve`.
  std::vector<uint64_t> reservations;

  TextTable labels;
  TextTable text_ids;

  uint32_t event_count = 0;
  uint32_t slot_count = 0;
  uint64_t empty_requests = 0;
  uint64_t skipped_returns = 0;
  uint64_t implied_returns = 0;
  bool cut_short = false;
  /// True if the marks are a recorder's guess, from waits or submits.
  bool has_guessed_marks = false;
  /// True if the recording had no `end`, and `LoadOptions::close_recording` supplied it.
  bool closed_by_reader = false;
  /// Resources that a recording saw and that are no demand on a pool, by reason.
  std::map<std::string, uint64_t> uncounted;
  /// The header's `meta`, with each value as JSON text.
  std::map<std::string, std::string> meta;
  std::vector<std::string> warnings;
  std::vector<Caveat> caveats;
  /// The last refused request, because the last refusal is what ends a program.
  std::optional<RefusedRequest> refused;
  /// An estimate of the most that the program's swapchains held.
  std::optional<uint64_t> swapchain_bytes;
  /// These two are set for a PyTorch snapshot, the second by `check_torch_model`.
  std::optional<TorchHistory> torch;
  std::optional<ModelCheck> model_check;
  /// Labels for what each request is to its program, and for the module that made it. They are
  /// indexed by request, and end with the last one that has any.
  std::vector<uint32_t> roles;
  std::vector<uint32_t> modules;
  /// The value of --assume-memory that was applied, if any.
  std::string assumed_memory;
  /// For a stack's label, how many of its innermost frames say nothing of the request.
  std::map<uint32_t, uint32_t> common_frames;

  const RequestSpec& spec_of(uint32_t request) const { return specs[requests[request].spec]; }
  uint32_t role_of(uint32_t request) const { return request < roles.size() ? roles[request] : 0; }
  uint32_t module_of(uint32_t request) const {
    return request < modules.size() ? modules[request] : 0;
  }
  /// Returns the frame of the request's stack that is the program's own line, or "".
  std::string_view line_of(uint32_t request) const;
  bool has_shapes() const { return shapes.size() + images.size() > 0; }
  /// Returns true if `meta.source` contains `word`.
  bool comes_from(std::string_view word) const;
  Runtime runtime() const;
  uint64_t refusal_count() const;
  std::string id_text(uint64_t id) const;
  /// "id 7, [2, 3] f32, 'aten::add', line 12".
  std::string describe_request(uint32_t request) const;
  /// "load_mesh (mesh.cpp:7) ← main (main.cpp:20)", from the first frame that says something.
  std::string describe_stack(uint32_t label) const;
  /// The first request after `warmup` phases; `requests.size()` if there is none.
  uint32_t first_steady_request(uint64_t warmup) const;
  uint64_t peak_live_bytes() const;
  /// Ids, labels and times are left out, because they do not reach a policy.
  std::string fingerprint() const;
};

/// Turns 32-bit float tensors and RGBA32F images into 16-bit forms. Returns false if there are
/// none.
bool halve_precision(Trace& trace);

}  // namespace vkpool
