// Reads batches on four threads: to the end, up to a wrong guess, and up to an exception.
// Given "race", it also has a data race.

#include <fmt/format.h>

#include <thread>

#include "trace/batch_pipeline.h"

namespace vkpool {
namespace {

constexpr uint64_t kEvents = 200'000;

/// Returns the id of the first event that it did not take.
uint64_t take_in_order(BatchPipeline& pipeline, uint64_t next, uint64_t throws_at = UINT64_MAX) {
  pipeline.run([&](const EventBatch& batch) {
    for (const PlainEvents::Entry& entry : batch.events().entries()) {
      if (entry.id != next) std::abort();
      if (next++ == throws_at) throw InputError("planted");
    }
  });
  return next;
}

bool reads_everything() {
  std::string text;
  for (uint64_t id = 0; id < kEvents; ++id)
    text += fmt::format(R"({{"op":"return","id":{}}}{})", id, id == kEvents / 2 ? '\r' : '\n');
  const TraceLimits limits;
  Input input(text);
  BatchPipeline pipeline(input, limits, /*in_array=*/false, /*threads=*/4);
  uint64_t next = take_in_order(pipeline, 0);
  if (next == 0 || next > kEvents / 2) return false;
  for (; next <= kEvents / 2; ++next) input.take_line(kMB);
  if (take_in_order(pipeline, next) != kEvents - 1) return false;

  Input again(text);
  BatchPipeline throwing(again, limits, /*in_array=*/false, /*threads=*/4);
  try {
    take_in_order(throwing, 0, kEvents / 4);
  } catch (const InputError&) {
    return true;
  }
  return false;
}

}  // namespace
}  // namespace vkpool

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    const std::jthread other([&] { ++argc; });
    ++argc;
  }
  return vkpool::reads_everything() ? 0 : 1;
}
