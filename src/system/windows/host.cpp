#include "system/host.h"

#include "system/this_process.h"
#include "system/windows/win32.h"
// This needs windows.h before it.
#include <tlhelp32.h>

namespace vkpool {

uint64_t own_process_id() { return ::GetCurrentProcessId(); }

uint64_t parent_process_id() {
  const Handle all(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{.dwSize = sizeof(entry)};
  for (BOOL more = ::Process32FirstW(all.get(), &entry); more != 0;
       more = ::Process32NextW(all.get(), &entry)) {
    if (entry.th32ProcessID == ::GetCurrentProcessId()) return entry.th32ParentProcessID;
  }
  return 0;
}

uint64_t own_thread_id() { return ::GetCurrentThreadId(); }

std::string program_name() { return to_utf8(own_path().stem().native()); }

/// Windows has no request that every program hears, and the trace is already whole.
void ask_process_to_end() { ::TerminateProcess(::GetCurrentProcess(), 0); }

void stay_loaded() {
  HMODULE library = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(stay_loaded), &library);
}

void on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

}  // namespace vkpool
