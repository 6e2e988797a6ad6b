#include <fmt/format.h>

#include <cstring>

#include "support/program.h"

namespace vkpool::test {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr const char* kMemoryCap = "";  // The sanitizer's shadow memory would not fit.
#else
constexpr const char* kMemoryCap = kIsEmulated ? "" : "ulimit -v 1048576; ";
#endif

TEST_CASE("endless input is refused at a lowered limit, within 1 GB of memory") {
  for (
      const auto& [start, repeated, limit, cause] :
      {std::tuple("", R"({"op":"clear"})", "events=1000", "limit of 1,000 events"),
       {"op,id,size\n", "clear,,", "events=1000", "limit of 1,000 events"},
       {R"({"traceEvents":[)", R"({"name":"[memory]","ts":1,"args":{"Addr":1,"Bytes":1}},)",
        "events=1000", "limit of 1,000 events"},
       {"",
        R"({"vkFunc":{"name":"vkAllocateMemory","args":{"pMemory":1,"pAllocateInfo":{"allocationSize":1,"memoryTypeIndex":0}}}})",
        "events=1000", "limit of 1,000 events"},
       {"op,id,tag\nalloc,1,\"", "a", "line=64KB", "limit of 64.0 KB"},
       {R"({"Total":[)", "1,", "document=64KB", "limit of 64.0 KB"},
       {"\\x80\\x02", "N", "document=64KB", "limit of 64.0 KB"},
       {"", R"({"op":"clear"})", "size=1MB", "limit of 1.0 MB after decompression"},
       {R"([{"op":"mark","x":[)", "1,", "line=64KB", "limit of 64.0 KB"},
       {R"([{"op":"mark","x":)", "[", "nesting=8", "limit of 8"},
       {"", R"({"op":"alloc","id":1,"shape":[1,1,1]})", "rank=2", "limit of 2 dimensions"}}) {
    const Ran ran = shell(
        fmt::format("{}{{ printf '{}'; yes '{}'; }} | gzip -1 | vkpool replay - -d sim --limit {}",
                    kMemoryCap, start, repeated, limit));
    CHECK_EQ(ran.exit_code, 2);
    CHECK_HAS(ran.err, cause);
    CHECK_HAS(ran.err, "--limit " + std::string(limit, std::strcspn(limit, "=")));
  }
  CHECK_HAS(shell("vkpool profile $TRACES/tiny.json --limit evnts=9").err, "did you mean 'events'");
  CHECK_EQ(shell("vkpool profile $TRACES/tiny.json --limit events=99,rank=9").exit_code, 0);
  CHECK_EQ(shell("vkpool profile $TRACES/tiny.json --limit events=99,document=4GB").exit_code, 0);
  CHECK_EQ(shell("vkpool profile $TRACES/tiny.json --limit events=2 --limit rank=9").exit_code, 2);
  CHECK_EQ(shell("vkpool profile $TRACES/tiny.json --limit events=99 --limit rank=9").exit_code, 0);
}

TEST_CASE("a list of millions in one event is refused before it is built") {
  for (const char* field : {"shape", "usage"}) {
    const Ran ran = shell(fmt::format(
        R"({}{{ printf '[{{"op":"alloc","id":1,"{}":['; yes 1, | head -n 5000000; echo '1]}}]'; }} | vkpool profile -)",
        kMemoryCap, field));
    CHECK_HAS(ran.err, "more than the limit of");
  }
}

TEST_CASE("no output replaces a file that the command reads, or another output") {
  const TempDir folder;
  REQUIRE_EQ(shell(folder, R"(cp $TRACES/tiny.json t.json; cp $PROGRAMS/libsize_classes.so p.so
    vkpool devices -d sim:rtx-3060 --export gpu.json; echo {} >limits.json
    vkpool gate t.json --baseline base.json --update -d sim:gpu.json -p plugin:path=p.so)")
                 .exit_code,
             0);
  const std::string before = shell(folder, "cksum *").out;
  for (const char* command :
       {"compare t.json -d sim:gpu.json -o gpu.json", "plan t.json -d sim:gpu.json -o ./gpu.json",
        "devices -d sim:gpu.json --export gpu.json", "check-policy plugin:path=p.so -o p.so",
        "replay t.json -d sim -p plugin:path=p.so --timeline p.so", "compare . -o t.json",
        "gate t.json --baseline base.json --junit gpu.json",
        "gate t.json --baseline base.json --bencher p.so",
        "gate t.json --baseline base.json -o base.json",
        "gate t.json --baseline limits.json --config limits.json --update"}) {
    CAPTURE(command);
    CHECK_HAS(shell(folder, std::string("vkpool ") + command).err, "is also an input");
  }
  CHECK_HAS(shell(folder, "vkpool gate t.json --baseline new.json --update -o new.json").err,
            "two outputs are both");
  CHECK_HAS(shell(folder, "vkpool profile t.json --timeline - --format json").err,
            "share standard output");
  CHECK_HAS(shell(folder, "vkpool gate t.json --baseline - --update").err, "needs a file");
  CHECK_EQ(shell(folder, "cksum *").out, before);
  CHECK_HAS(shell(folder, "mkdir d; cp t.json d; vkpool compare d -p bump -o d/r.json").err,
            "the next run would take it");
}

TEST_CASE("an output is written through a link whose file does not exist yet") {
  SKIP_ON_WINDOWS("Wine shows no symbolic links to a Windows program");
  const Ran ran = shell(R"(mkdir real; ln -s real/out.txt link.txt
    vkpool policies -o link.txt && test -L link.txt && test -s real/out.txt)");
  CHECK_EQ(ran.exit_code, 0);
}

TEST_CASE("a failed write is told, and so is a baseline that was written before it") {
  const Ran ran =
      shell("vkpool gate $TRACES/tiny.json --baseline b.json --update --junit /dev/full");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_HAS(ran.err, "Wrote 3 results to b.json");
  CHECK_EQ(shell("vkpool --help >/dev/full").exit_code, 2);
}

TEST_CASE("a full disk leaves each kind of output as it was, and nothing beside it") {
  const TempDir folder;
  for (const char* command : {"gate --update --partial --baseline", "convert -o", "plan -o",
                              "profile -o", "compare -p bump -o", "tune -p bump --trials 2 -o"}) {
    INFO(std::string(command));
    shell(folder, fmt::format("rm -f out.json; vkpool {} out.json $TRACES/tiny.json", command));
    const std::string before = read_file(folder.path("out.json"));
    // A Windows program cannot handle the signal that Linux sends with the error.
    const Ran ran = shell(
        folder, fmt::format("{}ulimit -f 1; vkpool {} out.json $TRACES/images-and-buffers.json",
                            kIsWindows ? "trap '' XFSZ; " : "", command));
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
    // The trace is more than a pipe holds, so vkpool has started to read once it is written.
    const Ran ran = shell(folder, fmt::format("set -m; {}- <slow.json & exec 3>slow.json; "
                                              "cat $TRACES/real/resnet18-infer.json >&3; "
                                              "kill -{} $!; wait $!",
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
