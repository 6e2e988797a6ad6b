#include <fmt/format.h>

#include "core/text.h"
#include "support/helpers.h"
#include "support/property.h"
#include "trace/trace_events.h"
#include "trace/trace_writer.h"
#include "what_if/apply.h"
#include "what_if/changed_trace.h"

namespace vkpool::test {
namespace {

using enum ChangeKind;
using Changes = std::vector<std::pair<ChangeKind, std::string>>;

struct Changed {
  Trace trace;
  std::vector<Effect> effects;
  uint64_t draft_peak = 0;

  bool notes(std::string_view kind) const { return effects.back().has_note(kind); }
};

Changed change_text(const std::string& text, const Changes& typed) {
  const Trace trace = load_trace_text(text);
  const TraceIndex index(trace);
  const Usage usage(trace);
  Draft draft(index, usage);
  std::vector<Change> changes;
  for (const auto& [kind, value] : typed) changes.push_back(parse_change(kind, value));
  std::vector<Effect> effects = apply_changes(draft, changes);
  return {changed_trace(draft, effects), effects, draft.peak_bytes()};
}

Changed change(std::string_view script, const Changes& typed) {
  return change_text(events(script), typed);
}

/// Writes a trace in the shorthand of `events`, without tags.
class ScriptWriter final : public EventSink {
 public:
  void take(const RawEvent& event) override {
    const std::string id(event.id.text);
    if (event.op == RawOp::alloc) script += fmt::format(" {}={}", id, event.size.value_or(0));
    if (event.op == RawOp::give_back) script += " -" + id;
    if (event.op == RawOp::use) script += (event.together ? "," : " +") + id;
    if (event.op == RawOp::mark) script += " |";
    if (event.op == RawOp::clear) script += " clear";
  }

  std::string script;
};

std::string script_of(const Changed& changed) {
  ScriptWriter writer;
  restate_events(changed.trace, writer);
  return std::string(trim(writer.script));
}

std::string after(std::string_view script, const Changes& typed) {
  return script_of(change(script, typed));
}

TEST_CASE("--scale rounds up, multiplies when repeated, and reads any way to write a factor") {
  for (const char* half : {"t=0.5", "t=1/2", "t=50%", "t=.5x", " t = 0.5 "})
    CHECK_EQ(after("a=101#t b=10#u", {{scale, half}}), "a=51 b=10");
  CHECK_EQ(after("a=100#t b=10#u", {{scale, "t=0.1"}, {scale, "*=3"}}), "a=30 b=30");
  CHECK_EQ(after("a=100#x=y", {{scale, "x=y=2"}}), "a=200");
  for (const auto& [value, cause] : {std::pair("t", "not TAG=FACTOR"),
                                     {"t=", "not TAG=FACTOR"},
                                     {"=2", "needs a tag"},
                                     {"t=0,5", "not a factor"},
                                     {"t=-1", "not a factor"},
                                     {"t=nan", "not a factor"},
                                     {"t=1/0", "not a factor"},
                                     {"t=inf", "limit"},
                                     {"t=0", "--drop"}}) {
    const char* typed = value;
    CHECK_HAS(error_of([&] { parse_change(scale, typed); }), cause);
  }
  CHECK_HAS(error_of([] { change("a=1000000GB#t", {{scale, "t=100000"}}); }), "2^60");
}

TEST_CASE("--drop removes requests with their uses, and keeps the number of phases") {
  CHECK_EQ(after("a=1#t | b=2#u +a,b -a -b", {{drop, "t"}}), "| | b=2 +b -b");
  CHECK_EQ(change("a=1#t -a", {{drop, "*"}}).trace.peak_live_bytes(), 0);
}

TEST_CASE("--delay moves a return to the same point of the program in another phase") {
  CHECK_EQ(after("| a=1#f | -a b=1#f | -b c=1#f | -c d=1#f", {{delay, "f=1"}}),
           "| a=1 | b=1 | -a c=1 | -b d=1 -c");
  // The second phase also loads a level, which the third does not.
  CHECK_EQ(after("| a=1#f | l=9#level -a b=1#f | c=1#f", {{delay, "f=1"}}),
           "| a=1 | l=9 b=1 | -a c=1");
  CHECK_EQ(after("| a=1#f -a | b=1#f x=1#g -b", {{delay, "f=1"}}), "| a=1 | b=1 x=1 -a -b");
  CHECK_EQ(after("| a=1#f | b=1#f | -a c=1#f", {{delay, "f=-1"}}), "| a=1 | -a b=1 | c=1");
  CHECK_HAS(error_of([] { change("a=1#f -a", {{delay, "f=1"}}); }), "only one");
}

TEST_CASE("--delay returns nothing before its last use, or in the middle of its own phase") {
  const Changed early = change("| a=1#f x=1#g | -a b=1#f", {{delay, "f=-5"}});
  CHECK_EQ(script_of(early), "| a=1 x=1 -a | b=1");
  CHECK(early.notes("held_back"));
  CHECK(early.notes("uses_unknown"));
  CHECK_EQ(after("| a=1#f | b=1#f +a | -a c=1#f", {{delay, "f=-1"}}), "| a=1 | b=1 +a -a | c=1");
}

TEST_CASE("--alias keeps the largest, and never joins two requests of one member") {
  CHECK_EQ(after("a=10#x b=30#y c=5#z -a -b -c", {{alias, "x, y"}}), "b=30 c=5 -b -c");
  CHECK_EQ(change("a=10#x b=10#x c=10#y d=10#y", {{alias, "x,y"}}).draft_peak, 20);
  CHECK_EQ(change("a=10#p1 b=10#p2 c=10#p2", {{alias, "p*"}}).draft_peak, 20);
  CHECK_EQ(change("a=10#p b=20#p", {{alias, "p"}}).draft_peak, 20);
  // The second pair is made after a resize, and does not enlarge the first.
  CHECK_EQ(after("a=1#x b=1#y -a -b c=4#x d=4#y", {{alias, "x,y"}}), "a=1 -a c=4");
  CHECK_EQ(change("a=2x4#x b=4x2#y", {{alias, "shape:[2, 4] f32,y"}}).draft_peak, 32);
  CHECK(change("a=1#x -a b=1#y", {{alias, "x,y"}}).notes("never_together"));
  const Changed apart = change_text(
      R"([{"op":"alloc","id":1,"size":8,"tag":"x"},
          {"op":"alloc","id":2,"size":8,"tag":"y","memory":["host_visible"]}])",
      {{alias, "x,y"}});
  CHECK_EQ(apart.draft_peak, 16);
  CHECK(apart.notes("memory_differs"));
}

TEST_CASE("--alias warns of requests that are needed at once, and says when it cannot know") {
  const auto note_on = [](const std::string& uses) {
    return change("a=1#x b=1#y | " + uses, {{alias, "x,y"}}).effects[0].notes.at(0);
  };
  CHECK_EQ(note_on("+a,b").kind, "needed_at_once");
  CHECK_HAS(note_on("+a +b +a").text, "event 4, 'y' (id b) is used between two uses of 'x' (id a)");
  CHECK_EQ(note_on("+a +a +b +b | +a +b").kind, "contents_unknown");
  CHECK_FALSE(note_on("+a +a +b +b | +a +b").warns);
  CHECK_EQ(note_on("+a +a +b | +a +a +b").kind, "keeps_contents");
  CHECK_HAS(change("a=1#x b=1#y +a,b", {{alias, "x,y"}}).trace.caveats.back().text, "cannot share");
  CHECK_HAS(note_on("+a").text, "no `use` events for some of them");
  CHECK_HAS(note_on("").text, "no `use` events, so it cannot tell");
  CHECK(note_on("").warns);
}

TEST_CASE("requests are trimmed to the whole operations that use them") {
  const char* script = "a=1#t u=1#t b=2#o +a,b c=4#o +b,c -a -b -c -u";
  const Changed freed = change(script, {{free_at_last_use, "t"}});
  CHECK_EQ(script_of(freed), "a=1 u=1 b=2 +a,b -a c=4 +b,c -b -c -u");
  CHECK(freed.notes("never_used"));
  CHECK(change("a=1#t +a b=1", {{free_at_last_use, "t"}}).notes("live_at_the_end"));
  CHECK_EQ(after("a=1#t b=2#o -b c=4#o +c,a", {{make_at_first_use, "t"}}), "b=2 -b c=4 a=1 +c,a");
  for (const ChangeKind kind : {free_at_last_use, make_at_first_use, offload}) {
    CHECK_HAS(error_of([&] { change("a=1#t", {{kind, "t"}}); }), "vkpool_record_use()");
    CHECK_HAS(error_of([&] { change("a=1#t b=1 +b", {{kind, "t"}}); }), "no `use` of 1 such");
  }
}

TEST_CASE("--offload moves a request only across a peak, and counts the bytes") {
  const Changed moved = change("w=10#t | +w +w x=5#o -x +w y=1#o +w,y -y", {{offload, "t"}});
  CHECK_EQ(script_of(moved), "| | w=10 +w +w -w x=5 -x w=10 +w y=1 +w,y -w -y");
  CHECK_EQ(moved.effects[0].to_device_bytes, 20);
  CHECK_EQ(moved.effects[0].to_host_bytes, 20);
  CHECK_EQ(change("a=10#t b=10#t c=10#t +a +b +c +a,b", {{offload, "t"}}).draft_peak, 20);
  CHECK_EQ(change("a=10#t b=10#u +a +b +a +b", {{offload, "t"}, {offload, "u"}}).draft_peak, 10);
}

TEST_CASE("--repack asks again for what is live, largest first") {
  const Changed packed = change("| a=1 b=3 s=9! x=7 -x | c=1 -a", {{repack, "step 1"}});
  CHECK_EQ(script_of(packed), "| a=1 b=3 s=9 x=7 -x | -a -b clear b=3 a=1 c=1 -a");
  CHECK_EQ(packed.effects[0].moved_bytes, 4);
  CHECK_HAS(error_of([] { change("| a=1", {{repack, "stpe 0"}}); }), "did you mean 'step 0'");
}

TEST_CASE("--preallocate joins a chain of growing buffers, and nothing else of the tag") {
  const Changed grown =
      change("| a=2x4#t | r=2x1#t b=2x5#t -a -r | c=2x6#t -b | d=2x7#t -c", {{preallocate, "t"}});
  CHECK_EQ(script_of(grown), "| a=32 | r=8 b=56 -a -r | |");
  CHECK_EQ(grown.effects[0].buffers, 1);
  // These never overlap, change in two dimensions, or are not filled from each other.
  CHECK(change("a=4#t +a b=5#t +b -a c=6#t +c -b d=7#t +d -c", {{preallocate, "t"}})
            .notes("no_growth"));
  CHECK(change("a=4#t -a b=5#t -b c=6#t -c d=7#t", {{preallocate, "t"}}).notes("no_growth"));
  CHECK(
      change("a=4x4#t b=5x5#t -a c=6x6#t -b d=7x7#t -c", {{preallocate, "t"}}).notes("no_growth"));
}

TEST_CASE("--in-place joins a copy with the one before it, unless that is still needed") {
  CHECK_EQ(after("a=8#init | b=8#t +a,b -a | c=8#t +b,c -b -c", {{in_place, "t"}}),
           "a=8 | +a,a | +a,a -a");
  CHECK(change("a=8#t | b=8#t +b +a -a", {{in_place, "t"}}).notes("no_copies"));
  CHECK(change("a=8#t | b=8#t -a", {{in_place, "t"}}).notes("uses_unknown"));
  CHECK(change("a=8#t | b=8#t +a,b -a", {{in_place, "t"}}).notes("reads_old_copy"));
  // A ring of three needs each of its copies.
  CHECK(change("| a=8#t | b=8#t | c=8#t -a | d=8#t -b", {{in_place, "t"}}).notes("no_copies"));
}

TEST_CASE("a TAG matches tags, frames, roles and modules, and its terms narrow each other") {
  const std::string trace = R"json([
    {"op":"alloc","id":1,"size":1,"tag":"aten::mm","role":"gradients","module":"layers.0",
     "stack":["forward (model.py:12)","main (train.py:7)"]},
    {"op":"alloc","id":2,"size":2,"tag":"aten::mm","stack":["main (train.py:7)"]},
    {"op":"alloc","id":3,"size":4,"tag":"a[0] & b"},
    {"op":"alloc","id":"x","shape":[2,4],"dtype":"u8"}])json";
  const auto bytes_of = [&](const std::string& tag) {
    return change_text(trace, {{drop, tag}}).effects[0].matched.bytes;
  };
  for (const auto& [tag, bytes] : {std::pair("aten::*", 3),
                                   {"forward", 1},
                                   {"model.py", 1},
                                   {"train.py:7", 3},
                                   {"line:train.py:7", 2},
                                   {"gradients", 1},
                                   {"layers.?", 1},
                                   {"aten::mm & size:2", 2},
                                   {"a[0] & b", 4},
                                   {"(no tag)", 8},
                                   {"id:x", 8},
                                   {"shape:[2, 4] u8", 8},
                                   {"*", 15}}) {
    const std::string typed = tag;
    CAPTURE(typed);
    CHECK_EQ(bytes_of(tag), bytes);
  }
  CHECK_HAS(error_of([&] { bytes_of("ATEN::MM"); }), "did you mean 'aten::mm'?");
  CHECK_HAS(error_of([&] { bytes_of("aten::mm & role:gradeints"); }), "did you mean 'gradients'?");
  CHECK_HAS(error_of([&] { bytes_of("qqqq"); }), "the largest tags are '(no tag)', 'a[0] & b'");
  CHECK_HAS(error_of([&] { bytes_of("forward & size:2"); }), "every part");
  CHECK_HAS(error_of([&] { bytes_of("forward &"); }), "nothing on one side");
}

/// A program of operations, each of which makes some outputs and uses some live requests.
std::string random_program() {
  std::string script = "| first=1#t0 second=1#t1 third=1#t2 +first,second,third |";
  std::vector<std::string> live;
  for (uint64_t step = draw(1, 50), next = 0; step > 0; --step) {
    const uint64_t action = live.empty() ? 0 : draw(0, 9);
    if (action < 4) {
      live.push_back(fmt::format("r{}", next++));
      script += fmt::format(" {}={}#t{}", live.back(), draw(0, 1) == 0 ? 8 : next, draw(0, 2));
    } else if (action < 7) {
      script += fmt::format(" +{},{}", live[draw(0, live.size() - 1)], live.back());
    } else if (action < 9) {
      std::swap(live[draw(0, live.size() - 1)], live.back());
      script += " -" + live.back();
      live.pop_back();
    } else {
      script += " |";
    }
  }
  return script;
}

TEST_CASE("any changes together give a trace that loads strictly, with the peak that was said") {
  check_property(600, [] {
    const std::string script = random_program();
    Changes changes;
    bool drops = false;
    for (uint64_t count = draw(1, 5); count > 0; --count) {
      const auto kind = static_cast<ChangeKind>(draw(0, static_cast<uint64_t>(repack)));
      std::string value = draw(0, 3) == 0 ? "*" : fmt::format("t{}", draw(0, 2));
      if (kind == scale) value += "=3/2";
      if (kind == delay) value += fmt::format("={}", static_cast<int>(draw(0, 4)) - 2);
      if (kind == alias && draw(0, 1) == 0) value += ",t1";
      changes.emplace_back(kind, kind == repack ? "step 1" : value);
      drops = drops || kind == drop;
    }
    const Changed changed = change(script, changes);
    TraceWriter writer(/*anonymize=*/false);
    restate_events(changed.trace, writer);
    const Trace saved = load_trace_text(std::move(writer).finish(changed.trace, "t.json"));
    const Trace recorded = load_trace_text(events(script));
    RC_ASSERT(changed.trace.peak_live_bytes() == changed.draft_peak);
    RC_ASSERT(saved.peak_live_bytes() == changed.draft_peak);
    RC_ASSERT(saved.event_count == changed.trace.event_count);
    RC_ASSERT(saved.phases.size() == recorded.phases.size());
    RC_ASSERT(drops || saved.uses.size() == recorded.uses.size());
  });
}

TEST_CASE("an offload's peak is that of keeping each request only for its own operations") {
  check_property(400, [] {
    const std::string script = random_program();
    const Trace trace = load_trace_text(events(script));
    const TraceIndex index(trace);
    const Usage usage(trace);
    const auto is_offloaded = [&](uint32_t request) {
      return index.tag_name(index.tag(request)) == "t0" && usage.is_used(request);
    };
    const auto is_in_use = [&](uint32_t request, uint32_t event) {
      return std::ranges::any_of(usage.operations(), [&](const Operation& operation) {
        return operation.first_event <= event && event <= operation.last_event &&
               std::ranges::any_of(trace.uses, [&](const Use& use) {
                 return use.request == request && use.index >= operation.first_event &&
                        use.index <= operation.last_event;
               });
      });
    };
    uint64_t peak = 0;
    for (uint32_t event = 0; event < trace.event_count; ++event) {
      uint64_t live = 0;
      for (uint32_t request = 0; request < index.request_count(); ++request) {
        if (is_offloaded(request) ? is_in_use(request, event)
                                  : index.born(request) <= event && event < index.ended(request))
          live += index.bytes(request);
      }
      peak = std::max(peak, live);
    }
    RC_ASSERT(change(script, {{offload, "t0"}}).draft_peak == peak);
  });
}

}  // namespace
}  // namespace vkpool::test
