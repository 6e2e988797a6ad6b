#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vkpool {

/// A command as `--help` knows it.
struct CommandHelp {
  struct Option {
    /// The names include their dashes. A positional argument has no names.
    std::vector<std::string> names;
    /// Empty for a flag.
    std::string placeholder;
    std::string help;
    /// The values that it takes, if they are a fixed few.
    std::vector<std::string> choices;
  };

  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::vector<std::string> examples;
};

/// `kind` is man, bash, zsh or fish. Throws an InputError.
std::string write_manual(std::string_view kind, const std::vector<CommandHelp>& commands);

}  // namespace vkpool
