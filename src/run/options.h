#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "trace/load.h"

// Each run_* function in this folder does the work of one command and returns its report. None of
// them prints or exits. They throw an InputError or a DeviceError.

namespace vkpool {

/// Tells a front end what happens during a run. By default it ignores everything. Calls never
/// overlap, but they may come from any thread.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void warn(std::string_view /*text*/) {}
  virtual void note(std::string_view /*text*/) {}
  /// `share` is from 0 to 1.
  virtual void progress(std::string_view /*label*/, double /*share*/) {}
  /// Called just before a plugin's code is loaded into this process.
  virtual void before_plugin() {}
  /// Between these two calls, `wants_to_stop` can end a search early with its best result so far.
  virtual void search_begins() {}
  virtual void search_ends() {}
  virtual bool wants_to_stop() { return false; }

  /// Returns what `LoadOptions::progress` takes.
  auto progress_of_reading(const std::string& file) {
    return [this, label = "reading " + file](double share) { progress(label, share); };
  }
};

/// What every run takes. Each field means what the command line's option of that name does.
struct RunOptions {
  /// These are files, or folders of them.
  std::vector<std::string> traces;
  LoadOptions load;
  /// Each --limit as it was typed, for commands that a report prints.
  std::vector<std::string> typed_limits;
  /// Each policy is written as for `-p`. If there are none, the run uses its own defaults.
  std::vector<std::string> policies;
  DeviceOptions device;
  ReplayOptions replay;
  std::optional<uint64_t> jobs;
  /// The report will be shown as a page or as a timeline, so the run gathers the charts for that.
  bool for_page = false;
  bool for_timeline = false;
};

}  // namespace vkpool
