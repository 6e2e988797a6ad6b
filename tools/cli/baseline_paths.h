#pragma once

#include <filesystem>
#include <string>

namespace vkpool {

/// A baseline names device profiles and plugins by paths from its own folder, so that it works from
/// anywhere. Each method takes a device or a policy, and leaves one without a file as it is.
class BaselinePaths {
 public:
  explicit BaselinePaths(const std::string& baseline);

  std::string to_store(const std::string& typed) const;
  /// A path that leads nowhere from the baseline stays, because earlier releases stored them as
  /// they were typed.
  std::string to_use(const std::string& stored) const;

  /// The profile or plugin that it names; empty if none.
  static std::string file_of(const std::string& device_or_policy);

 private:
  std::filesystem::path folder_;
};

}  // namespace vkpool
