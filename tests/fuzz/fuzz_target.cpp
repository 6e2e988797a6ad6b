// libFuzzer's entry for the parser that $VKPOOL_FUZZ names.

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/text.h"
#include "engine/replay.h"
#include "gate/baseline.h"
#include "gate/config.h"
#include "policy/registry.h"
#include "policy/torch/settings.h"
#include "report/run_report.h"
#include "report/tune_report.h"
#include "sim/profile.h"
#include "sim/sim_device.h"
#include "sweep/shard_file.h"
#include "system/environment.h"
#include "trace/limits.h"
#include "trace/load.h"
#include "trace/trace_writer.h"
#include "what_if/apply.h"
#include "what_if/changed_trace.h"

namespace vkpool {
namespace {

/// What a file gives: a trace and its copy, or else a message.
struct Reading {
  std::optional<Trace> trace;
  std::string copy;
  std::string digest;
};

Reading read_with_copy(std::string_view text, const std::string& format, size_t threads) try {
  TraceWriter writer(/*anonymize=*/text.size() % 2 == 0);
  Trace trace = load_trace_text(text, {.format = format, .copy = &writer, .threads = threads});
  std::string digest = trace.fingerprint() + join(trace.warnings);
  for (const TraceRequest& request : trace.requests) digest += fmt::format(" {}", request.line);
  std::string copy = std::move(writer).finish(trace, "-");
  return {std::move(trace), std::move(copy), std::move(digest)};
} catch (const InputError& error) {
  return {.digest = error.what()};
}

/// Whatever loads must also convert to a trace that loads strictly, with the same demand. Batches
/// must give the same events and messages as the splitter alone.
void fuzz_trace(const std::string& format, std::string_view text) {
  const Reading read = read_with_copy(text, format, 1);
  if (format.empty()) {
    const Reading split = read_with_copy(text, format, 0);
    if (split.digest != read.digest || split.copy != read.copy) std::abort();
  }
  if (!read.trace) return;
  const Trace& trace = *read.trace;
  const Trace again = load_trace_text(read.copy);
  if (again.requests.size() != trace.requests.size() ||
      again.peak_live_bytes() != trace.peak_live_bytes())
    std::abort();
}

/// Whatever is accepted must also give a legal replay.
void replay_sample(const PolicyFactory& policy, const DeviceProfile& profile) {
  static const Trace trace = load_trace_text(
      R"([{"op":"alloc","id":1,"size":1000,"alignment":256},{"op":"alloc","id":2,"size":30000000,"prefer":"host_visible"},
    {"op":"return","id":1},{"op":"alloc","id":3,"image":{"extent":[33,33],"format":"R8_UINT"}},{"op":"return","id":2},{"op":"clear"},{"op":"alloc","id":4,"size":7}])");
  SimDevice device(profile.info, profile.rules);
  if (replay(trace, policy, device).status() == Status::corrupt) std::abort();
}

/// Whatever is accepted as the only shard must also give a report.
void report_on_shard(const Json& json) {
  ShardFile read = read_shard(json);
  if (read.shard.count > 1 || !read.sweep.has_usable_file()) return;
  const SweepConclusion whole = conclude(std::move(read.sweep));
  if (whole.tuning) {
    tune_document(whole.reports.front(), *whole.tuning, Medium::page);
  } else {
    compare_document(whole.reports, whole.comparisons, Medium::page);
  }
}

/// A baseline that is accepted must be accepted again once it is rewritten.
void fuzz_gate_file(const std::string& parser, std::string_view text) {
  static const std::string path =
      (std::filesystem::temp_directory_path() / ("vkpool-fuzz-" + parser)).string();
  std::ofstream(path) << text;
  if (parser == "limits") {
    read_limits_file(path).limits_for("trace", "bump", {}).highest_heap();
    return;
  }
  const Baseline baseline = read_baseline(path);
  std::vector<Json> entries;
  entries.reserve(baseline.entries.size());
  for (const Baseline::Entry& entry : baseline.entries) entries.push_back(entry.json);
  std::ofstream(path) << format_baseline(
      entries, {baseline.devices.begin(), baseline.devices.end()}, baseline.caveats);
  try {
    read_baseline(path);
  } catch (const InputError&) {
    std::abort();
  }
}

/// The first byte picks one of the parsers of an option's value.
void fuzz_value(std::string_view text) {
  if (text.empty()) return;
  const std::string_view value = text.substr(1);
  TraceLimits limits;
  switch (text[0]) {
    case 's': format_exact_size(parse_size(value)); break;
    case 'r': parse_ratio(value); break;
    case 'p': format_percent(parse_rate(value).value()); break;
    case 'f': parse_factor(value); break;
    case 't': parse_seconds(value); break;
    case 'c': format_count(parse_count(value)); break;
    case 'l': set_input_limits(value, limits); break;
    default: shorten(printable(value), 10);
  }
}

/// The first byte picks a change, and the rest is its value.
void fuzz_change(std::string_view text) {
  static const Trace trace = load_trace_text(R"json([{"op":"mark","name":"step"},
    {"op":"alloc","id":1,"size":1000,"tag":"kv cache","role":"weights","stack":["f (model.py:12)"]},
    {"op":"alloc","id":2,"size":300,"tag":"tex_1","module":"a.b"},{"op":"use","id":2},{"op":"return","id":2},
    {"op":"mark","name":"step"},{"op":"alloc","id":3,"size":400,"tag":"tex_2"},{"op":"use","id":1}])json");
  if (text.empty()) return;
  const auto& options = change_options();
  const ChangeKind kind = options[static_cast<uint8_t>(text[0]) % options.size()].kind;
  static const TraceIndex index(trace);
  static const Usage usage(trace);
  Draft draft(index, usage);
  changed_trace(draft, apply_changes(draft, {parse_change(kind, text.substr(1))}));
}

void fuzz_setting(const std::string& parser, std::string_view text) try {
  if (parser == "baseline" || parser == "limits") return fuzz_gate_file(parser, text);
  if (parser == "values") return fuzz_value(text);
  if (parser == "change") return fuzz_change(text);
  if (parser == "torch-conf") {
    unmodelled_keys(text);
    read_torch_settings(options_in_conf(change_conf(text, options_in_conf(text))));
    return;
  }
  if (to_lower(text).find("plugin") != std::string::npos) return;
  if (parser == "options") return replay_sample(parse_policy(text), {ideal_device_info()});
  if (parser == "vary") {
    const size_t space = std::min(text.find(' '), text.size());
    const std::string policy(text.substr(0, space));
    parse_policy(policy);
    parse_policy(make_space(policy, {std::string(text.substr(space))}, 8).settings.back().policy);
    return;
  }
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') >= 200) return;
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (parser == "profile") replay_sample(parse_policy("tlsf"), read_profile(json));
  if (parser == "shard") report_on_shard(json);
} catch (const InputError&) {
  return;
}

}  // namespace
}  // namespace vkpool

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string parser = vkpool::environment("VKPOOL_FUZZ").value_or("json");
  const bool native = parser == "json" || parser == "csv";
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  static const bool foreign = std::ranges::count(vkpool::trace_format_names(), parser) > 0;
  if (native || foreign) {
    vkpool::fuzz_trace(native ? "" : parser, text);
  } else {
    vkpool::fuzz_setting(parser, text);
  }
  return 0;
}
