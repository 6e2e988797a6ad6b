#include "advice/continuation.h"

#include <fmt/format.h>

#include "support/program.h"

namespace vkpool::test {
namespace {

/// A decoder whose caches are copied into larger ones for each token.
struct Decoder {
  int layers = 0;
  uint64_t bytes_per_token = 0;
  int prompt = 0;
  uint64_t weights_mb = 0;
  bool marks = true;

  std::string trace(int tokens) const {
    std::string script;
    for (int layer = 0; layer < layers; ++layer)
      script += fmt::format("w{}={}MB#weights ", layer, weights_mb);
    for (int token = prompt; token < prompt + tokens; ++token) {
      script += marks ? "| " : "";
      for (int layer = 0; layer < layers; ++layer) {
        script += fmt::format("x=64KB#hidden c{0}_{1}={2}#cache s={3}#scores -s -x ", layer, token,
                              bytes_per_token * token, bytes_per_token * token / 16);
        if (token > prompt) script += fmt::format("-c{}_{} ", layer, token - 1);
      }
    }
    return events(script);
  }
};

std::vector<uint64_t> sizes_of(const Trace& trace) {
  std::vector<uint64_t> sizes;
  sizes.reserve(trace.requests.size());
  for (uint32_t request = 0; request < trace.requests.size(); ++request)
    sizes.push_back(trace.spec_of(request).bytes);
  return sizes;
}

TEST_CASE("a continuation asks for what the program would have asked for") {
  for (const bool marks : {true, false}) {
    const Decoder decoder{3, 4096, 50, 1, marks};
    const Trace trace = load_text(decoder.trace(20));
    const TraceIndex index(trace);
    const Continuation continuation(index, find_growth(index));
    const std::vector<uint64_t> continued = sizes_of(continuation.trace());
    REQUIRE_GT(continued.size(), 10 * trace.requests.size());

    // The first token is left out of the window, and the last one's caches are never returned. Of
    // the 18 between, the window has 17 steps, and comes 12 times.
    const Trace real = load_text(decoder.trace(1 + 12 * 17));
    const std::vector<uint64_t> asked = sizes_of(real);
    CHECK(std::equal(asked.begin(), asked.end(), continued.begin()));
    CHECK_EQ(continuation.trace().peak_live_bytes(), real.peak_live_bytes());
  }
}

TEST_CASE("sequences that take turns are seen to grow, and random sizes are not") {
  std::string turns;
  std::string random;
  for (uint64_t step = 0; step < 90; ++step) {
    turns += fmt::format("| c{}={}#cache ", step, (step % 3 * 100 + 32 + step / 3) * 1024);
    if (step >= 3) turns += fmt::format("-c{} ", step - 3);
    random += fmt::format("| c={}#cache -c ", 1 + (step * step * kGoldenRatio >> 44));
  }
  const auto grows = [](const std::string& script) {
    const Trace trace = load_text(events(script));
    return !find_growth(TraceIndex(trace)).empty();
  };
  CHECK(grows(turns));
  CHECK_FALSE(grows(random));
}

TEST_CASE("the pick for a short run of a growing program holds up in a long one") {
  const TempDir folder;
  for (const Decoder& decoder :
       {Decoder{4, 2048, 64, 4}, Decoder{12, 8192, 200, 24}, Decoder{8, 32768, 16, 40},
        Decoder{6, 16384, 512, 16, false}, Decoder{2, 1024, 100, 3, false}}) {
    folder.write("short.jsonl", decoder.trace(24));
    folder.write("long.jsonl", decoder.trace(300));
    const auto report = shell(folder, "vkpool compare short.jsonl --format json").json();
    CHECK_EQ(report["caveats"][0]["kind"], "growing");
    const std::string pick = report["recommendation"]["policy"];
    const auto results =
        shell(folder, "vkpool replay -d sim long.jsonl --format json -p mnn-split -p " + pick)
            .json()["results"];
    CHECK_MESSAGE(results[1]["overhead"] <= 1.5, pick, " needs ", results[1]["overhead"]);
    CHECK_GT(results[0]["overhead"], 3);
  }
}

}  // namespace
}  // namespace vkpool::test
