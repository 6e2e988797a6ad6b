#include "support/program.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "core/text.h"

#ifdef _WIN32
#include "system/windows/win32.h"
#else
#include <sys/wait.h>
#endif

namespace vkpool::test {

int exit_code_of(const std::string& command) {
#ifdef _WIN32
  // This is Wine's way to wait for a Linux program.
  const auto spawn = reinterpret_cast<int (*)(const char* const*, int)>(reinterpret_cast<void*>(
      ::GetProcAddress(::GetModuleHandleA("ntdll.dll"), "__wine_unix_spawnvp")));
  if (spawn == nullptr) return -1;
  return spawn(std::array<const char*, 4>{"/bin/sh", "-c", command.c_str()}.data(), 1);
#else
  const int status = std::system(command.c_str());
  return WEXITSTATUS(status);
#endif
}

Ran shell(const TempDir& folder, const std::string& command) {
  const TempDir scratch;
  // A CI runner's own variables must not change what the program does.
  const std::string script = scratch.write(
      "run.sh",
      fmt::format("unset NO_COLOR GITHUB_ACTIONS GITHUB_STEP_SUMMARY\n"
                  "export PATH='{}':\"$PATH\" TRACES='{}' DATA='{}' PROGRAMS='{}' "
                  "TERM=xterm\ncd '{}'\n{}\n",
                  std::filesystem::path(VKPOOL_PROGRAM).parent_path().string(),
                  source_path("traces"), source_path("tests/data"),
                  std::filesystem::path(VKPOOL_WORKLOAD).parent_path().string(), folder.path(),
                  kCanValidate ? command : replace_all(command, " --validate", "")));
  const int exit_code = exit_code_of(fmt::format("bash '{}' </dev/null >'{}' 2>'{}'; exit $?",
                                                 script, scratch.path("out"), scratch.path("err")));
  return {exit_code, read_file(scratch.path("out")), read_file(scratch.path("err"))};
}

Ran shell(const std::string& command) { return shell(TempDir(), command); }

}  // namespace vkpool::test
