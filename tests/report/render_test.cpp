#include "render/document.h"
#include "results/result_json.h"
#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("text tables line up by display width") {
  const Document document{
      Table{{{"name", Align::left}, {"n"}}, {{"唇唇唇", "1"}, {{"é", Tone::bad}, "22"}}}};
  CHECK_EQ(render_text(document, false), "  name     n\n  唇唇唇   1\n  é       22\n");
  CHECK_HAS(render_text(document, true), "\x1b[31mé\x1b[0m");
}

TEST_CASE("users' text stays text in every renderer") {
  const std::string hostile = "::error::<b>|[x](y)*\x1b[2J\n##[group]";
  const Document document{Heading{hostile}, Table{{{"a"}}, {{hostile}}}};
  const std::string text = render_text(document, false);
  CHECK(text.starts_with("\\::error"));
  CHECK_LACKS(text, "\x1b");
  CHECK_LACKS(text, "##[");
  CHECK_HAS(render_markdown(document),
            R"(| \::error::&lt;b&gt;\|\[x\](y)\*\\u001b\[2J\\n\#\#\[group\] |)");
  CHECK_EQ(csv_row({"=1+1", "a,\"b\"", "-x", "7"}), "'=1+1,\"a,\"\"b\"\"\",'-x,7\n");

  const std::string json = dump_json({{"name", hostile + "###["}});
  CHECK_LACKS(json, "##[");
  CHECK_EQ(Json::parse(json)["name"].get<std::string>(), hostile + "###[");
}

}  // namespace vkpool::test
