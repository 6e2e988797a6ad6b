#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace vkpool {

/// A path made from UTF-8. Use it wherever text becomes a path: on Windows the standard one reads
/// text in a code page, and mingw's GCC 12 reads it as Latin-1.
class Path : public std::filesystem::path {
 public:
  Path(std::filesystem::path other) : path(std::move(other)) {}
  Path(std::string_view text) : path(std::u8string(text.begin(), text.end())) {}
  Path(const std::string& text) : Path(std::string_view(text)) {}
  Path(const char* text) : Path(std::string_view(text)) {}
};

}  // namespace vkpool
