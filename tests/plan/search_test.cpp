#include <algorithm>
#include <numeric>
#include <random>

#include "plan/check.h"
#include "plan/plan.h"
#include "plan/search/unplaced.h"
#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

constexpr int64_t kTimes = 8;

/// Bit N is set if the buffer holds its byte N at that time.
uint64_t bytes_held(const Buffer& buffer, int64_t time) {
  const auto below = [](uint64_t count) { return (uint64_t{1} << count) - 1; };
  for (const Buffer::Gap& gap : buffer.gaps) {
    if (gap.lower <= time && time < gap.upper) return below(gap.held_to) & ~below(gap.held_from);
  }
  return buffer.lower <= time && time < buffer.upper ? below(buffer.size) : 0;
}

/// Tries every offset for every buffer, on a grid of bytes.
bool fits_by_brute_force(std::span<const Buffer> buffers, uint64_t capacity,
                         const std::array<uint64_t, kTimes>& taken = {}) {
  if (buffers.empty()) return true;
  const Buffer& buffer = buffers.front();
  for (uint64_t offset = 0; offset + buffer.size <= capacity; offset += buffer.alignment) {
    std::array<uint64_t, kTimes> then = taken;
    bool legal = buffer.offset.value_or(offset) == offset;
    for (int64_t time = 0; time < kTimes && legal; ++time) {
      const uint64_t held = bytes_held(buffer, time) << offset;
      legal = (then.at(time) & held) == 0;
      then.at(time) |= held;
    }
    if (legal && fits_by_brute_force(buffers.subspan(1), capacity, then)) return true;
  }
  return false;
}

std::vector<Buffer> draw_buffers(bool pins_and_gaps) {
  std::vector<Buffer> buffers(draw(1, pins_and_gaps ? 5 : 6));
  for (Buffer& buffer : buffers) {
    const auto time_in = [](int64_t low, int64_t high) {
      return static_cast<int64_t>(draw(low, high));
    };
    buffer.lower = time_in(0, kTimes - 2);
    buffer.upper = time_in(buffer.lower, kTimes);
    buffer.size = draw(0, 5);
    buffer.alignment = draw(0, 1) == 0 ? 1 : draw(2, 4);
    if (pins_and_gaps && draw(0, 4) == 0) buffer.offset = draw(0, 3) * buffer.alignment;
    if (!pins_and_gaps || draw(0, 1) == 0) continue;
    Buffer::Gap& gap = buffer.gaps.emplace_back(Buffer::Gap{time_in(buffer.lower, buffer.upper)});
    gap.upper = time_in(gap.lower, buffer.upper);
    gap.held_from = draw(0, buffer.size);
    gap.held_to = draw(gap.held_from, buffer.size);
  }
  return buffers;
}

void agree_with_brute_force(bool pins_and_gaps) {
  const std::vector<Buffer> buffers = draw_buffers(pins_and_gaps);
  std::vector<Buffer> pinned = buffers;
  std::erase_if(pinned, [](const Buffer& buffer) { return !buffer.offset; });
  if (!fits_by_brute_force(pinned, 60)) {
    RC_ASSERT(error_of([&] { make_plan(buffers, {}); }).starts_with("no plan can keep"));
    return;
  }
  const Plan plan = make_plan(buffers, {.steps = 100'000});
  RC_ASSERT(plan.is_optimal());
  RC_ASSERT(fits_by_brute_force(plan.buffers, plan.size()));
  RC_ASSERT(make_plan(buffers, {.capacity = plan.size(), .steps = 100'000}).size() == plan.size());
  if (plan.size() == 0) return;
  RC_ASSERT(!fits_by_brute_force(buffers, plan.size() - 1));
  RC_ASSERT(make_plan(buffers, {.capacity = plan.size() - 1, .steps = 100'000}).bound ==
            plan.size());
}

/// Bricks that fill a wall of this height with no space left, so the height is the optimum.
std::vector<Buffer> brick_wall(uint64_t height, size_t bricks, uint64_t seed) {
  std::mt19937_64 dice(seed);
  std::vector<Buffer> buffers{{.upper = 100'000, .size = height}};
  while (buffers.size() < bricks) {
    Buffer& whole = buffers[dice() % buffers.size()];
    Buffer part = whole;
    if (dice() % 3 == 0 && whole.size > 1) {
      whole.size -= part.size = 1 + dice() % (whole.size - 1);
    } else if (whole.upper - whole.lower > 1) {
      whole.upper = part.lower =
          whole.lower + 1 + static_cast<int64_t>(dice() % (whole.upper - whole.lower - 1));
    } else {
      continue;
    }
    buffers.push_back(part);
  }
  return buffers;
}

std::vector<Buffer> random_lifetimes(int64_t count) {
  std::mt19937_64 dice(1);
  std::vector<Buffer> buffers;
  for (int64_t time = 0; time < count; ++time)
    buffers.push_back({.lower = time,
                       .upper = time + 1 + static_cast<int64_t>(dice() % 40),
                       .size = 1 + dice() % 1000});
  return buffers;
}

TEST_CASE("the best unplaced item within some sections is the one that a scan finds") {
  check_property(30, [] {
    std::vector<Item> items(draw(1, 150));
    for (Item& item : items) {
      item.first = static_cast<uint32_t>(draw(0, 20));
      item.last = static_cast<uint32_t>(draw(item.first + 1, 99));
    }
    std::vector<uint32_t> ranks(items.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    Unplaced unplaced(items);
    unplaced.refill(ranks);
    for (size_t turn = 0; turn < 2 * items.size(); ++turn) {
      const auto first = static_cast<uint32_t>(draw(0, 20));
      const auto last = static_cast<uint32_t>(draw(first, 99));
      const auto best = std::ranges::find_if(ranks, [&](uint32_t index) {
        return items[index].first >= first && items[index].last <= last;
      });
      RC_ASSERT(unplaced.take_best_within(first, last).value_or(kNone) ==
                (best == ranks.end() ? kNone : *best));
      if (best != ranks.end()) ranks.erase(best);
    }
  });
}

TEST_CASE("with no time even for a first plan, the plan is legal and reuses memory") {
  const PlanOptions hurried{.go_on = [](const PlanProgress&) { return false; }};
  check_property(200, [&] {
    std::vector<Buffer> buffers = draw_buffers(/*pins_and_gaps=*/true);
    if (find_illegal_offset(buffers)) return;
    const Plan plan = make_plan(buffers, hurried);
    RC_ASSERT(plan.steps == 0U);
    RC_ASSERT(plan.size() > 58 || fits_by_brute_force(plan.buffers, plan.size()));
  });
  // At most 40 buffers of 1,000 bytes are live at once.
  CHECK_LE(make_plan(random_lifetimes(5000), hurried).size(), 40'000);
  PlanOptions split = hurried;
  split.largest_arena = 3000;
  for (const Plan::Arena& arena : make_plan(random_lifetimes(5000), split).arenas)
    CHECK_LE(arena.size, 3000);
}

TEST_CASE("the planner equals a brute-force search, with alignments") {
  check_property(400, [] { agree_with_brute_force(false); });
}

TEST_CASE("the planner equals a brute-force search, with pins and gaps") {
  check_property(600, [] { agree_with_brute_force(true); });
}

TEST_CASE("the planner rebuilds walls of bricks that the greedy planner cannot") {
  int greedy_failures = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Buffer> bricks = brick_wall(10'000, 80, seed);
    CHECK_EQ(make_plan(bricks, {.steps = 100'000}).size(), 10'000);
    greedy_failures += greedy_size(bricks) > 10'000 ? 1 : 0;
  }
  CHECK_GE(greedy_failures, 5);
}

TEST_CASE("a pin or a gap that changes nothing does not keep a wall from being rebuilt") {
  std::vector<Buffer> bricks = brick_wall(10'000, 80, 3);
  const Plan free = make_plan(bricks, {.steps = 100'000});
  for (const size_t pinned : {0, 40}) bricks[pinned].offset = free.buffers[pinned].offset;
  bricks[1].gaps = {{bricks[1].lower, bricks[1].upper, 0, bricks[1].size}};
  CHECK_EQ(make_plan(bricks, {.steps = 100'000}).size(), 10'000);
}

TEST_CASE("a split plan is searched, and its bound leaves out padding that the split saves") {
  const std::vector<Buffer> pairs{{.upper = 1, .size = 600},
                                  {.upper = 1, .size = 600},
                                  {.lower = 1, .upper = 2, .size = 500},
                                  {.lower = 1, .upper = 2, .size = 500}};
  CHECK_EQ(make_plan(pairs, {.largest_arena = 1024}).size(), 1200);
  const Plan aligned =
      make_plan({2, {.upper = 1, .size = 513, .alignment = 512}}, {.largest_arena = 1024});
  CHECK_EQ(aligned.size(), 1026);
  CHECK_EQ(aligned.bound, 1026);
  check_property(60, [] {
    const uint64_t largest = draw(1500, 9000);
    const Plan plan = make_plan(random_lifetimes(static_cast<int64_t>(draw(1, 60))),
                                {.largest_arena = largest, .steps = 20});
    for (const Plan::Arena& arena : plan.arenas) RC_ASSERT(arena.size <= largest);
  });
}

TEST_CASE("more steps never give a larger plan, and the order of the rows changes no size") {
  std::vector<Buffer> buffers = random_lifetimes(1000);
  const Plan first = make_plan(buffers, {.steps = 0});
  const Plan later = make_plan(buffers, {.steps = 1500});
  CHECK(first.was_stopped);
  CHECK_LT(later.size(), first.size());
  CHECK(std::ranges::equal(later.buffers, make_plan(buffers, {.steps = 1500}).buffers, {},
                           &Buffer::offset, &Buffer::offset));
  std::ranges::reverse(buffers);
  CHECK_EQ(make_plan(buffers, {.steps = 1500}).size(), later.size());
}

TEST_CASE("the plan checker catches each planted fault") {
  const std::vector<Buffer> legal{
      {.id = "a", .upper = 6, .size = 8, .offset = 0, .gaps = {{2, 4, 0, 4}}},
      {.id = "b", .lower = 2, .upper = 4, .size = 4, .alignment = 2, .offset = 4},
      {.id = "c", .lower = 6, .upper = 7, .size = 8, .offset = 0}};
  const auto fault = [&](size_t index, auto member, auto value) {
    std::vector<Buffer> buffers = legal;
    buffers[index].*member = value;
    return find_illegal_offset(buffers).value_or("legal");
  };
  CHECK_EQ(fault(1, &Buffer::offset, 6U), "legal");
  CHECK_EQ(fault(1, &Buffer::offset, 2U), "'a' and 'b' both hold bytes 2 to 3 at time 2");
  CHECK_HAS(fault(1, &Buffer::offset, 5U), "not a multiple of its alignment, 2");
  CHECK_EQ(fault(1, &Buffer::upper, 5), "'b' and 'a' both hold bytes 4 to 7 at time 4");
  CHECK_EQ(fault(2, &Buffer::lower, 5), "'a' and 'c' both hold bytes 0 to 7 at time 5");
}

}  // namespace
}  // namespace vkpool::test
