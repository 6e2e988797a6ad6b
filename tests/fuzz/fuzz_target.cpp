// libFuzzer's entry for the parser that $VKPOOL_FUZZ names.

#include <cstdlib>

#include "core/system.h"
#include "trace/load.h"
#include "trace/trace_writer.h"

namespace vkpool {
namespace {

/// Whatever loads must also convert to a trace that loads strictly, with the same demand.
void fuzz_trace(const std::string& format, std::string_view text) {
  TraceWriter writer(/*anonymize=*/text.size() % 2 == 0);
  Trace trace;
  try {
    trace = load_trace_text(text, {.format = format, .copy = &writer});
  } catch (const InputError&) {
    return;
  }
  const Trace again = load_trace_text(std::move(writer).finish(trace, "-"));
  if (again.requests.size() != trace.requests.size() ||
      again.peak_live_bytes() != trace.peak_live_bytes())
    std::abort();
}

}  // namespace
}  // namespace vkpool

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string parser = vkpool::environment("VKPOOL_FUZZ").value_or("json");
  const bool native = parser == "json" || parser == "csv";
  vkpool::fuzz_trace(native ? "" : parser, {reinterpret_cast<const char*>(data), size});
  return 0;
}
