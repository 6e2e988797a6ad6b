#include "system/symbols.h"

#include <array>
#include <filesystem>
#include <map>

#include "system/windows/win32.h"
// This needs windows.h before it.
#include <dbghelp.h>

namespace vkpool {

/// DbgHelp reads PDB files. It keeps a session for each handle, so this one is not the program's.
class Symbols::Session {
 public:
  Session() : process_(::OpenProcess(PROCESS_ALL_ACCESS, FALSE, ::GetCurrentProcessId())) {
    ::SymSetOptions(::SymGetOptions() | SYMOPT_LOAD_LINES | SYMOPT_UNDNAME |
                    SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
    // Without a path of ours it would follow _NT_SYMBOL_PATH, which usually names a server.
    ::SymInitializeW(process_.get(), L".", FALSE);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { ::SymCleanup(process_.get()); }

  void load(const std::wstring& module, DWORD64 base) {
    std::wstring& loaded = modules_[base];
    if (loaded == module) return;
    if (!loaded.empty()) ::SymUnloadModule64(process_.get(), base);
    loaded = module;
    ::SymSetSearchPathW(process_.get(), std::filesystem::path(module).parent_path().c_str());
    ::SymLoadModuleExW(process_.get(), nullptr, module.c_str(), nullptr, base, 0, nullptr, 0);
  }

  void add_names(DWORD64 address, CodePlace& place) {
    struct {
      SYMBOL_INFOW symbol{.SizeOfStruct = sizeof(SYMBOL_INFOW), .MaxNameLen = MAX_SYM_NAME};
      std::array<wchar_t, MAX_SYM_NAME + 1> rest_of_name{};
    } found;
    DWORD64 past_symbol = 0;
    // Without symbols the answer is the nearest export, which may be any other function.
    if (::SymFromAddrW(process_.get(), address, &past_symbol, &found.symbol) != 0 &&
        (found.symbol.Flags & SYMFLAG_EXPORT) == 0)
      place.function = to_utf8(static_cast<const wchar_t*>(found.symbol.Name));
    IMAGEHLP_LINEW64 line{.SizeOfStruct = sizeof(line)};
    DWORD past_line = 0;
    if (::SymGetLineFromAddrW64(process_.get(), address, &past_line, &line) == 0) return;
    place.file = to_utf8(line.FileName);
    place.line = line.LineNumber;
  }

 private:
  Handle process_;
  std::map<DWORD64, std::wstring> modules_;
};

std::vector<void*> return_addresses(size_t most) {
  std::vector<void*> addresses(most);
  addresses.resize(::CaptureStackBackTrace(0, static_cast<DWORD>(most), addresses.data(), nullptr));
  return addresses;
}

Symbols::Symbols() : session_(std::make_unique<Session>()) {}

Symbols::~Symbols() = default;

/// `find` asks Windows for each address.
void Symbols::refresh() {}

std::optional<CodePlace> Symbols::find(const void* address) {
  HMODULE library = nullptr;
  if (::GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          static_cast<LPCWSTR>(address), &library) == 0)
    return std::nullopt;
  const std::wstring module = filled_by(
      [&](wchar_t* buffer, DWORD room) { return ::GetModuleFileNameW(library, buffer, room); });
  const auto base = reinterpret_cast<DWORD64>(library);
  CodePlace place{to_utf8(module), reinterpret_cast<DWORD64>(address) - base};
  session_->load(module, base);
  session_->add_names(base + place.offset, place);
  return place;
}

}  // namespace vkpool
