#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "core/result.h"
#include "engine/replay.h"
#include "sim/sim_device.h"
#include "system/platform.h"
#include "trace/load.h"

/// Ends the test, which CTest then reports as skipped.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition)) return vkpool::test::report_skip(reason)
#define SKIP_ON_WINDOWS(reason) SKIP_UNLESS(!vkpool::kIsWindows, reason)

#define CHECK_HAS(text, part) vkpool::test::check_has(text, part, true, __FILE__, __LINE__)
#define CHECK_LACKS(text, part) vkpool::test::check_has(text, part, false, __FILE__, __LINE__)

namespace vkpool::test {

/// The tests of a cross-build run under Wine or qemu.
inline constexpr bool kIsEmulated = VKPOOL_CROSS_BUILT != 0;
/// Debian has no validation layer for Windows, so `shell` leaves --validate out there.
inline constexpr bool kCanValidate = !kIsWindows;

void report_skip(const std::string& reason);
void check_has(std::string_view text, std::string_view part, bool expected, const char* file,
               int line);

/// A path in the repository.
std::string source_path(std::string_view relative);
std::string read_file(const std::string& path);

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  std::string path(std::string_view name = "") const { return path_ + '/' + std::string(name); }
  /// Gives the file's path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

Trace load_text(std::string_view text, const LoadOptions& options = {});
/// The message of the InputError or DeviceError that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// JSON Lines from a shorthand of space-separated events: "a=100" allocates 100 bytes as id a,
/// "a=100!" separately, "a=100@256" aligned, "a=100#t" with tag t, "a=2x3" by shape; "-a" returns,
/// "+a,b" uses a and b together, "|" marks and "clear" clears.
std::string events(std::string_view script);

Result simulate(std::string_view script, std::string_view policy, const ReplayOptions& options = {},
                const DeviceInfo& device = ideal_device_info());
/// The same for events given as JSON.
Result simulate_json(std::string_view text, std::string_view policy,
                     const ReplayOptions& options = {},
                     const DeviceInfo& device = ideal_device_info());

}  // namespace vkpool::test
