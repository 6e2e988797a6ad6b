#include <deque>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "engine/recorded.h"
#include "plan/trace_plan.h"
#include "policy/plugin.h"
#include "policy/registry.h"
#include "report/listings.h"
#include "run/setup.h"
#include "system/this_process.h"

namespace vkpool {

ExitCode devices_command(const Arguments& arguments) {
  if (const auto& file = arguments.export_file) {
    if (arguments.output.file) fail("--export writes only the profile; drop -o");
    const DeviceProfile profile = on_console([&](Observer& console) {
      return open_backend(arguments.run.device, "vulkan", /*verify=*/false, console).profile();
    });
    write_output(*file, profile_text(profile));
    if (*file != "-")
      print_note(fmt::format("wrote {} to {}; simulate it with -d sim:{}", profile.info.name, *file,
                             *file));
    return kExitOk;
  }
  std::vector<DeviceListing> devices;
  const Output output(arguments.output,
                      {.document = [&](Medium) { return devices_document(devices); },
                       .json = [&] { return devices_json(devices); }});
  devices =
      on_console([&](Observer& console) { return list_devices(arguments.run.device, console); });
  output.write();
  return kExitOk;
}

ExitCode policies_command(const Arguments& arguments) {
  std::vector<PolicyListing> policies;
  std::deque<Plugin> plugins;
  for (const std::string& name : arguments.run.policies) {
    const auto settings = plugin_settings(name);
    if (!settings) fail("policies lists the built-in ones; its -p takes plugin:path=FILE");
    ConsoleObserver().before_plugin();
    const Plugin& plugin = plugins.emplace_back(*settings);
    policies.push_back({name, plugin.name(), plugin.options()});
  }
  for (const PolicyInfo& policy : all_policies()) {
    policies.push_back({policy.name, policy.summary, policy.options, policy.unavailable});
  }
  policies.push_back(
      {kPlannedPolicy,
       "The offsets of `vkpool plan`: one arena, with every handle made at the start",
       kPlannedOptions,
       {},
       /*online=*/false});
  policies.push_back({kRecordedPolicy,
                      "What the traced program's own allocator did, from reserve and release",
                      {},
                      {},
                      /*online=*/false});
  Output(arguments.output, {.document = [&](Medium) { return policies_document(policies); },
                            .json = [&] { return policies_json(policies); },
                            .csv = [&] { return policies_csv(policies); }})
      .write();
  return kExitOk;
}

}  // namespace vkpool
