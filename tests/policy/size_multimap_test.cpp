#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

/// The written rules, on a std::multimap from size to time of return.
struct MultimapModel {
  uint64_t slack_percent;
  uint64_t max_cached;
  std::multimap<uint64_t, uint64_t> cache;
  uint64_t clock = 0;
  uint64_t allocations = 0;

  uint64_t take(uint64_t size) {
    const auto found = cache.lower_bound(size);
    if (found != cache.end() && found->first * 100 <= size * (100 + slack_percent)) {
      return cache.extract(found).key();
    }
    ++allocations;
    return size;
  }

  uint64_t cached() const {
    uint64_t bytes = 0;
    for (const auto& [size, time] : cache) bytes += size;
    return bytes;
  }

  void give_back(uint64_t size) {
    if (size <= max_cached) cache.emplace(size, clock++);
    while (cached() > max_cached) {
      cache.erase(
          std::ranges::min_element(cache, {}, [](const auto& entry) { return entry.second; }));
    }
  }
};

}  // namespace

TEST_CASE("size-multimap takes the smallest that fits within max_slack") {
  CHECK_EQ(simulate("a=900 b=500 c=100 -a -b -c d=101", "size-multimap").figures.available, 2);
  CHECK_EQ(simulate("a=900 b=500 -a -b c=1 d=900", "size-multimap").figures.allocations, 2);
  CHECK_EQ(simulate("a=110 -a b=100", "size-multimap:max_slack=10%").figures.allocations, 1);
  CHECK_EQ(simulate("a=111 -a b=100", "size-multimap:max_slack=10%").figures.allocations, 2);
}

TEST_CASE("size-multimap finds the exact size among very many close ones") {
  constexpr uint64_t kSizes = 700;
  std::string script;
  const auto for_each_size = [&](uint64_t stride, const char* event) {
    for (uint64_t step = 0; step < 2 * kSizes; ++step) {
      const uint64_t id = step * stride % (2 * kSizes);
      script += fmt::format(fmt::runtime(event), id, kMB + id / 2);
    }
  };
  for_each_size(1, "a{}={} ");
  for_each_size(3, "-a{} ");
  for_each_size(11, "b{}={} ");
  for_each_size(13, "-b{} ");
  const Figures figures = simulate(script + "clear", "size-multimap:max_slack=0%").figures;
  CHECK_EQ(figures.allocations, 2 * kSizes);
  CHECK_EQ(figures.final_reserved_bytes, 0);
}

TEST_CASE("size-multimap with options equals a std::multimap model") {
  check_property(100, [] {
    MultimapModel model{draw(0, 300), draw(0, 200)};
    std::map<uint64_t, uint64_t> live;
    std::string script;
    for (uint64_t count = draw(1, 120); count > 0; --count) {
      const uint64_t id = draw(0, 9);
      if (live.contains(id)) {
        model.give_back(live.extract(id).mapped());
        script += fmt::format("-{} ", id);
      } else {
        const uint64_t size = draw(1, 8) * 10;
        live[id] = model.take(size);
        script += fmt::format("{}={} ", id, size);
      }
    }
    uint64_t reserved = model.cached();
    for (const auto& [id, size] : live) reserved += size;
    const Figures figures =
        simulate(script, fmt::format("size-multimap:max_slack={}%,max_cached={}",
                                     model.slack_percent, model.max_cached))
            .figures;
    RC_ASSERT(figures.allocations == model.allocations);
    RC_ASSERT(figures.final_reserved_bytes == reserved);
  });
}

}  // namespace vkpool::test
