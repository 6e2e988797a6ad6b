#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "run/options.h"

namespace vkpool {

/// What `replay`, `gate` and `diff` run unless they are told otherwise.
inline std::vector<std::string> core_policies() { return {"shape-pool", "size-multimap", "bump"}; }

/// Loads one trace, with what every report on it says.
Trace load_for_report(const std::string& file, const LoadOptions& options);
/// Does the same, and passes its warnings on.
Trace load_and_warn(const std::string& file, const LoadOptions& options, Observer& observer);

/// The words that make a command read this file as these options do.
std::string words_to_read(const std::string& file, const RunOptions& options);
/// The same without the file.
std::string options_to_read(const RunOptions& options);

std::vector<std::string> device_kinds();
std::string parse_device_kind(std::string_view text);

/// Parses `names`, or `defaults` if there are none, dropping repeats. Throws an InputError.
std::vector<NamedPolicy> parse_policies(const std::vector<std::string>& names,
                                        const std::vector<std::string>& defaults,
                                        Observer& observer);

/// Puts `recorded` last if the trace has reservations, and otherwise removes it.
std::vector<NamedPolicy> with_recorded(std::vector<NamedPolicy> policies, const Trace& trace);

/// The device that the options name, or else `usual`. Throws an InputError if they name several.
Backend open_backend(const DeviceOptions& options, std::string_view usual, bool verify,
                     Observer& observer);
/// Opens each device that the options name, or else those in `usual`, dropping repeats.
std::vector<Backend> open_backends(const DeviceOptions& options,
                                   const std::vector<std::string>& usual, bool verify,
                                   Observer& observer);
/// How many runs may go at once, if the user wants `jobs`. A real device takes one at a time.
size_t threads_for(const std::vector<Backend>& backends, std::optional<uint64_t> jobs);

/// Every device that the options allow. Without a driver there are only the simulated ones, and a
/// warning, unless a real one was asked for.
std::vector<DeviceListing> list_devices(const DeviceOptions& options, Observer& observer);

}  // namespace vkpool
