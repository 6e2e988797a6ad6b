#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/path.h"

namespace vkpool {

/// The file that a path leads to, which need not exist. Writing there keeps a symbolic link.
std::filesystem::path final_target(const Path& path);

/// A device, a pipe or the log behind /dev/stdout is appended to: renaming would replace it.
bool is_stream(const Path& path);

/// Throws an InputError if `write_whole_file` would be refused, so that no long run is wasted.
void require_writable(const Path& path);
/// Replaces the file whole or leaves it as it was. Throws an InputError.
void write_whole_file(const Path& path, std::string_view contents);

/// Adds to the end of a file that others write too. Throws an InputError.
void append_to_file(const Path& path, std::string_view contents);

/// The most bytes that this process may put in a file. Going past it raises a signal.
uint64_t file_size_limit();

/// Opens a file for its bytes. Returns null on failure, with `errno` set.
std::FILE* open_to_read(const std::string& path);
/// Whether standard input is redirected from this file.
bool is_standard_input(const Path& path);

/// An empty file that is deleted when this object is destroyed.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace vkpool
