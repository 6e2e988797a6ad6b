#include "trace/meta.h"

#include <algorithm>
#include <array>

#include "core/json_file.h"
#include "trace/intent.h"

namespace vkpool {
namespace {

/// Runs `read` on the JSON, unless it is invalid or of another form.
template <typename Read>
void try_to_read(std::string_view text, Read read) {
  try {
    read(Json::parse(text));
  } catch (const Json::exception&) {
    return;
  } catch (const InputError&) {
    return;
  }
}

uint64_t size_at(const Json& json, const char* key) { return require_size(count_at(json, key)); }

HeldMemory read_held(const Json& json) {
  return {size_at(json, "reserved"),     size_at(json, "free"),
          size_at(json, "largest_hole"), size_at(json, "pinned_block"),
          size_at(json, "pinned_free"),  count_or_null(json, "pin"),
          json.value("assumed", false)};
}

void read_refused(const Json& json, Trace& trace) {
  RefusedRequest refused{.step = static_cast<uint32_t>(
                             std::min<uint64_t>(count_at(json, "step"), trace.events.size())),
                         .size = size_at(json, "size"),
                         .stream = static_cast<uint32_t>(
                             std::min<uint64_t>(count_at(json, "stream"), trace.requests.size())),
                         .tag = json.value("tag", ""),
                         .stack = json.value("stack", "")};
  if (has_value(json, "device_free")) refused.device_free_bytes = size_at(json, "device_free");
  if (has_value(json, "held")) {
    HeldMemory& held = refused.held.emplace(read_held(json["held"]));
    if (held.pin >= trace.requests.size()) held.pin.reset();
  }
  if (!trace.refused) trace.refused = std::move(refused);
}

void read_caveats(const Json& json, Trace& trace) {
  std::vector<Caveat> caveats;
  for (const Json& each : json) {
    caveats.push_back({text_at(each, "kind"), text_at(each, "text"),
                       count_or_null(each, "unexplained_bytes").value_or(0)});
  }
  trace.caveats = std::move(caveats);
}

void read_uncounted(const Json& json, Trace& trace) {
  for (const auto& [reason, count] : json.items()) {
    if (json.is_object() && count.is_number_unsigned() && count > 0)
      trace.uncounted.try_emplace(reason, count.get<uint64_t>());
  }
}

void read_swapchain(const Json& json, Trace& trace) {
  if (const auto bytes = whole_number_in(json)) trace.swapchain_bytes = require_size(bytes);
}

Json refused_json(const RefusedRequest& refused, bool anonymize) {
  Json json{{"step", refused.step}, {"size", refused.size}, {"stream", refused.stream}};
  if (!anonymize) json.update({{"tag", refused.tag}, {"stack", refused.stack}});
  if (refused.device_free_bytes) json["device_free"] = *refused.device_free_bytes;
  if (refused.held) json["held"] = Json::parse(to_json_text(*refused.held));
  return json;
}

/// A caveat's own text may be anyone's, so an anonymous trace says only what the kind means.
std::optional<std::string_view> meaning_of(std::string_view kind) {
  using namespace caveat_kind;
  using Meaning = std::pair<std::string_view, std::string_view>;
  constexpr auto kMeanings = std::to_array<Meaning>({
      {kNoHistory, "The trace is one moment, with no lifetimes."},
      {kOlderMemory, "The trace begins with memory that is older than it."},
      {kUncounted, "The trace leaves some resources out."},
      {kLowerBound, "The trace cannot see some of the program's memory."},
      {kInconsistent, "The trace contradicts itself."},
      {kFailedRequest, "The program was refused a request, which is in no figure."},
      {kMemoryGuessed, "The trace does not show what kind of memory the program wanted."},
      {kCutShort, "The recording was cut short, so the real peak may be higher."},
      {kUnseenExit, "The recorded process may have crashed, so the real peak may be higher."},
      {kStoppedEarly, "The recording may have been stopped while the program was still loading."},
      {kChangedProgram, "The recorder changed how the program ran."},
      {kUnseenUses, "The trace lacks some uses, so memory may be needed longer than it shows."},
      {kGraphOnly, "The trace follows a model's graph, and a runtime may need less or more."},
      {kWhatIf, "This is not a recording. `vkpool what-if` made it by changing one."},
      {kPrivatePools, "Some of the program's memory is in private pools, which a replay shares."},
  });
  const auto found = std::ranges::find(kMeanings, kind, &Meaning::first);
  return found == kMeanings.end() ? std::nullopt : std::optional(found->second);
}

Json caveats_json(const std::vector<Caveat>& caveats, bool anonymize) {
  Json list = Json::array();
  for (const Caveat& caveat : caveats) {
    const auto text = anonymize ? meaning_of(caveat.kind) : caveat.text;
    if (!text) continue;
    list.push_back({{"kind", caveat.kind}, {"text", *text}});
    if (caveat.unexplained_bytes > 0) list.back()["unexplained_bytes"] = caveat.unexplained_bytes;
  }
  return list;
}

}  // namespace

std::optional<HeldMemory> parse_held_memory(std::string_view json) {
  std::optional<HeldMemory> held;
  try_to_read(json, [&](const Json& parsed) { held = read_held(parsed); });
  return held;
}

void read_meta(Trace& trace) {
  const auto read_key = [&](const char* key, void (*read)(const Json&, Trace&)) {
    if (const auto found = trace.meta.find(key); found != trace.meta.end())
      try_to_read(found->second, [&](const Json& json) { read(json, trace); });
  };
  read_key("uncounted", read_uncounted);
  read_key("swapchain_bytes", read_swapchain);
  read_key("refused", read_refused);
  read_key("caveats", read_caveats);
}

std::map<std::string, std::string> meta_to_write(const Trace& trace, bool anonymize) {
  std::map<std::string, std::string> meta;
  const auto set = [&](const char* key, const Json& json) {
    meta[key] = json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  };
  // Without a name of its own, an anonymous trace takes that of its file.
  if (!anonymize) {
    meta = trace.meta;
    std::erase_if(meta, [](const auto& entry) { return to_lower(entry.first) == "name"; });
    if (!trace.name.empty()) set("name", trace.name);
    if (!trace.uncounted.empty()) set("uncounted", trace.uncounted);
  }
  for (const char* key : {kStatedMemoryKey, kMappingsKey, kRecordedMemoryKey}) {
    if (trace.meta.contains(key)) set(key, true);
  }
  if (trace.swapchain_bytes) set("swapchain_bytes", *trace.swapchain_bytes);
  if (trace.refused) set("refused", refused_json(*trace.refused, anonymize));
  if (!trace.caveats.empty()) set("caveats", caveats_json(trace.caveats, anonymize));
  return meta;
}

}  // namespace vkpool
