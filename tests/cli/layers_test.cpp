#include "support/program.h"

namespace vkpool::test {

TEST_CASE("check-layers catches an include that runs the wrong way") {
  const TempDir tree;
  tree.write("src/CMakeLists.txt",
             "vkpool_folder(core LINKS fmt)\nvkpool_folder(trace USES core LINKS z)\n");
  tree.write("src/trace/a.h", "#include \"core/b.h\"\n");
  tree.write("include/vkpool/c.h", "#include <string>\n");
  const auto check = [&](const char* in_core) {
    tree.write("src/core/b.h", in_core);
    return shell("'" + source_path("scripts/check-layers") + "' " + tree.path()).exit_code;
  };
  CHECK_EQ(check("#include \"vkpool/c.h\"\n"), 0);
  CHECK_EQ(check("#include \"trace/a.h\"\n"), 1);
  CHECK_EQ(check("#include <volk.h>\n"), 1);
  CHECK_EQ(check("#include <unistd.h>\n"), 1);
}

}  // namespace vkpool::test
