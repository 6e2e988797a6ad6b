#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vkpool {

inline constexpr uint64_t kDefaultTuneTrials = 256;

/// The settings that `tune` tries. They are fixed before any is run, so that shards agree on them.
struct Space {
  struct Axis {
    std::string option;
    std::vector<std::string> values;
  };
  struct Setting {
    /// As `-p` takes it.
    std::string policy;
    /// How many options differ from the start. Of equals, the least changed wins.
    uint64_t changes = 0;
  };

  /// The policy as the user gave it, which the others are measured against.
  std::string start;
  std::vector<Axis> axes;
  /// Every combination, or a sample of them.
  std::vector<Setting> settings;
  /// The user named what to vary, and so wants to see every setting.
  bool asked = false;

  /// At most `UINT64_MAX`.
  uint64_t combinations() const;
  /// The start, then the settings.
  std::vector<std::string> policies() const;
};

/// `varied` holds "option=values", or an option alone for its declared range. With none, it is each
/// option that declares a range and that `policy` does not set. Throws an InputError.
Space make_space(const std::string& policy, const std::vector<std::string>& varied,
                 uint64_t most_settings);

}  // namespace vkpool
