#include "trace/load.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <filesystem>

#include "core/path.h"
#include "core/text.h"
#include "system/paths.h"
#include "trace/formats.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

struct FileName {
  std::string stem;
  bool has_trace_extension = false;
};

/// "llama-3.1.json.gz" keeps its "3.1".
FileName split_file_name(const Path& path) {
  const auto extension_of = [](const Path& name) { return to_lower(name.extension().string()); };
  fs::path name = path.filename();
  for (const auto* compressed : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (extension_of(name) == compressed) name = name.stem();
  }
  const std::string extension = extension_of(name);
  return {name.stem().string(), extension == ".json" || extension == ".jsonl" ||
                                    extension == ".csv" || extension == ".pickle"};
}

void read_whole(Input& input, TraceBuilder& builder) {
  const auto require_whole = [&] {
    if (input.truncated() && (!builder.recording() || builder.ended())) {
      fail("its compressed data ends early; copy or compress it again");
    }
  };
  try {
    read_any_format(input, builder);
  } catch (const InputError&) {
    require_whole();  // The cut is the cause of whatever the reader met.
    throw;
  }
  require_whole();
}

template <typename Open>
Trace load_from(const std::string& shown, const LoadOptions& options, Open open) {
  TraceBuilder builder(shown, options);
  try {
    Input input = open();
    read_whole(input, builder);
  } catch (const LineError& error) {
    fail("{}:{}: {}", printable(shown), error.line(), error.what());
  } catch (const InputError& error) {
    fail("{}: {}", printable(shown), error.what());
  } catch (const std::bad_alloc&) {
    fail("{}: this machine ran out of memory while reading it; split it or free some",
         printable(shown));
  }
  Trace trace = std::move(builder).finish();
  if (trace.name.empty()) trace.name = compose(split_file_name(shown).stem);
  return trace;
}

}  // namespace

Trace load_trace(const std::string& path, const LoadOptions& options) {
  return load_from(path == "-" ? "stdin" : path, options,
                   [&] { return Input(path, options.limits.total_bytes, options.progress); });
}

Trace load_trace_text(std::string_view text, const LoadOptions& options) {
  return load_from("text", options, [&] { return Input(text); });
}

std::string parse_dim(std::string_view text) {
  const size_t equals = text.rfind('=');
  const std::string_view name = trim(text.substr(0, equals));
  std::vector<std::string> sides;
  if (equals != std::string_view::npos) {
    for (const std::string_view side : split(text.substr(equals + 1), "xX,[] ")) {
      int64_t size = 0;
      if (!absl::SimpleAtoi(std::string(side), &size) || size < 0)
        fail("{} is not a size; give one whole number for each --dim, as in batch=1", quote(side));
      sides.push_back(std::to_string(size));
    }
  }
  if (name.empty() || sides.empty() || to_lower(trim(text)).ends_with('x'))
    fail("{} is not NAME=N; write it as in batch=1, or images=1x3x224x224", quote(text));
  return fmt::format("{}={}", name, join(sides, "x"));
}

std::string name_clash(const std::string& name, const std::string& path,
                       const std::string& other_path) {
  return fmt::format("{} and {} are both named {}; give one another meta.name or file name", path,
                     other_path, quote(name));
}

bool has_trace_extension(const std::string& path) {
  return split_file_name(path).has_trace_extension;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (path == "-" || !fs::is_directory(Path(path), error)) {
      files.push_back(path);
      continue;
    }
    std::vector<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(Path(path), error)) {
      std::error_code ignored;
      if (has_trace_extension(entry.path().string()) && !entry.is_directory(ignored)) {
        found.push_back(portable_text(entry.path()));
      }
    }
    if (error) fail("{}: cannot list it: {}", printable(path), error.message());
    if (found.empty()) {
      fail("{}: the folder has no .json, .jsonl, .csv or .pickle file; subfolders are not searched",
           printable(path));
    }
    std::ranges::sort(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace vkpool
