#include "analysis/trace_profile.h"

#include "support/profiled.h"

namespace vkpool::test {
namespace {

TraceProfile profile_of(const std::string& script, std::optional<uint32_t> at = std::nullopt) {
  const Trace trace = load_text(events(script));
  return profile_trace(TraceIndex(trace), kDefaultWarmup, at);
}

TEST_CASE("a profile counts the peak, a chosen moment, the histograms and the phases") {
  // Events:                        0 1       2       3       4  5 6       7  8 9
  const auto profile = profile_of("| a=100#x b=300#y c=250#x -b | d=100#y -c | e=16 -e", 6);
  const Moment& peak = profile.peak.value();
  CHECK_EQ(peak.event, 3);
  CHECK(Amount(peak.by_tag[0]) == Amount{2, 350});
  CHECK(Amount(peak.by_tag[1]) == Amount{1, 300});
  CHECK(profile.chosen.value().live == Amount{3, 450});
  CHECK(profile.sizes[6] == Amount{2, 200});
  CHECK(profile.sizes[8] == Amount{1, 300});
  CHECK(profile.lifetimes[1] == Amount{1, 300});
  CHECK(profile.lifetimes[2] == Amount{1, 250});
  CHECK(Amount(profile.shapes[0]) == Amount{2, 200});
  CHECK_EQ(profile.phases[1].peak_live_bytes, 450);
  CHECK_EQ(profile.phases[1].end_live_bytes, 200);
  CHECK_EQ(profile.phases[1].new_shapes, 0);
  CHECK_EQ(profile.warmup.requested.count, 4);
  CHECK_EQ(profile.steady.peak_live_bytes, 216);
  CHECK(profile.survivors.total == Amount{2, 200});
}

TEST_CASE("what piles up is a leak, with or without tags, and weights are not") {
  for (const std::string step :
       {"| t=64 -t l$=100#log", "| t=64 -t l$=100", "| t=64 -t l$=100#log$"}) {
    CAPTURE(step);
    const TraceProfile profile = profile_of("| w=1MB v=1MB " + repeat(1, 10, step));
    CHECK(profile.leaks.verdict() == true);
    CHECK_EQ(profile.leaks.leaked.bytes_per_repetition(), 100);
    CHECK(Amount(profile.survivors[Fate::leak]) == Amount{10, 1000});
    CHECK(Amount(profile.survivors[Fate::weights]) == Amount{2, 2 << 20});
  }
}

TEST_CASE("a leak is found among requests of its tag that are returned") {
  const auto profile = profile_of("| k0=64#x " + repeat(1, 12, "| k$=64#x -k^ l$=64#x"));
  CHECK(profile.leaks.verdict() == true);
}

TEST_CASE("frames in flight, a cache that fills early and one stray are no leak") {
  const auto ring = profile_of("| a1=64#f | a2=64#f " + repeat(3, 12, "| a$=64#f b$=64#f -a^ -b$"));
  CHECK(ring.leaks.verdict() == false);
  CHECK_EQ(ring.survivors[Fate::in_flight].count, 1);

  const std::string steps = repeat(1, 20, "| t=64 -t");
  CHECK(profile_of(repeat(1, 5, "| c$=64#cache") + steps).leaks.verdict() == false);
  const TraceProfile stray = profile_of(steps + "s=64 " + steps);
  CHECK(stray.leaks.verdict() == false);
  CHECK_EQ(stray.survivors[Fate::unreturned].count, 1);
}

TEST_CASE("a bounded cache and a few late resources are no leak") {
  std::string evicting = "| " + repeat(1, 20, "c$=1MB#cache");
  for (int step = 1; step <= 13; ++step) evicting += repeat(step, step, "| -c$ n$=1MB#cache");
  CHECK(profile_of(evicting).leaks.verdict() == false);
  const std::string steps = repeat(1, 20, "| t=64 -t");
  CHECK(profile_of(steps + "f=1MB#font " + steps + "s=2MB#shadow " + steps +
                   "u=3MB#ui | t=64 | t2=64")
            .leaks.verdict() == false);
}

TEST_CASE("many small, long-lived requests do not hide a leak") {
  const auto profile = profile_of("| | " + repeat(1, 60, "k$=4KB") + repeat(1, 50, "| l$=1MB") +
                                  "| " + repeat(1, 60, "-k$"));
  CHECK(profile.leaks.verdict() == true);
  CHECK_EQ(profile.survivors[Fate::leak].bytes, 50 << 20);
}

TEST_CASE("a rise that levels off is no leak, and one that the exit cleans up is") {
  const std::string piling = repeat(1, 20, "| t=64 -t l$=1MB#log");
  const TraceProfile stopped = profile_of(piling + repeat(1, 25, "| t=64 -t"));
  CHECK(stopped.leaks.verdict() == false);
  CHECK_EQ(stopped.survivors[Fate::piled_up].count, 20);

  const Leaks hidden = profile_of(piling + "| " + repeat(1, 20, "-l$")).leaks;
  CHECK(hidden.verdict() == true);
  CHECK_EQ(hidden.leaked.bytes, 20 << 20);
}

TEST_CASE("without marks, the repetition is found in the requests") {
  for (const std::string start : {"w=1MB ", "| w=1MB | | | "}) {
    const Leaks leaks = profile_of(start + repeat(1, 40, "t=64 -t u=96 -u l$=80#log")).leaks;
    CHECK(leaks.repetitions.from_events);
    CHECK_EQ(leaks.repetitions.count(), 40);
    CHECK(Amount(leaks.leaked) == Amount{40, 3200});
    CHECK(profile_of(start + repeat(1, 40, "t=64 -t u=96 -u")).leaks.verdict() == false);
  }
}

TEST_CASE("a leak is found when it starts late, and when a request follows the teardown") {
  const std::string steps = repeat(1, 200, "| t=64 -t");
  CHECK_EQ(profile_of(steps + repeat(1, 30, "| t=64 -t l$=100#log")).leaks.leaked.bytes, 3000);
  const std::string torn_down =
      "w=1MB " + repeat(1, 50, "| t=64 -t l$=100#log") + repeat(1, 50, "-l$") + "-w | r=64 -r";
  CHECK_EQ(profile_of(torn_down).leaks.leaked.bytes, 5000);
}

TEST_CASE("a ring in a short run, and one more reply that is the longest, are no leak") {
  std::string ring = "w=1MB " + repeat(1, 8, "| t=64 -t f$=4KB#ring");
  for (int step = 1; step <= 4; ++step) ring += repeat(step, step, "| t=64 -t -f$ g$=4KB#ring");
  CHECK(profile_of(ring).leaks.verdict() == false);
  std::string chat = "w=1MB ";
  for (const int tokens : {20, 15, 100})
    chat += repeat(1, tokens, "| t=64 -t k$=4KB#kv") + repeat(1, tokens, "-k$");
  CHECK(profile_of(chat).leaks.verdict() == false);
}

TEST_CASE("a load with marks of its own is no leak, and --warmup can say that any part is one") {
  std::string layers;
  for (int layer = 0; layer < 24; ++layer) {
    layers += R"({"op":"mark","name":"layer )" + std::to_string(layer) + "\"}\n" +
              events(repeat(layer, layer, "s=8MB#staging w$=8MB#weights -s"));
  }
  const auto verdict = [](const std::string& text, uint64_t warmup) {
    const Trace trace = load_text(text);
    return find_leaks(TraceIndex(trace), warmup).verdict();
  };
  CHECK(verdict(layers + events(repeat(1, 20, "| t=64 -t")), kDefaultWarmup) == false);
  const std::string warming =
      events(repeat(1, 9, "| t=64 -t c$=64#graph") + "| t=64 -t | t=64 -t | t=64 -t");
  CHECK(verdict(warming, 9) == false);
}

TEST_CASE("two steps, or the layers of one, are too few to decide") {
  CHECK_FALSE(profile_of("| w=1MB t=64 -t l1=80 | t=64 -t l2=80").leaks.verdict().has_value());
  const std::string pass = repeat(1, 12, "w$=1MB#weights b$=4KB#weights") +
                           repeat(1, 12, "t=64#scratch -t kv$=80#cache");
  CHECK_FALSE(profile_of(pass).leaks.verdict().has_value());
}

TEST_CASE("tensors replaced by larger ones are growing, and sizes that wander are not") {
  const auto growing = profile_of("| k0=64#kv " + repeat(1, 9, "| k$=$00#kv -k^ t=64#tmp -t"));
  CHECK_EQ(growing.growing.size(), 1);
  CHECK(growing.leaks.verdict() == false);
  CHECK(Amount(growing.survivors[Fate::growing]) == Amount{1, 900});

  CHECK(profile_of(repeat(1, 9, "| a=1$0 -a | a=9$0 -a | a=5$0 -a")).growing.empty());
  CHECK(profile_of(repeat(1, 5, "| a=$000 -a") + repeat(1, 50, "| a=5000 -a")).growing.empty());
  CHECK_EQ(
      profile_of("| k0=64 " + repeat(1, 9, "| k$=$00 -k^ a=9$00 -a | a=5$00 -a")).growing.size(),
      1);
}

}  // namespace
}  // namespace vkpool::test
