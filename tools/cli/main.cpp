#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "system/this_process.h"

namespace {

constexpr const char* kOutOfMemory = "this machine ran out of memory; split the trace or free some";

/// Some destructors, such as those of large JSON values, need memory but cannot throw without it.
[[noreturn]] void end_on_lack_of_memory() {
  try {
    if (const auto cause = std::current_exception()) std::rethrow_exception(cause);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "vkpool: error: %s\n", kOutOfMemory);
    std::_Exit(vkpool::kExitBadInput);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "vkpool: error: %s\n", error.what());
  }
  std::abort();
}

}  // namespace

int main(int argc, char** argv) {
  vkpool::ExitCode code = vkpool::kExitBadInput;
  vkpool::prepare_process();
  std::set_terminate(end_on_lack_of_memory);
  try {
    code = vkpool::run_command_line({argv, argv + argc});
  } catch (const vkpool::DeviceError& error) {
    vkpool::print_error(error.what());
    code = vkpool::kExitNoDevice;
  } catch (const std::bad_alloc&) {
    vkpool::print_error(kOutOfMemory);
  } catch (const std::exception& error) {
    vkpool::print_error(error.what());
  }
  vkpool::allow_exit();
  return code;
}
