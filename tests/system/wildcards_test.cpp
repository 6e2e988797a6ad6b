#include "system/wildcards.h"

#ifndef _WIN32
#include <fnmatch.h>
#endif

#include <array>

#include "core/text.h"
#include "support/helpers.h"
#include "support/property.h"

namespace vkpool::test {
namespace {

TEST_CASE("a pattern matches as fnmatch does") {
  CHECK(matches_pattern("tex_*_[0-9]", "tex_wall_7"));
  CHECK(!matches_pattern("tex_*", "Tex_wall"));
  CHECK(matches_pattern("a[0]", "a[0]"));
#ifndef _WIN32
  const auto drawn = [](const auto& parts) {
    std::string text;
    for (uint64_t left = draw(0, 4); left > 0; --left) text += parts[draw(0, parts.size() - 1)];
    return text;
  };
  check_property(20'000, [&] {
    const std::string pattern =
        drawn(std::array{"a", "b", "1", "*", "*", "?", "[ab]", "[!a]", "[^1]", "[a-c]", "[]a]",
                         "[a-]", "[[:digit:]]", "\\*", "[\\]]", "]", "-"}) +
        (draw(0, 9) == 0 ? "[" : "");
    const std::string text = drawn(std::array{"a", "a", "b", "1", "*", "]", "[", "-"});
    RC_ASSERT(matches_pattern(pattern, text) ==
              (pattern == text || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0));
  });
#endif
}

TEST_CASE("wildcards in a path are expanded in order of name, in folders too") {
  const TempDir folder;
  for (const char* name : {"run2/b.json", "run1/b.json", "run1/a[1].json", "run1/.c.json", "d.csv"})
    folder.write(name, "");
  const auto expanded = [&](const char* pattern) {
    return replace_all(join(expand_wildcards({folder.path(pattern)})), folder.path(), "");
  };
  CHECK_EQ(expanded("run?/*.json"), "run1/a[1].json, run1/b.json, run2/b.json");
  CHECK_EQ(expanded("*/b.json"), "run1/b.json, run2/b.json");
  CHECK_EQ(expanded("run1/a[1]*"), "run1/a[1].json");
  CHECK_EQ(expanded("missing.json"), "missing.json");
  CHECK_HAS(error_of([&] { expanded("*.pickle"); }), "*.pickle: no file matches it");
  CHECK_EQ(error_of([&] { expanded("*.CSV"); }) == "no error", kIsWindows);
}

}  // namespace
}  // namespace vkpool::test
