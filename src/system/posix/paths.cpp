#include "system/paths.h"

namespace vkpool {

namespace fs = std::filesystem;

fs::path absolute_path(const Path& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored);
}

fs::path without_dots(const Path& path) { return path.lexically_normal(); }

fs::path real_path(const Path& path, std::error_code& error) {
  constexpr int kMostLinks = 40;
  fs::path target = fs::absolute(path, error);
  if (error) return path;
  // The standard library stops at a link whose file does not exist.
  for (int links = 0; links < kMostLinks && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  return fs::weakly_canonical(target, error);
}

std::string portable_text(const Path& path) { return path.string(); }

std::string folded_name(const Path& path) { return path.string(); }

}  // namespace vkpool
