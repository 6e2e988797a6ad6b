#include "support/program.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

namespace vkpool::test {

Ran shell(const TempDir& folder, const std::string& command) {
  const TempDir scratch;
  // A CI runner's own variables must not change what the program does.
  const std::string script = scratch.write(
      "run.sh", fmt::format("unset NO_COLOR GITHUB_ACTIONS GITHUB_STEP_SUMMARY\n"
                            "export PATH='{}':\"$PATH\" TRACES='{}' DATA='{}' PROGRAMS='{}' "
                            "TERM=xterm\ncd '{}'\n{}\n",
                            std::filesystem::path(VKPOOL_PROGRAM).parent_path().string(),
                            source_path("traces"), source_path("tests/data"),
                            std::filesystem::path(VKPOOL_WORKLOAD).parent_path().string(),
                            folder.path(), command));
  const int status = std::system(fmt::format("bash '{}' </dev/null >'{}' 2>'{}'", script,
                                             scratch.path("out"), scratch.path("err"))
                                     .c_str());
  return {WEXITSTATUS(status), read_file(scratch.path("out")), read_file(scratch.path("err"))};
}

Ran shell(const std::string& command) { return shell(TempDir(), command); }

}  // namespace vkpool::test
