#pragma once

#include <cstdint>
#include <string>

// What code that is loaded into someone else's program needs of that program.

namespace vkpool {

uint64_t own_process_id();
uint64_t parent_process_id();
uint64_t own_thread_id();
/// The name of the program's file, without its folder or ".exe".
std::string program_name();

/// On Linux the program's handler may run, so no lock may be held.
void ask_process_to_end();
/// Keeps the library that calls this loaded until the process ends.
void stay_loaded();
/// The three run around each `fork`, on a system that has it.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace vkpool
