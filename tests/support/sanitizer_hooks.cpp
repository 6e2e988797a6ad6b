// Linked into sanitized programs only.

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

// An unloaded driver's globals would look like leaks, and could not be matched by name.
__attribute__((visibility("default"))) int dlclose(void* /*library*/) { return 0; }

__attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:libVkLayer_khronos_validation\nleak:libLLVM\n";
}

__attribute__((visibility("default"))) const char* __lsan_default_options() {
  return "print_suppressions=0";
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
