#include "sim/profile.h"

#include <algorithm>
#include <bit>
#include <filesystem>

#include "core/arithmetic.h"
#include "core/path.h"
#include "core/suggest.h"
#include "core/units.h"
#include "core/vulkan_flags.h"
#include "device/device_json.h"
#include "sim/profile_parts.h"
#include "trace/input.h"

namespace vkpool {
namespace {

// Selected fields of device reports at vulkan.gpuinfo.org, under CC BY 4.0.
#include <device_profiles.inc>

constexpr std::array kImageClassNames{"color", "depth", "linear"};

uint64_t limit_at(const Json& object, const char* key) {
  const uint64_t limit = count_or_null(object, key).value_or(kUnlimited);
  if (limit == 0) fail("'{}' must be 1 or more, or null for no limit", key);
  return limit;
}

uint64_t power_of_two(const Json& value, const char* key, uint64_t most = kMaxAlignment) {
  const uint64_t number = whole_number_in(value).value_or(0);
  if (!std::has_single_bit(number) || number > most)
    fail("'{}' must be a power of two up to {}, not {}", key, most, quote(value.dump()));
  return number;
}

uint64_t power_of_two_at(const Json& object, const char* key, uint64_t usual) {
  return has_value(object, key) ? power_of_two(object[key], key) : usual;
}

RequirementRule read_rule(const Json& json) {
  refuse_unknown_keys(json, {"alignment", "size_multiple", "extra_bytes", "memory_type_bits",
                             "extent_multiple", "exact"});
  RequirementRule rule{power_of_two_at(json, "alignment", 1),
                       power_of_two_at(json, "size_multiple", 1)};
  if (has_value(json, "extra_bytes")) rule.extra_bytes = count_at(json, "extra_bytes");
  if (rule.extra_bytes > kMaxAlignment) fail("'extra_bytes' must be at most 2^32");
  if (has_value(json, "memory_type_bits"))
    rule.type_bits = static_cast<uint32_t>(count_at(json, "memory_type_bits"));
  if (has_value(json, "extent_multiple")) {
    const Json& multiples = list_at(json, "extent_multiple");
    if (multiples.size() != 2) fail("'extent_multiple' must be [width, height]");
    for (size_t axis = 0; axis < 2; ++axis)
      rule.extent_multiple.at(axis) =
          static_cast<uint32_t>(power_of_two(multiples[axis], "extent_multiple", 1 << 16));
  }
  rule.exact = has_value(json, "exact") && json["exact"] == true;
  return rule;
}

Json rule_json(const RequirementRule& rule) {
  return {{"alignment", rule.alignment},
          {"size_multiple", rule.size_multiple},
          {"extra_bytes", rule.extra_bytes},
          {"memory_type_bits", rule.type_bits},
          {"exact", rule.exact}};
}

DeviceProfile read_own_profile(const Json& json) {
  if (has_value(json, "version")) require_first_version(json);
  DeviceProfile profile;
  DeviceInfo& info = profile.info;
  const std::vector<std::string> parts{"limits",  "heaps",  "memory_types",
                                       "buffers", "images", "sparse_binding"};
  for (const auto& [key, value] : json.items()) {
    if (key != "type" && std::ranges::count(parts, key) == 0 && closest(key, parts))
      profile.warnings.push_back(unknown_name("key", key, parts));
  }
  for (const auto& [key, text] : {std::pair("id", &info.id),
                                  {"name", &info.name},
                                  {"driver", &info.driver},
                                  {"source", &info.source}}) {
    if (has_value(json, key)) *text = text_at(json, key);
  }
  info.integrated = json.value("type", Json()) == "integrated-gpu";
  refuse_unknown_keys(object_at(json, "limits"), {kLimitNames.begin(), kLimitNames.end()});
  info.limits = read_limits(json["limits"]);
  info.sparse = read_sparse_limits(json);
  for (const Json& heap : list_at(json, "heaps")) {
    if (!heap.contains("size_bytes"))
      fail("heap {} has no 'size_bytes'; null is no limit", info.heaps.size());
    info.heaps.push_back({limit_at(heap, "size_bytes"),
                          !heap.contains("device_local") || heap["device_local"] == true});
  }
  for (const Json& type : list_at(json, "memory_types"))
    add_type(count_at(type, "heap"), read_memory_flags(type, "flags"), info);
  if (has_value(json, "buffers")) {
    for (const auto& [usage, rule] : object_at(json, "buffers").items())
      profile.rules.buffers[parse_flag(FlagSet::buffer_usage, usage)] = read_rule(rule);
  }
  if (has_value(json, "images"))
    refuse_unknown_keys(json["images"], {kImageClassNames.begin(), kImageClassNames.end()});
  for (size_t kind = 0; kind < kImageClassNames.size() && has_value(json, "images"); ++kind) {
    if (has_value(json["images"], kImageClassNames.at(kind)))
      profile.rules.images[static_cast<ImageClass>(kind)] =
          read_rule(json["images"][kImageClassNames.at(kind)]);
  }
  return profile;
}

DeviceProfile read_profile_file(const std::string& path) try {
  constexpr uint64_t kMostBytes = 64 * kMB;
  Input input(path, UINT64_MAX);
  const std::string text(input.peek(kMostBytes + 1));
  if (text.size() > kMostBytes) fail("it is over the limit of {}", format_size(kMostBytes));
  return read_profile(parse_json_text(text));
} catch (const InputError& error) {
  fail("{}: {}", printable(path), error.what());
}

}  // namespace

DeviceLimits read_limits(const Json& limits) {
  return {limit_at(limits, "maxMemoryAllocationCount"),
          limit_at(limits, "maxMemoryAllocationSize"),
          limit_at(limits, "maxBufferSize"),
          power_of_two_at(limits, "bufferImageGranularity", 1),
          power_of_two_at(limits, "nonCoherentAtomSize", 64),
          power_of_two_at(limits, "minStorageBufferOffsetAlignment", 64)};
}

/// Accepts a number or a list of names.
uint32_t read_memory_flags(const Json& type, const char* key) {
  if (type.contains(key) && type[key].is_number())
    return static_cast<uint16_t>(count_at(type, key));
  uint32_t flags = 0;
  for (const Json& name : list_at(type, key))
    flags |= parse_flag(FlagSet::memory, name.is_string() ? name.get<std::string>() : name.dump());
  return flags;
}

void add_type(uint64_t heap, uint32_t flags, DeviceInfo& info) {
  constexpr size_t kMostMemoryTypes = 32;
  constexpr size_t kMostHeaps = 16;
  if (heap >= info.heaps.size())
    fail("memory type {} is in heap {}, which is not listed", info.types.size(), heap);
  if (info.types.size() == kMostMemoryTypes || info.heaps.size() > kMostHeaps)
    fail("a device has at most {} memory types and {} heaps", kMostMemoryTypes, kMostHeaps);
  info.types.push_back({static_cast<uint32_t>(heap), flags});
}

DeviceProfile read_profile(const Json& json) {
  const bool own = json.contains("memory_types") || json.contains("heaps");
  DeviceProfile profile = own ? read_own_profile(json) : read_foreign_profile(json);
  if (profile.info.types.empty()) fail("it lists no memory type");
  profile.info.kind = "simulated";
  profile.info.estimate = !profile.rules.is_exact_for({.usage = kStorageBufferUsage});
  return profile;
}

const std::vector<DeviceProfile>& built_in_profiles() {
  static const auto profiles = [] {
    std::vector<DeviceProfile> all;
    for (const Json& json : Json::parse(kBuiltInProfiles)) all.push_back(read_profile(json));
    return all;
  }();
  return profiles;
}

DeviceProfile find_profile(const std::string& name_or_path) {
  std::vector<std::string> names;
  for (const DeviceProfile& profile : built_in_profiles()) {
    if (names.emplace_back(profile.info.id.substr(4)) ==
        replace_all(to_lower(name_or_path), "_", "-"))
      return profile;
  }
  std::error_code ignored;
  if (name_or_path.find_first_of("./") == std::string::npos &&
      !std::filesystem::exists(Path(name_or_path), ignored))
    throw InputError(unknown_name("device profile", name_or_path, names));
  DeviceProfile profile = read_profile_file(name_or_path);
  profile.info.id = "sim:" + name_or_path;
  if (profile.info.name.empty()) profile.info.name = "a profile";
  if (!profile.assumptions.empty()) profile.warnings.push_back(profile.assumptions);
  for (std::string& warning : profile.warnings)
    warning = fmt::format("{}: {}", name_or_path, warning);
  return profile;
}

std::string profile_text(const DeviceProfile& profile) {
  Json json{{"format", "vkpool-device"}, {"version", 1}};
  json.update(to_json(profile.info));
  for (const auto& [usage, rule] : profile.rules.buffers)
    json["buffers"][format_flags(FlagSet::buffer_usage, usage)] = rule_json(rule);
  for (const auto& [kind, rule] : profile.rules.images) {
    (json["images"][kImageClassNames.at(static_cast<size_t>(kind))] =
         rule_json(rule))["extent_multiple"] = rule.extent_multiple;
  }
  return json.dump(1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace vkpool
