#include "cli/manual.h"

#include <algorithm>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "policy/registry.h"
#include "sim/profile.h"

namespace vkpool {
namespace {

using Commands = std::vector<CommandHelp>;

/// The words that may follow an option, with spaces between. Empty if there is no list.
std::string choices_for(const CommandHelp::Option& option) {
  const std::string name = option.names.empty() ? "" : option.names.back();
  if (name == "--policy") return join(names_of(available_policies()), " ") + " planned recorded";
  if (name != "--device") return join(option.choices, " ");
  std::string devices = "vulkan sim";
  for (const DeviceProfile& profile : built_in_profiles()) devices += ' ' + profile.info.id;
  return devices;
}

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string man_page(const Commands& commands) {
  std::string page = R"(.TH VKPOOL 1 "" "vkpool )" VKPOOL_VERSION R"("
.SH NAME
vkpool \- replay GPU memory traces against allocator policies
.SH SYNOPSIS
.B vkpool
.I COMMAND
.RI [ OPTION ]...
.SH COMMANDS
)";
  for (const CommandHelp& command : commands) {
    page += fmt::format(".SS vkpool {}\n{}.\n", roff(command.name), roff(command.summary));
    for (const CommandHelp::Option& option : command.options) {
      page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(join(option.names)),
                          roff(option.placeholder), roff(option.help));
    }
    page += ".PP\n.EX\n";
    for (const std::string& example : command.examples) page += roff(example) + '\n';
    page += ".EE\n";
  }
  return page + R"(.SH EXIT STATUS
0 done; 1 a limit or a check failed; 2 bad usage or input; 3 no usable device.
.SH SEE ALSO
The manual in share/doc/vkpool.
)";
}

std::string bash_completion(const Commands& commands) {
  std::string cases;
  for (const CommandHelp& command : commands) {
    std::vector<std::string> names{"--help"};
    for (const CommandHelp::Option& option : command.options) {
      for (const std::string& name : option.names) {
        names.push_back(name);
        if (const std::string choices = choices_for(option); !choices.empty())
          cases += fmt::format("    '{} {} '*) words='{}' ;;\n", command.name, name, choices);
      }
    }
    cases += fmt::format("    '{} '*' -'*) words='{}' ;;\n", command.name, join(names, " "));
  }
  // Bash breaks words at colons, so the line is split here, and what precedes a colon is cut off.
  return fmt::format(R"(_vkpool() {{
  local line=${{COMP_LINE:0:COMP_POINT}} typed words=''
  local word=${{line##* }}
  read -ra typed <<<"${{line% *}}"
  case "${{typed[1]-}} ${{typed[*]: -1}} $word" in
    ' '*) words='{}' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  [[ $word != *:* ]] || COMPREPLY=("${{COMPREPLY[@]#"${{word%:*}}:"}}")
}}
complete -o default -F _vkpool vkpool
)",
                     join(names_of(commands), " "), cases);
}

std::string zsh_option(const CommandHelp::Option& option, const std::string& name) {
  const std::string help = replace_all(replace_all(option.help, "[", "\\["), "]", "\\]");
  const std::string choices = replace_all(choices_for(option), ":", "\\:");
  const std::string values = choices.empty() ? "_files" : '(' + choices + ')';
  if (option.placeholder.empty()) return shell_word(fmt::format("*{}[{}]", name, help));
  return shell_word(
      fmt::format("*{}{}[{}]:value:{}", name, name.starts_with("--") ? "=" : "", help, values));
}

std::string zsh_completion(const Commands& commands) {
  std::string summaries;
  std::string cases;
  for (const CommandHelp& command : commands) {
    summaries += ' ' + shell_word(command.name + ':' + command.summary);
    cases += fmt::format("  {}) _arguments", command.name);
    for (const CommandHelp::Option& option : command.options) {
      for (const std::string& name : option.names) cases += ' ' + zsh_option(option, name);
    }
    cases += " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef vkpool
local -a names=({} )
if (( CURRENT == 2 )); then
  _describe command names
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)",
                     summaries, cases);
}

std::string fish_completion(const Commands& commands) {
  std::string script;
  for (const CommandHelp& command : commands) {
    script += fmt::format("complete -c vkpool -f -n __fish_use_subcommand -a {} -d {}\n",
                          command.name, shell_word(command.summary));
    for (const CommandHelp::Option& option : command.options) {
      if (option.names.empty()) continue;
      script += fmt::format("complete -c vkpool -n '__fish_seen_subcommand_from {}'", command.name);
      for (const std::string& name : option.names)
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (const std::string choices = choices_for(option); !choices.empty())
        script += " -f -a " + shell_word(choices);
      script += fmt::format("{} -d {}\n", option.placeholder.empty() ? "" : " -r",
                            shell_word(option.help));
    }
  }
  return script;
}

}  // namespace

std::string write_manual(std::string_view kind, const Commands& commands) {
  if (kind == "man") return man_page(commands);
  if (kind == "bash") return bash_completion(commands);
  if (kind == "zsh") return zsh_completion(commands);
  if (kind == "fish") return fish_completion(commands);
  throw InputError(unknown_name("kind", kind, {"man", "bash", "zsh", "fish"}));
}

}  // namespace vkpool
