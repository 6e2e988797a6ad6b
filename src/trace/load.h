#pragma once

#include <functional>
#include <string>
#include <vector>

#include "system/cores.h"
#include "trace/lifetimes.h"
#include "trace/limits.h"
#include "trace/raw_event.h"
#include "trace/trace.h"

namespace vkpool {

struct LoadOptions {
  /// Skip a stray return, and let a second alloc of a live id return the first.
  bool lenient = false;
  TraceLimits limits;
  /// A name from `parse_trace_format`. If it is empty, the format is detected from the content.
  std::string format;
  /// Which device of a foreign file to read; empty for the busiest.
  std::string device;
  /// Values from `parse_dim`, for an ONNX model.
  std::vector<std::string> dims;
  /// A value from `parse_memory_assumption`. If it is empty, the intent is inferred.
  std::string assume_memory;
  /// Set this if the recorded process is known to have ended well, though it wrote no `end`.
  bool close_recording = false;
  /// If set, it is given each event that takes effect, implied returns included.
  EventSink* copy = nullptr;
  /// If set, it is given the rows of a plan or of minimalloc's CSV.
  Lifetimes* lifetimes = nullptr;
  /// How many threads may read a JSON trace. The result is the same for any number, and for 0,
  /// which takes no batches and so gives the fuzzer a second opinion.
  size_t threads = usable_cores();
  /// Called now and then, on any one of them, with the share of the file that is read.
  std::function<void(double)> progress;
};

/// Reads any form of trace, told apart by content. "-" is standard input. Throws an InputError
/// that names the file, the line and the cause.
Trace load_trace(const std::string& path, const LoadOptions& options = {});

/// Works like `load_trace` on bytes in memory, which are not decompressed.
Trace load_trace_text(std::string_view text, const LoadOptions& options = {});

/// Throws an InputError that lists the formats.
std::string parse_trace_format(std::string_view name);
std::vector<std::string> trace_format_names();

/// Takes NAME=N or NAME=AxBxC, and returns it in just that form. Throws an InputError.
std::string parse_dim(std::string_view text);

/// The message for two traces of one name.
std::string name_clash(const std::string& name, const std::string& path,
                       const std::string& other_path);

/// Whether `expand_folders` would take a file of this name.
bool has_trace_extension(const std::string& path);
/// Replaces each folder by the traces in it, in name order. Throws if a folder has none.
std::vector<std::string> expand_folders(const std::vector<std::string>& paths);

}  // namespace vkpool
