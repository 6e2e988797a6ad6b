#include "core/text.h"

#include "core/suggest.h"
#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("printable text cannot drive a terminal or a CI runner") {
  CHECK_EQ(printable("a\x1b[31m\n\xff\xc2\x9b é"), "a\\u001b[31m\\n\\xff\\u009b é");
  CHECK_EQ(without_ci_commands("  ::error::x"), "  \\::error::x");
  CHECK_EQ(without_ci_commands("aten::add ##[group]"), "aten::add ##\\[group]");
}

TEST_CASE("widths count terminal columns") {
  CHECK_EQ(display_width("a唇é"), 4);
  CHECK_EQ(shorten("唇唇唇", 5), "唇唇…");
  CHECK_EQ(shorten("abc", 3), "abc");
}

TEST_CASE("suggestions catch slips and abbreviations and nothing else") {
  const std::vector<std::string> names{"bump", "size-multimap", "alignment"};
  CHECK_EQ(closest("bmup", names).value_or(""), "bump");
  CHECK_EQ(closest("aligment", names).value_or(""), "alignment");
  CHECK_EQ(closest("multimap", names).value_or(""), "size-multimap");
  CHECK_FALSE(closest("thread", names));
}

}  // namespace vkpool::test
