#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace vkpool {

/// The calling thread's return addresses, innermost first.
std::vector<void*> return_addresses(size_t most);

struct CodePlace {
  /// The path of the program or library, and the offset in it.
  std::string module;
  uint64_t offset = 0;
  /// These are empty unless the binary or its PDB file has them.
  std::string function;
  std::string file;
  uint64_t line = 0;
};

/// Names addresses in this process. It asks no server. The caller serialises all calls.
class Symbols {
 public:
  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  /// Learns which libraries are loaded now.
  void refresh();
  /// Returns std::nullopt for code that is in no file.
  std::optional<CodePlace> find(const void* address);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace vkpool
