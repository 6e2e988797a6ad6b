#include "system/symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/error.h"
#include "system/shared_library.h"

namespace vkpool {
namespace {

/// The standard search may ask a debuginfod server, which would stall the program.
int no_separate_debug_file(Dwfl_Module* /*module*/, void** /*user*/, const char* /*name*/,
                           Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                           GElf_Word /*crc*/, char** /*found*/) {
  return -1;
}

std::string function_name(const char* symbol) {
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  // Only the last brackets hold the parameters: a lambda's name has others before them.
  size_t open = name.rfind(')');
  for (int depth = 1; open != std::string::npos && open > 0 && depth > 0;) {
    const char letter = name[--open];
    depth += static_cast<int>(letter == ')') - static_cast<int>(letter == '(');
  }
  return name.substr(0, open);
}

}  // namespace

/// libdw is opened only now, so that a recording needs it only for the names in its stacks.
class Symbols::Session {
 public:
  void refresh() {
    dwfl_report_begin(process_.get());
    dwfl_linux_proc_report(process_.get(), ::getpid());
    dwfl_report_end(process_.get(), nullptr, nullptr);
  }

  std::optional<CodePlace> find(Dwarf_Addr address) {
    Dwfl_Module* module = dwfl_addrmodule(process_.get(), address);
    if (module == nullptr) return std::nullopt;
    Dwarf_Addr base = 0;
    CodePlace place{
        dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr)};
    place.offset = address - base;
    if (const char* symbol = dwfl_module_addrname(module, address))
      place.function = function_name(symbol);
    add_source_line(module, address, place);
    return place;
  }

 private:
  void add_source_line(Dwfl_Module* module, Dwarf_Addr address, CodePlace& place) {
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
    // Clang writes no index of addresses, so then each unit is asked.
    if (unit == nullptr || dwarf_haspc(unit, address - bias) != 1) {
      unit = dwfl_module_nextcu(module, nullptr, &bias);
      while (unit != nullptr && dwarf_haspc(unit, address - bias) != 1)
        unit = dwfl_module_nextcu(module, unit, &bias);
    }
    Dwarf_Line* source = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    const char* file = source != nullptr ? dwarf_linesrc(source, nullptr, nullptr) : nullptr;
    int line = 0;
    if (file == nullptr || dwarf_lineno(source, &line) != 0) return;
    place.file = file;
    place.line = static_cast<uint64_t>(line);
  }

  SharedLibrary libdw_ = SharedLibrary::named("libdw.so.1");
  // NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the names are libdw's.
#define VKPOOL_FROM_LIBDW(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(libdw_.find(#name))
  VKPOOL_FROM_LIBDW(dwarf_getsrc_die);
  VKPOOL_FROM_LIBDW(dwarf_haspc);
  VKPOOL_FROM_LIBDW(dwarf_lineno);
  VKPOOL_FROM_LIBDW(dwarf_linesrc);
  VKPOOL_FROM_LIBDW(dwfl_addrmodule);
  VKPOOL_FROM_LIBDW(dwfl_begin);
  VKPOOL_FROM_LIBDW(dwfl_end);
  VKPOOL_FROM_LIBDW(dwfl_linux_proc_find_elf);
  VKPOOL_FROM_LIBDW(dwfl_linux_proc_report);
  VKPOOL_FROM_LIBDW(dwfl_module_addrdie);
  VKPOOL_FROM_LIBDW(dwfl_module_addrname);
  VKPOOL_FROM_LIBDW(dwfl_module_info);
  VKPOOL_FROM_LIBDW(dwfl_module_nextcu);
  VKPOOL_FROM_LIBDW(dwfl_report_begin);
  VKPOOL_FROM_LIBDW(dwfl_report_end);
#undef VKPOOL_FROM_LIBDW
  // NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
  Dwfl_Callbacks callbacks_{dwfl_linux_proc_find_elf, no_separate_debug_file};
  std::unique_ptr<Dwfl, decltype(dwfl_end)> process_{dwfl_begin(&callbacks_), dwfl_end};
};

std::vector<void*> return_addresses(size_t most) {
  std::vector<void*> addresses(most);
  addresses.resize(static_cast<size_t>(::backtrace(addresses.data(), static_cast<int>(most))));
  return addresses;
}

Symbols::Symbols() {
  try {
    session_ = std::make_unique<Session>();
  } catch (const InputError&) {
    std::fputs(
        "vkpool: warning: stacks will have only modules, offsets and exported names; install libdw "
        "(libdw1 or elfutils-libs) for functions and lines\n",
        stderr);
  }
}

Symbols::~Symbols() = default;

void Symbols::refresh() {
  if (session_) session_->refresh();
}

std::optional<CodePlace> Symbols::find(const void* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  if (session_) return session_->find(number);
  Dl_info about{};
  if (::dladdr(address, &about) == 0) return std::nullopt;
  return CodePlace{about.dli_fname, number - reinterpret_cast<uintptr_t>(about.dli_fbase),
                   about.dli_sname != nullptr ? function_name(about.dli_sname) : ""};
}

}  // namespace vkpool
