#include <filesystem>

#include "core/text.h"
#include "system/environment.h"
#include "system/files.h"
#include "system/paths.h"
#include "system/process.h"
#include "system/this_process.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOnnxReader = "vkpool-onnx";

std::string find_onnx_reader() {
  if (const auto named = environment("VKPOOL_ONNX")) return *named;
  std::vector<fs::path> folders{own_path().parent_path()};
  const std::string path = environment("PATH").value_or("");
  for (const std::string_view folder : split(path, kListSeparator)) folders.push_back(Path(folder));
  for (const fs::path& folder : folders) {
    const fs::path file = folder / fmt::format("{}{}", kOnnxReader, kProgramSuffix);
    if (std::error_code missing; fs::is_regular_file(file, missing)) return file.string();
  }
  fail(
      "this is an ONNX model, and the optional program {} that reads those is neither beside "
      "vkpool nor on the PATH. The download for x86-64 Linux has it, and in a checkout "
      "`scripts/build onnx` builds it; docs/onnx.md has more",
      kOnnxReader);
}

}  // namespace

void read_onnx_model(Input& input, TraceBuilder& builder) {
  std::vector<std::string> command{find_onnx_reader(),
                                   absolute_path(builder.path()).parent_path().string()};
  command.insert(command.end(), builder.options().dims.begin(), builder.options().dims.end());
  const ScratchFile trace;
  size_t given = 0;
  const Filtered done = run_filter(command, trace.path(), [&] {
    input.consume(given);
    const std::string_view piece = input.peek(1);
    given = piece.size();
    return piece;
  });
  if (!done.ending.signal.empty()) {
    fail("ONNX's library could not read it ({}); check the model with onnx.checker",
         done.ending.signal);
  }
  constexpr size_t kLongestMessage = 2000;
  if (done.ending.exit_code != 0)
    fail("{}", shorten(printable(trim(done.messages)), kLongestMessage));
  for (const std::string_view warning : split(done.messages, "\n"))
    builder.warn(0, printable(warning));

  builder.forget_lines();
  Input events(trace.path(), builder.limits().total_bytes);
  try {
    read_json_trace(events, builder);
  } catch (const LineError& error) {
    fail("{}", error.what());
  }
}

}  // namespace vkpool
