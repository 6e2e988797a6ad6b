#pragma once

#include <string>

#include "support/profiled.h"
#include "support/program.h"

namespace vkpool::test {

/// A load of 1 MB, and 20 steps that each do `middle` while 256 KB are live.
inline std::string program_with(const std::string& middle) {
  return events("| w=256x1024#weights " + repeat(1, 20, "| a=64x1024#conv " + middle + " -a"));
}
inline std::string usual_program() { return program_with("b=128x1024#attention -b"); }

/// A folder with a trace, t.json, and its baseline, base.json.
struct Gated {
  explicit Gated(const std::string& options = "-p shape-pool") {
    folder.write("t.json", usual_program());
    REQUIRE_EQ(gate("--update " + options).exit_code, 0);
  }

  Ran run(const std::string& command) const { return shell(folder, command); }
  Ran gate(const std::string& options = "") const {
    return run("vkpool gate t.json --baseline base.json " + options);
  }
  Ran gate_on(const std::string& trace, const std::string& options = "") const {
    folder.write("t.json", trace);
    return gate(options);
  }
  std::string read(const char* name) const { return read_file(folder.path(name)); }

  TempDir folder;
};

}  // namespace vkpool::test
