// Clang 14 has no std::source_location, which the Abseil beside ONNX names in one declaration.
// scripts/lint puts this before every file.
#pragma once

#if defined(__cplusplus) && !__has_builtin(__builtin_source_location)
namespace std {
struct source_location {
  constexpr unsigned line() const { return 0; }
  constexpr const char* file_name() const { return ""; }
};
}  // namespace std
#endif
