#include <absl/strings/numbers.h>

#include <algorithm>

#include "sim/profile_parts.h"
#include "sim/sim_device.h"

namespace vkpool {
namespace {

bool is_wanted(const std::string& key) {
  constexpr std::array kOthers{
      "deviceName",  "deviceType",  "driverInfo",    "driverVersionText",
      "memoryHeaps", "memoryTypes", "sparseBinding", "sparseAddressSpaceSize"};
  return std::ranges::count(kOthers, key) + std::ranges::count(kLimitNames, key) > 0;
}

/// The layouts differ in where things are, but not in what they are called. Reports also list the
/// properties of extensions as objects with a name and a value.
void collect_facts(const Json& json, Json& facts) {
  const auto keep_first = [&](const std::string& key, const Json& value) {
    if (!facts.contains(key)) facts[key] = value;
  };
  if (has_value(json, "name") && json["name"].is_string() && has_value(json, "value") &&
      is_wanted(json["name"]))
    keep_first(json["name"], json["value"]);
  for (const auto& [key, value] : json.items()) {
    if (is_wanted(key) && !value.is_null()) {
      keep_first(key, value);
    } else if (value.is_structured()) {
      collect_facts(value, facts);
    }
  }
}

Json facts_in(const Json& json) {
  Json facts = Json::object();
  if (json.is_object()) collect_facts(json, facts);
  return facts;
}

/// A profile builds on the others that it names, and its own capabilities come after theirs.
void add_capabilities(const Json& file, const Json& profile, std::vector<std::string>& seen,
                      Json& facts) {
  for (const Json& base : profile.value("profiles", Json::array())) {
    if (!base.is_string() || !file["profiles"].contains(base) ||
        std::ranges::count(seen, base.get<std::string>()) > 0)
      continue;
    seen.push_back(base);
    add_capabilities(file, object_at(file["profiles"], seen.back().c_str()), seen, facts);
  }
  for (const Json& entry : list_at(profile, "capabilities")) {
    // A list offers alternatives, any of which will do.
    const Json& name = entry.is_array() && !entry.empty() ? entry.front() : entry;
    if (name.is_string() && file["capabilities"].contains(name))
      facts.update(facts_in(file["capabilities"][name.get<std::string>()]));
  }
}

Json facts_of_vulkan_profile(const Json& file, std::vector<std::string>& gaps) {
  constexpr size_t kMostProfiles = 256;
  const Json& profiles = object_at(file, "profiles");
  if (profiles.empty() || profiles.size() > kMostProfiles)
    fail("'profiles' must have from 1 to {} entries", kMostProfiles);
  const std::string name = profiles.begin().key();
  if (profiles.size() > 1)
    gaps.push_back(
        fmt::format("has {} profiles, and the first, {}, is used", profiles.size(), quote(name)));
  const Json& profile = object_at(profiles, name.c_str());
  Json facts{{"deviceName", profile.value("label", Json(name))}};
  std::vector<std::string> seen{name};
  add_capabilities(file, profile, seen, facts);
  return facts;
}

/// Reports write large numbers as text, in decimal or in hexadecimal, and older ones write 2^32 - 1
/// as -1.
Json as_number(const Json& value) {
  if (value.is_number_integer() && !value.is_number_unsigned() && value >= INT32_MIN)
    return static_cast<uint32_t>(value.get<int32_t>());
  if (!value.is_string()) return value;
  const std::string text = to_lower(value.get<std::string>());
  uint64_t number = 0;
  return (text.starts_with("0x") ? absl::SimpleHexAtoi(text, &number)
                                 : absl::SimpleAtoi(text, &number))
             ? Json(number)
             : value;
}

DeviceLimits limits_of(const Json& facts, std::vector<std::string>& gaps) {
  Json limits = Json::object();
  std::vector<std::string> unlimited;
  std::vector<std::string> usual;
  for (const std::string name : kLimitNames) {
    // A driver without the extension leaves its limit at 0.
    if (facts.contains(name) && as_number(facts[name]) != 0) {
      limits[name] = as_number(facts[name]);
    } else if (name.starts_with("max")) {
      unlimited.push_back(name);
    } else {
      usual.push_back(name);
    }
  }
  if (!unlimited.empty())
    gaps.push_back(
        fmt::format("has no {}, so there is no such limit", join_alternatives(unlimited)));
  if (!usual.empty())
    gaps.push_back(
        fmt::format("has no {}, so the value of `sim` is used", join_alternatives(usual)));
  return read_limits(limits);
}

/// No report has the page size, so the usual one is assumed.
std::optional<SparseLimits> sparse_limits_of(const Json& facts) {
  const Json feature = as_number(facts.value("sparseBinding", Json()));
  if (feature != true && feature != 1) return std::nullopt;
  const Json space = as_number(facts.value("sparseAddressSpaceSize", Json()));
  return SparseLimits{.address_space = whole_number_in(space).value_or(kUnlimited)};
}

void read_memory(const Json& facts, DeviceInfo& info) {
  const auto with_numbers = [](Json object) {
    for (Json& value : object) value = as_number(value);
    return object;
  };
  for (const Json& listed : list_at(facts, "memoryHeaps")) {
    const Json heap = with_numbers(listed);
    info.heaps.push_back({count_at(heap, "size"), (count_at(heap, "flags") & 1) != 0});
  }
  for (const Json& listed : list_at(facts, "memoryTypes")) {
    const Json type = with_numbers(listed);
    add_type(count_at(type, "heapIndex"), read_memory_flags(type, "propertyFlags"), info);
  }
}

std::string source_of(const Json& json) {
  if (json.contains("environment")) return "a report of vulkan.gpuinfo.org";
  return json.contains("capabilities") ? "a Vulkan Profiles file" : "vulkaninfo";
}

}  // namespace

DeviceProfile read_foreign_profile(const Json& json) {
  std::vector<std::string> gaps;
  const Json facts = has_value(json, "capabilities") && has_value(json, "profiles")
                         ? facts_of_vulkan_profile(json, gaps)
                         : facts_in(json);
  if (!facts.contains("deviceName")) {
    fail(
        "this is no device profile. vkpool reads those of `vkpool devices --export` and "
        "`vulkaninfo --json`, reports from vulkan.gpuinfo.org, and Vulkan Profiles");
  }
  DeviceProfile profile{{.name = text_at(facts, "deviceName"),
                         .limits = limits_of(facts, gaps),
                         .source = source_of(json),
                         .sparse = sparse_limits_of(facts)}};
  DeviceInfo& info = profile.info;
  const Json type = facts.value("deviceType", Json());
  info.integrated = type == 1 || type == "VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU";
  for (const char* key : {"driverVersionText", "driverInfo"}) {
    if (has_value(facts, key) && facts[key].is_string() && !text_at(facts, key).empty())
      info.driver = text_at(facts, key);
  }
  if (facts.contains("memoryHeaps") && !facts["memoryHeaps"].empty()) {
    read_memory(facts, info);
  } else {
    const DeviceInfo ideal = ideal_device_info();
    std::tie(info.heaps, info.types, info.ideal) = std::tie(ideal.heaps, ideal.types, ideal.ideal);
    gaps.insert(gaps.begin(),
                "lists no heaps or memory types, so one unlimited type serves every request, and "
                "only --budget can say what fits");
  }
  if (!gaps.empty()) profile.assumptions = "The device's file " + join(gaps, ". It ") + '.';
  return profile;
}

}  // namespace vkpool
