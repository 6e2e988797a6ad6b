#include "layer/stacks.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace vkpool {
namespace {

/// The standard search may ask a debuginfod server, which would stall the program.
int no_separate_debug_file(Dwfl_Module* /*module*/, void** /*user*/, const char* /*name*/,
                           Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                           GElf_Word /*crc*/, char** /*found*/) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                    .find_debuginfo = no_separate_debug_file};

std::string without_folder(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string function_name(const char* symbol) {
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled != nullptr ? demangled : symbol;
  std::free(demangled);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t place = 0; (place = name.find(kAnonymous)) != std::string::npos;)
    name.erase(place, kAnonymous.size());
  // Only the last brackets hold the parameters: a lambda's name has others before them.
  size_t open = name.rfind(')');
  for (int depth = 1; open != std::string::npos && open > 0 && depth > 0;) {
    const char letter = name[--open];
    depth += static_cast<int>(letter == ')') - static_cast<int>(letter == '(');
  }
  return name.substr(0, open);
}

/// "file.cpp:12", or empty without debug information.
std::string source_line(Dwfl_Module* module, Dwarf_Addr address) {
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
  if (file == nullptr || dwarf_lineno(source, &line) != 0) return "";
  return without_folder(file) + ':' + std::to_string(line);
}

}  // namespace

const std::string& Stacks::current() {
  constexpr int kMostFrames = 40;
  std::vector<void*> addresses(kMostFrames);
  addresses.resize(static_cast<size_t>(::backtrace(addresses.data(), kMostFrames)));

  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(addresses);
  if (!is_new) return entry->second;
  if (session_ == nullptr) session_ = dwfl_begin(&kCallbacks);
  // Libraries come and go, so each new stack looks at the process afresh.
  dwfl_report_begin(session_);
  dwfl_linux_proc_report(session_, ::getpid());
  dwfl_report_end(session_, nullptr, nullptr);
  for (void* address : addresses) add_frame(address, entry->second);
  return entry->second;
}

void Stacks::add_frame(void* address, std::string& stack) {
  // A return address belongs to the instruction after the call.
  const Dwarf_Addr call = reinterpret_cast<uintptr_t>(address) - 1;
  Dwfl_Module* module = dwfl_addrmodule(session_, call);
  if (module == nullptr) return;
  Dwarf_Addr base = 0;
  std::string place = without_folder(
      dwfl_module_info(module, nullptr, &base, nullptr, nullptr, nullptr, nullptr, nullptr));
  if (place.starts_with("libVkLayer") || place.starts_with("libvulkan.") ||
      place.starts_with("libasan"))
    return;

  const auto [line, is_new] = lines_.try_emplace(address);
  if (is_new) line->second = source_line(module, call);
  if (!line->second.empty()) {
    place = line->second;
  } else {
    std::array<char, 16> digits{};
    place += "+0x" + std::string(digits.begin(),
                                 std::to_chars(digits.begin(), digits.end(), call - base, 16).ptr);
  }
  const char* symbol = dwfl_module_addrname(module, call);
  const std::string function = symbol != nullptr ? function_name(symbol) : "";
  stack += (stack.empty() ? "" : "\n") + (function.empty() ? place : function + " (" + place + ')');
}

}  // namespace vkpool
