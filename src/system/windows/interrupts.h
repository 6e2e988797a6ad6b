#pragma once

namespace vkpool {

/// While this is on, Ctrl-C is left to a program that shares our console.
void leave_interrupts_to_child(bool on);

}  // namespace vkpool
