#include "system/files.h"

#include <random>
#include <system_error>

#include "core/error.h"
#include "core/text.h"
#include "system/locks.h"
#include "system/paths.h"
#include "system/writing.h"

namespace vkpool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const Path& path, std::string_view cause) {
  fail("cannot write {}: {}", printable(path.string()), cause);
}

void require_written(const Path& path, const WriteError& error) {
  if (error) fail_to_write(path, *error);
}

}  // namespace

fs::path final_target(const Path& path) {
  std::error_code error;
  fs::path target = real_path(path, error);
  if (error) fail_to_write(path, error.message());
  return target;
}

void require_writable(const Path& path) {
  if (path.empty()) fail("an output file's name is empty");
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail_to_write(path, "it is a folder; name a file in it");
  if (fs::exists(path, ignored)) require_written(path, check_permission(path));
  if (is_stream(path)) return;
  const fs::path folder = final_target(path).parent_path();
  if (!fs::is_directory(folder, ignored)) fail_to_write(path, "its folder does not exist");
  require_written(path, check_permission(folder));
}

void append_to_file(const Path& path, std::string_view contents) {
  require_written(path, append_bytes(path, contents));
}

void write_whole_file(const Path& path, std::string_view contents) {
  require_writable(path);
  if (is_stream(path)) return append_to_file(path, contents);

  const fs::path target = final_target(path);
  const fs::path draft =
      target.parent_path() / fmt::format(".vkpool-{:08x}.tmp", std::random_device()());
  require_written(path, replace_through(draft, target, contents));
}

NameClaim::NameClaim(const Path& path) {
  const fs::path target = final_target(path);
  marker_ = target.parent_path() /
            fmt::format(".vkpool-{:x}.lock", fs::hash_value(folded_name(target.filename())));
  if (!take_marker())
    fail_to_write(path, "another vkpool is writing it; wait for that one, or choose another name");
}

ScratchFile::~ScratchFile() {
  std::error_code ignored;
  fs::remove(Path(path_), ignored);
}

}  // namespace vkpool
