#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/listings.h"
#include "target/target.h"
namespace vkpool {

std::vector<std::string> device_kinds();
std::string parse_device_kind(std::string_view text);

/// `names`, or `defaults` if there are none, each once. Throws an InputError.
std::vector<NamedPolicy> parse_policies(const std::vector<std::string>& names,
                                        const std::vector<std::string>& defaults);

/// With `recorded` last if the trace has reservations, and otherwise without it.
std::vector<NamedPolicy> with_recorded(std::vector<NamedPolicy> policies, const Trace& trace);

/// The device that the options name, or else `usual`. Throws an InputError if they name several.
Target open_target(const TargetOptions& options, std::string_view usual, bool verify);
/// Each that they name, or else those of `usual`, once.
std::vector<Target> open_targets(const TargetOptions& options,
                                 const std::vector<std::string>& usual, bool verify);
/// How many runs may go at once, if the user wants `jobs`. A real device takes one at a time.
size_t threads_for(const std::vector<Target>& targets, std::optional<uint64_t> jobs);

/// Every device that the options allow. Without a driver there are only the simulated ones, and a
/// warning, unless a real one was asked for.
std::vector<DeviceListing> list_devices(const TargetOptions& options);

}  // namespace vkpool
