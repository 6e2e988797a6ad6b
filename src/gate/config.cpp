#include "gate/config.h"

#include <algorithm>
#include <set>

#include "core/json_file.h"
#include "core/suggest.h"
#include "system/wildcards.h"

namespace vkpool {
namespace {

/// The members of an object, with keys as the flags spell them.
Json with_plain_keys(const Json& object) {
  if (!object.is_object()) fail(R"(expected an object such as {{"max-footprint": "512MB"}})");
  Json plain = Json::object();
  for (const auto& [key, value] : object.items()) {
    std::string_view name = trim(key);
    remove_prefix(name, "--");
    const std::string plain_key = replace_all(to_lower(name), "_", "-");
    if (plain.contains(plain_key)) fail("the key {} is given twice; keep one", quote(key));
    plain[plain_key] = value;
  }
  return plain;
}

/// A number has no exponent on the command line.
std::string as_typed(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (const auto whole = whole_number_in(value)) return std::to_string(*whole);
  const std::string text = value.dump();
  return value.is_number_float() && text.find('e') != std::string::npos
             ? fmt::format("{:.9f}", value.get<double>())
             : text;
}

Limits read_limits(const Json& object, std::vector<std::string> other_keys) {
  Limits limits;
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(other_keys, key) > 0) continue;
    const auto spec = std::ranges::find(all_limits(), key, &LimitSpec::name);
    if (spec == all_limits().end()) {
      std::ranges::copy(names_of(all_limits()), std::back_inserter(other_keys));
      throw InputError(unknown_name("key", key, other_keys));
    }
    try {
      limits.set(*spec, as_typed(value));
    } catch (const InputError& error) {
      fail("{}: {}", key, error.what());
    }
  }
  return limits;
}

LimitsFile::Override read_override(const Json& object) {
  LimitsFile::Override read{.limits = read_limits(object, {"trace", "policy"})};
  if (object.contains("trace")) read.trace = compose(text_at(object, "trace"));
  if (object.contains("policy")) read.policy = text_at(object, "policy");
  return read;
}

}  // namespace

bool LimitsFile::Override::applies_to(const std::string& trace_name,
                                      const std::string& policy_name) const {
  return matches_pattern(trace, trace_name) && matches_pattern(policy, policy_name);
}

Limits LimitsFile::limits_for(const std::string& trace, const std::string& policy,
                              const Limits& flags) const {
  Limits limits = everywhere;
  for (const Override& each : overrides) {
    if (each.applies_to(trace, policy)) limits.override_with(each.limits);
  }
  limits.override_with(flags);
  return limits;
}

LimitsFile read_limits_file(const std::string& path) {
  return read_json_file(path, [&](const Json& json) {
    const Json top = with_plain_keys(json);
    LimitsFile file{path, read_limits(top, {"overrides"})};
    if (!top.contains("overrides")) return file;
    for (const Json& each : list_at(top, "overrides")) {
      try {
        file.overrides.push_back(read_override(with_plain_keys(each)));
      } catch (const InputError& error) {
        fail("override {}: {}", file.overrides.size() + 1, error.what());
      }
    }
    return file;
  });
}

}  // namespace vkpool
