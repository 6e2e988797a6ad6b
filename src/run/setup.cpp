#include "run/setup.h"

#include <algorithm>
#include <set>

#include "advice/torch_check.h"
#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "engine/recorded.h"
#include "policy/registry.h"
#include "sim/sim_device.h"

namespace vkpool {

Trace load_for_report(const std::string& file, const LoadOptions& options) {
  Trace trace = load_trace(file, options);
  check_torch_model(trace);
  return trace;
}

Trace load_and_warn(const std::string& file, const LoadOptions& options, Observer& observer) {
  LoadOptions watched = options;
  watched.progress = observer.progress_of_reading(file);
  Trace trace = load_for_report(file, watched);
  for (const std::string& warning : trace.warnings) observer.warn(warning);
  return trace;
}

std::string options_to_read(const RunOptions& options) {
  std::string words;
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words += fmt::format(" {} {}", option, shell_word(value));
  };
  if (options.load.lenient) words += " --lenient";
  add("--from", options.load.format);
  add("--trace-device", options.load.device);
  add("--assume-memory", options.load.assume_memory);
  for (const std::string& dim : options.load.dims) add("--dim", dim);
  for (const std::string& limits : options.typed_limits) add("--limit", limits);
  return words;
}

std::string words_to_read(const std::string& file, const RunOptions& options) {
  return file_word(file) + options_to_read(options);
}

std::vector<std::string> device_kinds() {
  return {"cpu", "gpu", "integrated-gpu", "discrete-gpu", "virtual-gpu"};
}

std::string parse_device_kind(std::string_view text) {
  const std::vector<std::string> kinds = device_kinds();
  std::string kind = replace_all(to_lower(text), "_", "-");
  if (std::ranges::count(kinds, kind) == 0)
    throw InputError(unknown_name("device type", text, kinds));
  return kind;
}

std::vector<NamedPolicy> parse_policies(const std::vector<std::string>& names,
                                        const std::vector<std::string>& defaults,
                                        Observer& observer) {
  std::vector<NamedPolicy> policies;
  for (const std::string& name : names.empty() ? defaults : names) {
    if (plugin_settings(name)) observer.before_plugin();
    if (std::ranges::count(policies, name, &NamedPolicy::name) == 0)
      policies.push_back(parse_named_policy(name));
  }
  return policies;
}

std::vector<NamedPolicy> with_recorded(std::vector<NamedPolicy> policies, const Trace& trace) {
  const auto asked = std::ranges::find_if(policies, &NamedPolicy::is_recorded);
  const NamedPolicy recorded{asked == policies.end() ? kRecordedPolicy : asked->name};
  const bool nothing_else =
      std::erase_if(policies, std::mem_fn(&NamedPolicy::is_recorded)) > 0 && policies.empty();
  if (!trace.reservations.empty() || nothing_else) policies.push_back(recorded);
  return policies;
}

Backend open_backend(const DeviceOptions& options, std::string_view usual, bool verify,
                     Observer& observer) {
  if (options.devices.size() > 1)
    fail("this command takes one device; -d repeats in compare, gate and what-if");
  return std::move(open_backends(options, {std::string(usual)}, verify, observer).front());
}

std::vector<Backend> open_backends(const DeviceOptions& options,
                                   const std::vector<std::string>& usual, bool verify,
                                   Observer& observer) {
  std::vector<Backend> backends;
  std::set<std::string> ids;
  for (const std::string& device : options.devices.empty() ? usual : options.devices) {
    if (!ids.insert(backends.emplace_back(options, device, verify).info().id).second)
      backends.pop_back();
  }
  for (const Backend& backend : backends) {
    for (const std::string& warning : backend.warnings()) observer.warn(warning);
  }
  return backends;
}

size_t threads_for(const std::vector<Backend>& backends, std::optional<uint64_t> jobs) {
  constexpr uint64_t kMostThreads = 256;
  if (std::ranges::any_of(backends, &Backend::is_real)) return 1;
  return std::clamp<uint64_t>(jobs.value_or(usable_cores()), 1, kMostThreads);
}

std::vector<DeviceListing> list_devices(const DeviceOptions& options, Observer& observer) {
  if (options.devices.size() > 1) fail("devices takes one -d; without it, all are listed");
  const bool all = options.devices.empty() && real_device_option(options) == nullptr;
  const DeviceChoice choice =
      parse_device(options.devices.empty() ? "vulkan" : options.devices.front());
  std::vector<DeviceListing> listings;
  try {
    if (choice.real) listings = list_real_devices(options.vulkan, choice.selector, options.kind);
  } catch (const DeviceError& error) {
    if (!all) throw;
    observer.warn(error.what());
  }
  if (!choice.real && !choice.selector.empty()) {
    const DeviceInfo info = open_backend(options, "", /*verify=*/false, observer).info();
    return {{info.id, info}};
  }
  if (!all && choice.real) return listings;
  listings.push_back({"sim", ideal_device_info()});
  for (const DeviceProfile& profile : built_in_profiles())
    listings.push_back({profile.info.id, profile.info});
  return listings;
}

}  // namespace vkpool
