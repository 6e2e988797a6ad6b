// Four threads compute Fibonacci numbers in tensors from one vkpool::Pool.
// Usage: pool_example [--validate] [POLICY [TRACE.json]]

#include <vkpool/pool.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <span>
#include <stdexcept>

#include "gpu.h"

namespace {

// The pool's errors are values. This program chooses to throw them.
void must(const std::optional<vkpool::Failure>& failure) {
  if (failure) throw std::runtime_error(failure->message);
}

template <typename T>
T must(vkpool::Outcome<T> outcome) {
  must(failure_of(outcome));
  return std::move(*outcome);
}

void fibonacci(vkpool::Pool& pool, Stream& stream, uint32_t rows) {
  constexpr uint32_t kColumns = 256;
  constexpr int kSums = 11;
  constexpr float kExpected = 144;
  const std::vector<uint64_t> shape{rows, kColumns};
  auto older = must(pool.allocate({.shape = shape, .fill = vkpool::Fill::zeros, .tag = "start"}));
  auto newer = must(pool.allocate({.shape = shape, .fill = vkpool::Fill::ones, .tag = "start"}));
  for (int step = 1; step <= kSums; ++step) {
    vkpool::BufferRequest request{.shape = shape, .tag = "sum"};
    if (step == kSums) request.memory.required = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    const auto sum = must(pool.allocate(request));
    const uint64_t done = stream.add({older.buffer, newer.buffer, sum.buffer}, rows * kColumns);
    // The device is still reading it, so no one gets its memory before the timeline reaches `done`.
    must(pool.give_back(older, {.timeline = stream.timeline(), .value = done}));
    older = std::exchange(newer, sum);
  }

  stream.wait();
  must(pool.invalidate(newer));
  const std::span result(static_cast<const float*>(newer.mapped), rows * kColumns);
  if (std::ranges::any_of(result, [](float value) { return value != kExpected; }))
    throw std::runtime_error("a sum is wrong");
  must(pool.give_back(older));
  must(pool.give_back(newer));
}

void work(Gpu& gpu, vkpool::Pool& pool, uint32_t thread) {
  Stream stream(gpu);
  for (uint32_t round = 0; round < 12; ++round) {
    if (thread == 0) pool.mark("round " + std::to_string(round));
    fibonacci(pool, stream, 16 + 97 * ((thread + round) % 5));
  }
  // After this the pool no longer looks at the stream's timeline, which is about to be destroyed.
  must(pool.collect());
}

void run(Gpu& gpu, const std::vector<std::string>& arguments) {
  vkpool::PoolOptions options{.acquire =
                                  [&] {
                                    gpu.queue_mutex.lock();
                                    return vkpool::VulkanContext{vkGetInstanceProcAddr,
                                                                 gpu.instance,
                                                                 gpu.physical_device,
                                                                 gpu.device,
                                                                 gpu.queue,
                                                                 gpu.queue_family,
                                                                 VK_API_VERSION_1_2};
                                  },
                              .release = [&] { gpu.queue_mutex.unlock(); }};
  if (!arguments.empty()) options.policy = arguments[0];
  if (arguments.size() > 1) options.record = arguments[1];
  // Only `stitch` uses sparse binding. Where there is none, it falls back to `adaptive`.
  vkpool::Pool pool = must(
      vkpool::Pool::create_sparse(options, {.enabled = gpu.sparse_binding, .fall_back = true}));

  std::array<std::future<void>, 4> threads;
  for (uint32_t thread = 0; thread < threads.size(); ++thread)
    threads[thread] = std::async(std::launch::async, [&, thread] { work(gpu, pool, thread); });
  for (auto& thread : threads) thread.get();
  must(pool.clear());
  must(pool.end_recording());

  const vkpool::Figures figures = pool.statistics();
  std::cout << "requests " << figures.requests << "\nallocations " << figures.allocations
            << "\nallocated_bytes " << figures.allocated_bytes << "\npeak_live_bytes "
            << figures.peak_live_bytes << "\npeak_reserved_bytes " << figures.peak_reserved_bytes
            << "\nfinal_reserved_bytes " << figures.final_reserved_bytes << '\n';
  if (const auto binds = pool.bind_statistics()) std::cout << "binds " << binds->binds << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool validate = std::erase(arguments, "--validate") > 0;
  std::atomic<int> messages = 0;
  {
    Gpu gpu(validate, messages);
    run(gpu, arguments);
  }
  return messages == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "pool_example: " << error.what() << '\n';
  return 1;
}
