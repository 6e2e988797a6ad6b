#include <fmt/format.h>

#include <filesystem>
#include <regex>
#include <sstream>

#include "core/text.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// A line after "$ " in a console block of the manual, with the output that is shown for it.
struct ShownCommand {
  std::string command;
  /// They are split at each line of "...", which stands for output that is left out.
  std::vector<std::string> pieces{""};
};

std::vector<ShownCommand> shown_commands(const std::string& page) {
  std::vector<ShownCommand> commands;
  std::istringstream lines(page);
  bool in_block = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      in_block = line == "```console";
    } else if (in_block && line.starts_with("$ ")) {
      commands.push_back({line.substr(2)});
    } else if (in_block && line == "...") {
      commands.back().pieces.emplace_back();
    } else if (in_block) {
      commands.back().pieces.back() += line + '\n';
    }
  }
  return commands;
}

/// The manual wraps and aligns its text in its own way.
std::string words_of(const std::string& text) {
  return std::string(trim(std::regex_replace(text, std::regex("\\s+"), " ")));
}

bool shows(const std::vector<std::string>& pieces, const std::string& output) {
  const std::string words = words_of(output);
  size_t position = 0;
  for (const std::string& piece : pieces) {
    position = words.find(words_of(piece), position);
    if (position == std::string::npos) return false;
    position += words_of(piece).size();
  }
  return words.starts_with(words_of(pieces.front())) && words.ends_with(words_of(pieces.back())) &&
         (pieces.size() > 1 || words == words_of(pieces.front()));
}

/// Runs the page's commands in one shell. Returns those that do not do what the page shows.
std::string wrong_commands_in(const std::string& page) {
  const std::vector<ShownCommand> commands = shown_commands(page);
  const TempDir folder;
  std::string script = fmt::format("mkdir build; ln -s '{}' build/vkpool; ln -s '{}' '{}' .\n",
                                   VKPOOL_PROGRAM, source_path("traces"), source_path("tools"));
  for (size_t number = 0; number < commands.size(); ++number) {
    script += fmt::format("{{ {}\n}} >'{}' 2>&1; echo $?\n", commands[number].command,
                          folder.path(std::to_string(number)));
  }
  std::istringstream exit_codes(shell(folder, script).out);
  std::string wrong;
  for (size_t number = 0; number < commands.size(); ++number) {
    const auto& [command, pieces] = commands[number];
    const std::string output = read_file(folder.path(std::to_string(number)));
    int exit_code = -1;
    exit_codes >> exit_code;
    if (exit_code != (command.ends_with("# exits 1") ? 1 : 0) || !shows(pieces, output))
      wrong += fmt::format("$ {}\n{}(exit code {})\n", command, output, exit_code);
  }
  return wrong;
}

TEST_CASE("the guide and the pages on CI and what-if print what their commands do") {
  SKIP_UNLESS(!kIsEmulated, "the guide builds its example with this machine's compiler");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  for (const std::string page : {"docs/guide.md", "docs/ci.md", "docs/what-if.md"}) {
    INFO(page);
    const std::string text = read_file(source_path(page));
    CHECK_GT(shown_commands(text).size(), 1);
    CHECK_EQ(wrong_commands_in(text), "");
  }
}

TEST_CASE("a wrong figure, a missing line or a wrong exit code in the manual is caught") {
  const auto is_right = [](const std::string& session) {
    return wrong_commands_in("```console\n" + session + "```\n").empty();
  };
  CHECK(is_right("$ seq 4\n1\n...\n4\n$ false  # exits 1\n"));
  CHECK_FALSE(is_right("$ seq 4\n1\n...\n5\n"));
  CHECK_FALSE(is_right("$ seq 4\n1\n2\n"));
  CHECK_FALSE(is_right("$ false\n"));
}

}  // namespace
}  // namespace vkpool::test
