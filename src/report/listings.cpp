#include "report/listings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.h"
#include "core/vulkan_flags.h"
#include "report/result_cells.h"
#include "results/result_json.h"

namespace vkpool {
namespace {

Table limits_table(const DeviceInfo& device) {
  const DeviceLimits& limits = device.limits;
  const auto or_none = [](uint64_t limit, std::string (*format)(uint64_t)) {
    return limit == kUnlimited ? "none" : format(limit);
  };
  Table table{{{"limit", Align::left}, {"value", Align::left}},
              {{"maxMemoryAllocationCount", or_none(limits.max_allocation_count, format_count)},
               {"maxMemoryAllocationSize", or_none(limits.max_allocation_size, format_exact_size)},
               {"maxBufferSize", or_none(limits.max_buffer_size, format_exact_size)},
               {"bufferImageGranularity", format_count(limits.granularity)},
               {"nonCoherentAtomSize", format_count(limits.atom_size)},
               {"minStorageBufferOffsetAlignment", format_count(limits.storage_offset_alignment)}}};
  const std::optional<SparseLimits>& sparse = device.sparse;
  table.rows.push_back(
      {"sparseBinding",
       sparse ? "yes, in pages of " + format_exact_size(sparse->page_size) : "no"});
  if (sparse)
    table.rows.push_back(
        {"sparseAddressSpaceSize", or_none(sparse->address_space, format_exact_size)});
  return table;
}

std::string describe_bind_cost(const BindCost& cost) {
  const auto in_ms = [](double seconds) { return fmt::format("{:.3f} ms", seconds * 1000); };
  return fmt::format(
      "A sparse bind of {} scattered pages takes {} at first, and {} with about {} bound. "
      "Allocating as much memory takes {}.",
      cost.pages_per_view, in_ms(cost.first_seconds), in_ms(cost.last_seconds),
      format_counted(cost.views, "view"), in_ms(cost.allocation_seconds));
}

Table memory_table(const DeviceInfo& device) {
  Table table{{{"memory type"}, {"heap"}, {"heap MB"}, {"properties", Align::left}}};
  for (size_t index = 0; index < device.types.size(); ++index) {
    const MemoryType& type = device.types[index];
    const uint64_t size = device.heaps[type.heap].size;
    table.rows.push_back({std::to_string(index), std::to_string(type.heap),
                          size == kUnlimited ? "unlimited" : format_mb(size),
                          device.ideal ? "any" : format_flags(FlagSet::memory, type.flags)});
  }
  return table;
}

std::vector<uint32_t> allowed_types(const DeviceInfo& device, const Requirements& requirements) {
  std::vector<uint32_t> types;
  for (uint32_t index = 0; index < device.types.size(); ++index) {
    if ((requirements.type_bits >> index & 1) != 0) types.push_back(index);
  }
  return types;
}

Table probe_table(const DeviceListing& device) {
  Table table{{{"probed usage", Align::left},
               {"bytes"},
               {"required"},
               {"alignment"},
               {"memory types", Align::left}}};
  for (const Probe& probe : device.probes) {
    const Requirements& needs = probe.requirements;
    table.rows.push_back({probe.usage, format_count(probe.bytes), format_count(needs.size),
                          format_count(needs.alignment),
                          fmt::format("{}{}", fmt::join(allowed_types(device.info, needs), ", "),
                                      needs.dedicated ? " (dedicated)" : "")});
  }
  return table;
}

}  // namespace

Document policies_document(const std::vector<PolicyListing>& policies) {
  Document document;
  for (const PolicyListing& policy : policies) {
    document.emplace_back(Heading{fmt::format("{}: {}", policy.name, policy.summary)});
    if (!policy.unavailable.empty())
      document.emplace_back(
          Paragraph{"Not available: " + std::string(policy.unavailable), Tone::warning});
    Table table{{{"option", Align::left}, {"default", Align::left}, {"meaning", Align::left}}};
    for (const OptionSpec& option : policy.options) {
      table.rows.push_back({fmt::format("{}={}", option.name, placeholder(option.type)),
                            std::string(option.default_value), std::string(option.help)});
    }
    document.push_back(table.rows.empty() ? Element(Paragraph{"  no options", Tone::faint})
                                          : Element(table));
  }
  document.emplace_back(Paragraph{
      "A policy has a pool for each memory type, and on most real devices another for images."});
  document.emplace_back(
      Paragraph{"Choose one with -p NAME[:key=value,...], as in -p bump:chunk=16MB,trim=true, or "
                "load your own with -p plugin:path=FILE"});
  return document;
}

std::string policies_json(const std::vector<PolicyListing>& policies) {
  Json list = Json::array();
  for (const PolicyListing& policy : policies) {
    Json options = Json::array();
    for (const OptionSpec& option : policy.options) {
      options.push_back({{"name", option.name},
                         {"value", placeholder(option.type)},
                         {"default", option.default_value},
                         {"help", option.help}});
    }
    list.push_back({{"name", policy.name},
                    {"summary", policy.summary},
                    {"available", policy.unavailable.empty()},
                    {"online", policy.online},
                    {"options", options}});
  }
  return dump_json({{"format", "vkpool-policies"}, {"version", 1}, {"policies", list}});
}

std::string policies_csv(const std::vector<PolicyListing>& policies) {
  std::string out = csv_row({"policy", "summary", "options"});
  for (const PolicyListing& policy : policies) {
    std::vector<std::string> options;
    for (const OptionSpec& option : policy.options) {
      options.push_back(fmt::format("{}={}", option.name, option.default_value));
    }
    out += csv_row({std::string(policy.name), std::string(policy.summary), join(options, ",")});
  }
  return out;
}

Document devices_document(const std::vector<DeviceListing>& devices) {
  Document document;
  for (const DeviceListing& device : devices) {
    const std::string name =
        device.info.kind == "simulated" ? device.info.name : describe_device(device.info);
    document.emplace_back(Heading{fmt::format(
        "{}: {}{}", device.selector, name, device.is_default ? " (the default for replay)" : "")});
    if (!device.unusable.empty()) {
      document.emplace_back(Paragraph{"Not usable: " + device.unusable, Tone::warning});
      continue;
    }
    if (!device.info.source.empty())
      document.emplace_back(Paragraph{
          fmt::format("Driver {}. From {}.", device.info.driver, device.info.source), Tone::faint});
    document.emplace_back(memory_table(device.info));
    document.emplace_back(limits_table(device.info));
    if (device.bind_cost) document.emplace_back(Paragraph{describe_bind_cost(*device.bind_cost)});
    if (!device.probes.empty()) document.emplace_back(probe_table(device));
  }
  return document;
}

std::string devices_json(const std::vector<DeviceListing>& devices) {
  Json list = Json::array();
  for (const DeviceListing& device : devices) {
    Json json = to_json(device.info);
    json["selector"] = device.selector;
    json["default"] = device.is_default;
    json["unusable"] = device.unusable.empty() ? Json() : Json(device.unusable);
    json["probes"] = Json::array();
    for (const Probe& probe : device.probes) {
      json["probes"].push_back({{"usage", probe.usage},
                                {"bytes", probe.bytes},
                                {"required_bytes", probe.requirements.size},
                                {"alignment", probe.requirements.alignment},
                                {"memory_types", allowed_types(device.info, probe.requirements)},
                                {"dedicated", probe.requirements.dedicated}});
    }
    if (const auto& cost = device.bind_cost) {
      json["timing"] = {{"views", cost->views},
                        {"pages_per_view", cost->pages_per_view},
                        {"first_bind_seconds", cost->first_seconds},
                        {"last_bind_seconds", cost->last_seconds},
                        {"allocation_seconds", cost->allocation_seconds}};
    }
    list.push_back(json);
  }
  return dump_json({{"format", "vkpool-devices"}, {"version", 1}, {"devices", list}});
}

}  // namespace vkpool
