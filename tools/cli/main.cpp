#include <exception>
#include <new>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/error.h"

int main(int argc, char** argv) {
  try {
    return vkpool::run_command_line(argc, argv);
  } catch (const vkpool::DeviceError& error) {
    vkpool::print_error(error.what());
    return vkpool::kExitNoDevice;
  } catch (const std::bad_alloc&) {
    vkpool::print_error("this machine ran out of memory; split the trace or free some");
  } catch (const std::exception& error) {
    vkpool::print_error(error.what());
  }
  return vkpool::kExitBadInput;
}
