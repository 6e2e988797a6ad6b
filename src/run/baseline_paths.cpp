#include "run/baseline_paths.h"

#include <algorithm>

#include "core/options.h"
#include "core/path.h"
#include "core/text.h"
#include "policy/plugin.h"
#include "policy/registry.h"
#include "system/paths.h"

namespace vkpool {
namespace {

std::string with_file(std::string name, const std::string& file, std::string other) {
  // Without a dot or a slash, the path would be taken for a built-in profile.
  if (other.find_first_of("./") == std::string::npos) other.insert(0, "./");
  const size_t place = name.find(file, name.find(':'));
  return place == std::string::npos ? name : name.replace(place, file.size(), other);
}

}  // namespace

BaselinePaths::BaselinePaths(const std::string& baseline) {
  namespace fs = std::filesystem;
  std::error_code error;
  // Links are resolved, so that a path with .. means the same through any link.
  folder_ = fs::is_other(Path(baseline), error) ? fs::current_path(error)
                                                : real_path(baseline, error).parent_path();
}

void BaselinePaths::note_release_of(const Baseline& baseline) {
  as_typed_ = std::ranges::all_of(baseline.entries, [](const Baseline::Entry& entry) {
    return !entry.run.summary || entry.run.summary->contents.empty();
  });
}

std::string BaselinePaths::file_of(const std::string& device_or_policy) {
  if (const auto settings = plugin_settings(device_or_policy))
    return split_plugin_settings(*settings).path;
  const auto [family, selector] = split_name(device_or_policy);
  const bool is_file =
      to_lower(family) == "sim" && selector.find_first_of("./") != std::string_view::npos;
  return is_file ? std::string(trim(selector)) : "";
}

std::string BaselinePaths::to_store(const std::string& typed) const {
  const std::string file = file_of(typed);
  std::error_code error;
  if (!std::filesystem::is_regular_file(Path(file), error)) return typed;
  const std::filesystem::path whole = absolute_path(file);
  const std::filesystem::path real = real_path(whole.parent_path(), error) / whole.filename();
  // No relative path leads to another drive.
  const std::filesystem::path relative = real.lexically_relative(folder_);
  return with_file(typed, file, portable_text(relative.empty() ? real : relative));
}

std::string BaselinePaths::to_use(const std::string& stored) const {
  const std::string file = file_of(stored);
  const std::filesystem::path beside = without_dots(folder_ / Path(file));
  std::error_code missing;
  if (file.empty() || (as_typed_ && std::filesystem::exists(Path(file), missing)) ||
      !std::filesystem::exists(beside, missing))
    return stored;
  return with_file(stored, file, portable_text(beside));
}

}  // namespace vkpool
