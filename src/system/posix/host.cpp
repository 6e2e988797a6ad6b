#include "system/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace vkpool {

uint64_t own_process_id() { return static_cast<uint64_t>(::getpid()); }

uint64_t parent_process_id() { return static_cast<uint64_t>(::getppid()); }

uint64_t own_thread_id() {
  // It is a number on some systems, a pointer on others.
  return (uint64_t)::pthread_self();
}

std::string program_name() {
#ifdef __linux__
  return program_invocation_short_name;
#else
  return ::getprogname();
#endif
}

void ask_process_to_end() { ::kill(::getpid(), SIGTERM); }

void stay_loaded() {
  if (Dl_info library{}; ::dladdr(reinterpret_cast<void*>(stay_loaded), &library) != 0)
    ::dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  ::pthread_atfork(before, in_parent, in_child);
}

}  // namespace vkpool
