#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "analysis/leaks.h"
#include "support/helpers.h"
#include "trace/trace_builder.h"

namespace vkpool::test {
namespace {

/// One way to hide a leak.
struct Disguise {
  const char* name = "";
  bool returned_at_exit = false;
  bool shares_tag = false;
  bool now_and_then = false;
  bool once_a_level = false;
  bool no_tags = false;
  bool no_marks = false;
  bool more_marks = false;
};

const std::vector<Disguise>& disguises() {
  static const std::vector<Disguise> all{
      {.name = "plain"},
      {.name = "teardown", .returned_at_exit = true},
      {.name = "shared tag", .returned_at_exit = true, .shares_tag = true},
      {.name = "now and then", .now_and_then = true},
      {.name = "once a level", .returned_at_exit = true, .once_a_level = true},
      {.name = "no tags", .no_tags = true},
      {.name = "no marks", .no_marks = true},
      {.name = "several marks", .more_marks = true}};
  return all;
}

/// Copies a trace in a disguise, with or without a leak of 0.5% of its live peak.
class Planter {
 public:
  Planter(const TraceIndex& index, const Repetitions& repetitions, const Disguise& disguise,
          uint64_t seed)
      : index_(index), trace_(index.trace()), disguise_(disguise), random_(seed) {
    const auto count = static_cast<uint32_t>(repetitions.all.size());
    for (uint32_t each = 0; each < count; ++each) {
      const uint32_t stride = count / (disguise.once_a_level ? 4 : 6);
      const bool due = disguise.now_and_then
                           ? each % stride == 0
                           : !disguise.once_a_level || each % stride == stride / 2;
      const uint32_t late = disguise.now_and_then ? static_cast<uint32_t>(random_() % stride) : 0;
      if (due && each + late < count) places_.insert(repetitions.all[each + late].first_event);
    }
    const auto any_request = static_cast<uint32_t>(random_() % index.request_count());
    tag_ = disguise.shares_tag ? trace_.labels[index.tag(any_request)] : "planted";
    if (disguise.no_tags) tag_.clear();
  }

  const std::string& tag() const { return tag_; }

  Trace copy(bool leaking) const {
    TraceBuilder builder("planted", {});
    const uint64_t size = divide_up(index_.peak_bytes() / 200, places_.size()) | 1;
    std::vector<uint64_t> planted;
    auto place = places_.begin();
    for (const Event& event : trace_.events) {
      copy_event(event, builder);
      for (; leaking && place != places_.end() && *place <= event.index; ++place) {
        const uint64_t id = planted.emplace_back(index_.request_count() + planted.size());
        builder.add({.id = {id}, .size = size, .tag = tag_}, 0);
      }
    }
    for (const uint64_t id : planted) {
      if (disguise_.returned_at_exit) builder.add({RawOp::give_back, {id}}, 0);
    }
    return std::move(builder).finish();
  }

 private:
  void copy_event(const Event& event, TraceBuilder& builder) const {
    if (event.op == Op::give_back) builder.add({RawOp::give_back, {event.subject}}, 0);
    if (event.op == Op::alloc) {
      const uint32_t tag = disguise_.no_tags ? 0 : index_.tag(event.subject);
      builder.add(
          {.id = {event.subject}, .size = index_.bytes(event.subject), .tag = trace_.labels[tag]},
          0);
    }
    if (event.op != Op::mark || disguise_.no_marks) return;
    builder.add({.op = RawOp::mark, .name = trace_.labels[trace_.phases[event.subject].name]}, 0);
    for (const char* name : {"forward", "backward"}) {
      if (disguise_.more_marks) builder.add({.op = RawOp::mark, .name = name}, 0);
    }
  }

  const TraceIndex& index_;
  const Trace& trace_;
  const Disguise& disguise_;
  std::mt19937_64 random_;
  std::set<uint32_t> places_;
  std::string tag_;
};

struct Tallies {
  size_t traces = 0;
  size_t planted = 0;
  size_t found = 0;
  size_t clean = 0;
};

/// What it calls a leak, and whom it blames; nothing if it sees none.
std::optional<std::string> blamed_in(const Trace& trace) {
  const Leaks leaks = find_leaks(TraceIndex(trace), kDefaultWarmup);
  if (leaks.verdict() != true) return std::nullopt;
  return trace.labels[leaks.leaked.by_tag.front().key];
}

void plant_in(const std::filesystem::path& file, Tallies& tallies) {
  Trace trace;
  // These leak as they are, or are no traces.
  if (file.filename().string().find("leak") != std::string::npos &&
      !file.string().ends_with("none.jsonl.zst"))
    return;
  if (error_of([&] { trace = load_trace(file.string()); }) != "no error") return;
  CHECK_MESSAGE(!blamed_in(trace), file, " is called a leak");
  ++tallies.clean;
  const TraceIndex index(trace);
  const Repetitions repetitions = find_repetitions(index, kDefaultWarmup);
  if (repetitions.count() < 8 || index.request_count() == 0) return;
  ++tallies.traces;
  std::set<uint32_t> busy;
  const Leaks leaks = find_leaks(index, kDefaultWarmup);
  for (const auto& [born, ended] : leaks.lives) busy.insert(born);
  for (const Disguise& disguise : disguises()) {
    // Where most frames ask for nothing, their marks are all that repeats.
    if (disguise.no_marks && busy.size() < repetitions.all.size() * 3 / 4) continue;
    const Planter planter(index, repetitions, disguise, tallies.planted++);
    const std::optional<std::string> blamed = blamed_in(planter.copy(true));
    const bool found = blamed == planter.tag();
    tallies.found += found ? 1 : 0;
    WARN_MESSAGE(found, file, ", ", std::string(disguise.name), ": blamed is ",
                 blamed.value_or("nothing"));
  }
}

void plant_in_all(const std::vector<std::string>& folders) {
  std::set<std::filesystem::path> files;
  for (const std::string& folder : folders) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (has_trace_extension(entry.path().string())) files.insert(entry.path());
    }
  }
  Tallies tallies;
  for (const auto& file : files) plant_in(file, tallies);
  MESSAGE(tallies.found, " of ", tallies.planted, " found in ", tallies.traces, " traces; ",
          tallies.clean, " unplanted traces");
  CHECK_GE(tallies.traces, 15);
  CHECK_GE(100 * tallies.found, 99 * tallies.planted);
}

TEST_CASE("planted leaks are found in the bundled traces, and no other is claimed") {
  plant_in_all({source_path("traces"), source_path("tests/data")});
}

TEST_CASE("planted leaks are found in the shared traces, and no other is claimed") {
  const std::string shared = source_path("../shared/");
  SKIP_UNLESS(std::filesystem::exists(shared), "../shared is not there");
  plant_in_all({shared + "traces", shared + "cases", shared + "public/snapshots"});
}

}  // namespace
}  // namespace vkpool::test
