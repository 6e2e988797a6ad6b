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
    /// The policy and its options, written as for `-p`.
    std::string policy;
    /// The number of options that differ from the start. In a tie, the least changed setting wins.
    uint64_t changes = 0;
  };

  /// The policy as the user gave it, which the others are measured against.
  std::string start;
  std::vector<Axis> axes;
  /// Every combination, or a sample of them.
  std::vector<Setting> settings;
  /// True if the user named what to vary, and so wants to see every setting.
  bool asked = false;

  /// The count saturates at `UINT64_MAX`.
  uint64_t combinations() const;
  /// Returns the start, followed by the settings.
  std::vector<std::string> policies() const;
};

/// `varied` holds "option=values", or an option alone for its declared range. If it is empty, each
/// option that declares a range and that `policy` does not set is varied. Throws an InputError.
Space make_space(const std::string& policy, const std::vector<std::string>& varied,
                 uint64_t most_settings);

}  // namespace vkpool
