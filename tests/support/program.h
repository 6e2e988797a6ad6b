#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "support/helpers.h"

namespace vkpool::test {

struct Ran {
  int exit_code = -1;
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// Runs a command with /bin/sh, also from under Wine. On Windows itself it gives -1.
int exit_code_of(const std::string& command);

/// Runs a shell command in `folder`, with the built `vkpool` on the path and $TRACES set to the
/// bundled traces. $DATA is tests/data, and $PROGRAMS is where tests/programs is built.
Ran shell(const TempDir& folder, const std::string& command);
Ran shell(const std::string& command);

}  // namespace vkpool::test
