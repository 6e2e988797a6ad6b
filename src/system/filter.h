#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "system/process.h"

namespace vkpool {

struct Filtered {
  Ending ending;
  /// What the program wrote to its standard error.
  std::string messages;
};

/// Runs a program whose standard output goes to `output_file`. Its standard input is what
/// `next_piece` gives until that is empty. Any thread may call this. Throws an InputError if the
/// program cannot be started.
Filtered run_filter(const std::vector<std::string>& command, const std::string& output_file,
                    const std::function<std::string_view()>& next_piece);

}  // namespace vkpool
