#include <fmt/format.h>

#include <set>

#include "analysis/charts.h"
#include "support/profiled.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

/// The cause of the last request's miss, or "hit".
std::string last_cause(std::string_view script, std::string_view policy) {
  const Profiled run(events(script), policy);
  for (const DeviceAllocation& allocation : run.profile.allocations) {
    if (allocation.request + 1 == run.index.request_count()) {
      return std::string(to_string(allocation.cause));
    }
  }
  return "hit";
}

std::string draw_script() {
  std::string script = "first=64 ";
  std::set<uint64_t> live;
  for (uint64_t count = draw(0, 70); count > 0; --count) {
    const uint64_t id = draw(0, 11);
    if (id < 2) {
      script += id == 0 ? "clear " : "| ";
    } else if (live.erase(id) == 1) {
      script += fmt::format("-{} ", id);
    } else {
      live.insert(id);
      script += fmt::format("{}={}{}#t{} ", id, draw(1, 6) << (draw(0, 2) * 9),
                            draw(0, 9) == 0 ? "!" : "", draw(0, 2));
    }
  }
  return script;
}

template <typename Items>
Amount sum_of(const Items& items) {
  Amount sum;
  for (const Amount& item : items) sum += item;
  return sum;
}

TEST_CASE("each cause of a miss is told from the others") {
  CHECK_EQ(last_cause("a=2x8 -a b=2x8", "shape-pool"), "hit");
  // The idle block is large enough, but a pool keyed by shape cannot use it.
  CHECK_EQ(last_cause("a=2x8 -a b=8x2", "shape-pool"), "first_of_its_kind");
  CHECK_EQ(last_cause("a=2x8 b=2x8", "shape-pool"), "all_in_use");
  CHECK_EQ(last_cause("a=2x8 -a clear b=2x8", "shape-pool"), "dropped");
  CHECK_EQ(last_cause("a=2x8 -a clear b=2x8 c=2x8", "shape-pool"), "all_in_use");
  CHECK_EQ(last_cause("a=640 -a b=1280 -b c=640", "shape-pool:max_cached=1500"), "dropped");
  CHECK_EQ(last_cause("a=640 -a b=1280", "size-multimap"), "larger_than_cached");
  CHECK_EQ(last_cause("a=640 -a b=640!", "size-multimap"), "separate");
  // b takes the whole of a's block, and c would have fitted in the rest.
  CHECK_EQ(last_cause("a=6400 -a b=64 c=128", "size-multimap"), "passed_over");
  CHECK_EQ(last_cause("a=1024 b=1024 c=1024 d=1024 -a -c e=2048", "bump:chunk=4096"), "no_hole");
}

TEST_CASE("idle bytes go to the key that left them, and keys that are never hit again are named") {
  const Profiled run(events("| a=100x1 -a b=200x1 -b | c=100x1 -c d=300x1"), "shape-pool");
  const Snapshot& peak = run.profile.peak.value();
  REQUIRE_EQ(peak.idle_by_shape.size(), 2);
  CHECK_EQ(run.index.shape_name(peak.idle_by_shape[0].key), "[200, 1] f32");
  CHECK_EQ(peak.idle_by_shape[0].bytes, 800);
  CHECK_EQ(peak.largest_hole, 800);
  CHECK(run.profile.never_hit_again() == Amount{2, 800});
  CHECK_EQ(run.profile.new_shape_misses, 3);
}

TEST_CASE("the explanation adds up to the ledger's figures, for any policy and trace") {
  check_property(150, [] {
    const PolicyInfo policy = *rc::gen::elementOf(available_policies());
    ReplayOptions options;
    if (draw(0, 3) == 0) options.budget = draw(1, 64) << 16;
    const Profiled run(events(draw_script()), policy.name, options);
    const PolicyProfile& profile = run.profile;
    const Figures& figures = profile.result.figures;

    RC_ASSERT(sum_of(profile.misses).count == figures.allocations);
    RC_ASSERT(sum_of(profile.misses_by_tag) == sum_of(profile.misses));
    RC_ASSERT(sum_of(profile.misses_by_shape) == sum_of(profile.misses));
    RC_ASSERT(profile.end.reserved_bytes == figures.final_reserved_bytes);
    if (profile.result.failure) return;
    const Snapshot& peak = profile.peak.value();
    RC_ASSERT(sum_of(profile.misses).bytes == figures.allocated_bytes);
    RC_ASSERT(peak.split == figures.at_peak);
    RC_ASSERT(peak.event == figures.peak_reserved_event.value());
    RC_ASSERT(sum_of(peak.stranded_by_tag).bytes == peak.split.stranded_bytes);
    RC_ASSERT(peak.largest_hole <= peak.free_bytes());
  });
}

TEST_CASE("thinning a chart keeps the peak of every stretch") {
  check_property(100, [] {
    const Profiled run(events(draw_script()), "direct");
    const auto chart = [&](uint64_t samples) {
      return chart_trace(run.index, {.samples = static_cast<uint32_t>(samples), .phases = 1});
    };
    const TraceCharts thin = chart(draw(1, 9));
    const auto highest = [](const Series& series) {
      return std::ranges::max(series, {}, &Sample::bytes).bytes;
    };
    RC_ASSERT(thin.live.size() <= thin.detail.samples);
    RC_ASSERT(highest(thin.live) == run.trace.peak_live_bytes());
    RC_ASSERT(highest(chart_policy(run.index, thin, run.log, thin.events).reserved) ==
              run.profile.result.figures.peak_reserved_bytes);
    for (const Sample& exact : chart(1000).live) {
      const auto next = std::ranges::upper_bound(thin.live, exact.event, {}, &Sample::event);
      RC_ASSERT(std::prev(next)->bytes >= exact.bytes);
    }
  });
}

}  // namespace
}  // namespace vkpool::test
