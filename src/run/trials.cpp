#include "run/trials.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <mutex>
#include <thread>

#include "core/json_file.h"
#include "core/path.h"
#include "policy/registry.h"
#include "sim/profile.h"
#include "system/files.h"
#include "system/process.h"
#include "system/terminal.h"
#include "system/this_process.h"

namespace vkpool {
namespace {

std::string line_of(const TestCase& test) {
  Json json{{"budget", or_null(test.budget)}, {"steps", Json::array()}};
  if (test.device) json["device"] = profile_text({*test.device});
  for (const auto& [kind, id, size, alignment, image, separate, host_memory, stream] : test.steps)
    json["steps"].push_back({kind, id, size, alignment, image, separate, host_memory, stream});
  return json.dump() + '\n';
}

TestCase test_case_of(const Json& json) {
  TestCase test{.budget = count_or_null(json, "budget")};
  if (has_value(json, "device"))
    test.device = read_profile(parse_json_text(text_at(json, "device"))).info;
  for (const Json& step : json["steps"])
    test.steps.push_back({step[0], step[1], step[2], step[3], step[4], step[5], step[6], step[7]});
  return test;
}

void answer(const TestOutcome& outcome) {
  const Json json{printable(outcome.fault), outcome.placed, printable(outcome.refusal)};
  write_text(standard_output(), json.dump() + '\n');
}

/// Unless it is destroyed in time, it answers for the trial and ends the process.
class Watchdog {
 public:
  Watchdog() : thread_([this] { watch(); }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    {
      const std::lock_guard lock(mutex_);
      has_ended_ = true;
    }
    ended_.notify_one();
    thread_.join();
  }

 private:
  void watch() {
    // A whole trial takes milliseconds.
    constexpr std::chrono::seconds kHang(3);
    std::unique_lock lock(mutex_);
    if (ended_.wait_for(lock, kHang, [&] { return has_ended_; })) return;
    answer({fmt::format("it hung for {} s", kHang.count())});
    std::_Exit(0);
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread thread_;
};

TestOutcome run_watched(const TestCase& test, const PolicyFactory& policy) noexcept {
  const Watchdog watchdog;
  return run_test_case(test, policy);
}

}  // namespace

TrialOutcomes run_trials(const std::vector<std::string>& command, std::span<const TestCase> tests) {
  const ScratchFile answers;
  std::string line;
  size_t sent = 0;
  Filtered done = run_filter(command, answers.path(), [&]() -> std::string_view {
    return line = sent < tests.size() ? line_of(tests[sent++]) : "";
  });
  TrialOutcomes result{.messages = std::move(done.messages)};
  for (std::ifstream file{Path(answers.path()).c_str()}; std::getline(file, line);) {
    const Json json = parse_json_text(line);
    result.outcomes.push_back({json[0], json[1], json[2]});
    if (!result.outcomes.back().fault.empty()) return result;
  }
  if (result.outcomes.size() == tests.size()) return result;
  result.outcomes.push_back(
      {done.ending.signal.empty()
           ? fmt::format("it ended the process, with exit code {}", done.ending.exit_code)
           : "it crashed: " + done.ending.signal});
  return result;
}

void serve_trials(const std::string& policy) {
  divert_output();
  // What the policy prints just before a crash must not wait in a buffer.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  crash_quietly();
  const PolicyFactory factory = parse_policy(policy);
  for (std::string line; std::getline(std::cin, line);) {
    const TestOutcome outcome = run_watched(test_case_of(Json::parse(line)), factory);
    answer(outcome);
    if (!outcome.fault.empty()) return;
  }
}

}  // namespace vkpool
