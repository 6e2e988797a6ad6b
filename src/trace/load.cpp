#include "trace/load.h"

#include <algorithm>
#include <filesystem>

#include "core/text.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

struct FileName {
  std::string stem;
  bool has_trace_extension = false;
};

/// "llama-3.1.json.gz" keeps its "3.1".
FileName split_file_name(const fs::path& path) {
  const auto extension_of = [](const fs::path& name) {
    return to_lower(name.extension().string());
  };
  fs::path name = path.filename();
  for (const auto* compressed : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (extension_of(name) == compressed) name = name.stem();
  }
  const std::string extension = extension_of(name);
  return {name.stem().string(), extension == ".json" || extension == ".jsonl" ||
                                    extension == ".csv" || extension == ".pickle"};
}

void read_any_form(Input& input, TraceBuilder& builder) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (input.peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
    input.consume(kByteOrderMark.size());
  }
  const std::string_view start = trim(input.peek(64 * kKB));
  if (start.empty()) fail("the file is empty");
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail("the file is UTF-16; save it as UTF-8");
  }
  if (start.starts_with("```")) throw LineError(1, "remove the ``` code fence around the trace");
  if (start.starts_with("//") || start.starts_with("/*")) {
    throw LineError(1, "JSON has no comments; move this one into the header's 'meta'");
  }
  if (start.front() == '{' || start.front() == '[') {
    read_json_trace(input, builder);
  } else {
    read_csv_trace(input, builder);
  }
}

void read_file(const std::string& path, TraceBuilder& builder) {
  Input input(path, builder.limits().total_bytes);
  const auto require_whole = [&] {
    if (input.truncated() && (!builder.recording() || builder.ended())) {
      fail("its compressed data ends early; copy or compress it again");
    }
  };
  try {
    read_any_form(input, builder);
  } catch (const InputError&) {
    require_whole();  // The cut is the cause of whatever the reader met.
    throw;
  }
  require_whole();
}

}  // namespace

Trace load_trace(const std::string& path, const LoadOptions& options) {
  const std::string shown = path == "-" ? "stdin" : path;
  TraceBuilder builder(shown, options.lenient, options.limits);
  try {
    read_file(path, builder);
  } catch (const LineError& error) {
    fail("{}:{}: {}", printable(shown), error.line(), error.what());
  } catch (const InputError& error) {
    fail("{}: {}", printable(shown), error.what());
  }
  Trace trace = std::move(builder).finish();
  if (trace.name.empty()) trace.name = compose(split_file_name(shown).stem);
  return trace;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (path == "-" || !fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    std::vector<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
      std::error_code ignored;
      if (split_file_name(entry.path()).has_trace_extension && !entry.is_directory(ignored)) {
        found.push_back(entry.path().string());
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
