#include <fmt/core.h>

#include "support/program.h"

namespace vkpool::test {
namespace {

TEST_CASE("endless input is refused at a lowered limit, within 1 GB of memory") {
#ifdef __SANITIZE_ADDRESS__
  const std::string cap;  // The sanitizer's shadow memory would not fit.
#else
  const std::string cap = "ulimit -v 1048576; ";
#endif
  for (const auto& [start, repeated, limit, cause] :
       {std::tuple("", R"({"op":"clear"})", "events=1000", "limit of 1,000 events"),
        {"op,id,size\n", "clear,,", "events=1000", "limit of 1,000 events"},
        {"", R"({"op":"clear"})", "size=1MB", "limit of 1.0 MB after decompression"},
        {R"([{"op":"mark","x":[)", "1,", "line=64KB", "limit of 64.0 KB"},
        {R"([{"op":"mark","x":)", "[", "nesting=8", "limit of 8"},
        {"", R"({"op":"alloc","id":1,"shape":[1,1,1]})", "rank=2", "limit of 2 dimensions"}}) {
    const Ran ran = shell(
        fmt::format("{}{{ printf '{}'; yes '{}'; }} | gzip -1 | vkpool replay - -d sim --limit {}",
                    cap, start, repeated, limit));
    CHECK_EQ(ran.exit_code, 2);
    CHECK_HAS(ran.err, cause);
  }
  CHECK_HAS(shell("vkpool profile $TRACES/tiny.json --limit evnts=9").err, "did you mean 'events'");
  CHECK_EQ(shell("vkpool profile $TRACES/tiny.json --limit events=99,rank=9").exit_code, 0);
}

TEST_CASE("a full disk leaves each kind of output as it was, and nothing beside it") {
  const TempDir folder;
  shell(folder, "vkpool gate $TRACES/tiny.json --baseline out.json --update");
  const std::string before = read_file(folder.path("out.json"));
  for (const char* command : {"gate --update --partial --baseline", "convert -o", "plan -o",
                              "profile -o", "compare -p bump -o", "tune -p bump --trials 2 -o"}) {
    CAPTURE(command);
    const Ran ran = shell(
        folder,
        fmt::format("trap '' XFSZ; ulimit -f 1; vkpool {} out.json $TRACES/images-and-buffers.json",
                    command));
    CHECK_EQ(ran.exit_code, 2);
    CHECK_HAS(ran.err, "cannot write out.json");
    CHECK_EQ(read_file(folder.path("out.json")), before);
    CHECK_EQ(shell(folder, "ls -A").out, "out.json\n");
  }
}

TEST_CASE("Ctrl-C, a kill and a closed pipe leave a baseline whole") {
  const TempDir folder;
  const std::string update = "vkpool gate --baseline base.json --update --partial -p bump ";
  shell(folder, update + "$TRACES/tiny.json; mkfifo slow.json");
  const std::string before = read_file(folder.path("base.json"));
  for (const auto& [signal, code] : {std::pair("INT", 130), {"TERM", 143}, {"KILL", 137}}) {
    // The pipe opens only once vkpool has started to read it.
    const Ran ran =
        shell(folder, fmt::format("set -m; {}slow.json & exec 3>slow.json; kill -{} $!; wait $!",
                                  update, signal));
    CHECK_EQ(ran.exit_code, code);
    CHECK_EQ(read_file(folder.path("base.json")), before);
  }
  shell(folder, "{ read -r <slow.json; " + update +
                    "$TRACES/staging.csv; } | { exec <&-; echo >slow.json; }");
  CHECK_EQ(shell(folder, "vkpool gate --baseline base.json --partial $TRACES/tiny.json").exit_code,
           0);
}

}  // namespace
}  // namespace vkpool::test
