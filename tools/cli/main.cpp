#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"

int main(int argc, char** argv) {
  vkpool::ExitCode code = vkpool::kExitBadInput;
  vkpool::report_file_size_limit_as_error();
  try {
    code = vkpool::run_command_line(argc, argv);
  } catch (const vkpool::DeviceError& error) {
    vkpool::print_error(error.what());
    code = vkpool::kExitNoDevice;
  } catch (const std::bad_alloc&) {
    vkpool::print_error("this machine ran out of memory; split the trace or free some");
  } catch (const std::exception& error) {
    vkpool::print_error(error.what());
  }
  vkpool::allow_exit();
  return code;
}
