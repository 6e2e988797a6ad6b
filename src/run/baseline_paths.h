#pragma once

#include <filesystem>
#include <string>

#include "gate/baseline.h"

namespace vkpool {

/// A baseline names device profiles and plugins by paths from its own folder, so that it works from
/// anywhere. Each method takes a device or a policy, and leaves one without a file as it is.
class BaselinePaths {
 public:
  explicit BaselinePaths(const std::string& baseline);

  std::string to_store(const std::string& typed) const;
  std::string to_use(const std::string& stored) const;

  /// Earlier releases stored paths as typed. In their baselines, a path that exists relative to the
  /// working directory is therefore used unchanged.
  void note_release_of(const Baseline& baseline);

  /// Returns the path of the profile or plugin that the text names, or an empty string.
  static std::string file_of(const std::string& device_or_policy);

 private:
  std::filesystem::path folder_;
  bool as_typed_ = false;
};

}  // namespace vkpool
