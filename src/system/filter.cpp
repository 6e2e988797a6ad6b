#include "system/filter.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>

#include "core/error.h"
#include "core/text.h"

namespace vkpool {
namespace {

/// Returns false if the program has stopped reading.
bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

}  // namespace

Filtered run_filter(const std::vector<std::string>& command, const std::string& output_file,
                    const std::function<std::string_view()>& next_piece) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const ScratchFile messages;

  // Unlike a pipe, a socket can be written without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot run {}: {}", quote(command.front()), last_system_error());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages.path().c_str(), O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[0]);

  int status = 0;
  {
    const absl::Cleanup wait = [&] {
      ::close(ends[1]);
      while (error == 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) {
      }
    };
    errno = error;
    if (error != 0) fail("cannot run {}: {}", quote(command.front()), last_system_error());
    for (std::string_view piece = next_piece(); !piece.empty() && send_all(ends[1], piece);)
      piece = next_piece();
  }
  std::ifstream file(messages.path());
  return {WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), ::strsignal(WTERMSIG(status))}
                              : Ending{WEXITSTATUS(status)},
          {std::istreambuf_iterator<char>(file), {}}};
}

}  // namespace vkpool
