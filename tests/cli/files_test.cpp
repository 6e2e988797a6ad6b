#include <fmt/format.h>

#include "support/drivers.h"
#include "support/gated.h"

namespace vkpool::test {
namespace {

TEST_CASE("no output replaces a trace, a snapshot or a baseline that it was not meant to") {
  const Gated gated;
  gated.run(
      "cp t.json a.json; zstd -c t.json > z.json; cp $DATA/cases/oom.pickle s.json; "
      "cp $DATA/cases/oom-rmm.csv r.csv; printf 'op,id,size\\nalloc,1,4\\n' > c.csv");
  for (const std::string command : {"compare", "replay -d sim", "profile", "plan"}) {
    for (const char* file : {"a.json", "z.json", "s.json", "r.csv", "c.csv", "base.json"}) {
      const std::string before = gated.read(file);
      const Ran ran = gated.run(fmt::format("vkpool {} -o {} t.json", command, file));
      INFO(command, " ", std::string(file));
      CHECK_HAS(ran.err, "would be lost");
      CHECK_EQ(gated.read(file), before);
    }
  }
  CHECK_EQ(gated.run("vkpool convert t.json -o s.json").exit_code, 2);
  CHECK_EQ(gated.run("vkpool record -o base.json -- true").exit_code, 2);
  for (const char* command :
       {"convert -o a.json", "compare -o 1.json --timeline 2.json", "profile -o 3.json",
        "plan -o 4.json", "plan -o 5.csv", "profile -o 6.csv", "compare -o 7.csv",
        "compare --shard 1/1 -o 8.json"})
    CHECK_MESSAGE(
        gated.run(fmt::format("vkpool {0} t.json && vkpool {0} t.json", command)).exit_code == 0,
        std::string(command));
}

TEST_CASE("a second recording to one name is refused while the first runs") {
  SKIP_ON_WINDOWS("it records a Unix shell; another test has the same for Windows");
  const TempDir folder;
  const Ran ran = shell(
      folder,
      "mkfifo began go; vkpool record -o t.json -- sh -c 'echo >began; read x <go' & "
      "read x <began; vkpool record -o t.json -- true; echo $?; echo >go; wait $!; echo $?; ls -A");
  CHECK_EQ(ran.out, "2\n0\nbegan\ngo\nt.json\n");
  CHECK_HAS(ran.err, "another vkpool is writing it");
}

TEST_CASE("driver: a limit on the size of files stops the recording, not the program") {
  SKIP_ON_WINDOWS("Windows has no limit on the size of files");
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  SKIP_UNLESS(!driver.is_newer_lavapipe(), "this driver keeps its own memory in a file");
  const Ran ran = shell("ulimit -f 100; vkpool record -o t.json -- sh -c '" VKPOOL_WORKLOAD
                        " cycles && echo ran'");
  CHECK_EQ(ran.out, "ran\n");
  CHECK_HAS(ran.err, "recording stops: cannot write");
}

#ifndef __SANITIZE_ADDRESS__
TEST_CASE("too little memory is exit 2 with a message, never a signal") {
  SKIP_UNLESS(!kIsEmulated, "the limit on memory would be that of Wine or qemu");
  const Gated gated;
  gated.folder.write("many.jsonl", events(repeat(1, 50'000, "$=$")));
  gated.run("(echo [; yes '[0,0],' | head -3000000; echo 0]) > huge.json");
  for (const char* command :
       {"replay many.jsonl -d sim -p vma", "gate t.json --baseline huge.json"}) {
    for (int kilobytes = 26'000; kilobytes <= 250'000; kilobytes += kilobytes / 6) {
      const Ran ran = gated.run(fmt::format("ulimit -v {}; vkpool {}", kilobytes, command));
      // 127 is the loader's own refusal, before vkpool starts.
      CHECK_MESSAGE(ran.exit_code < 128, std::string(command), " in ", kilobytes, ": ", ran.err);
    }
  }
}

TEST_CASE("a shard of 300 MB merges, and one over the limit is refused with the limit") {
  const Gated gated;
  gated.run("vkpool compare t.json --shard 1/1 -o small.json");
  const Ran large = gated.run(
      "(head -c 300M /dev/zero | tr '\\0' ' '; cat small.json) > large.json; "
      "vkpool merge large.json");
  CHECK_EQ(large.exit_code, 0);
  CHECK_EQ(large.out, gated.run("vkpool merge small.json").out);
  CHECK_HAS(gated.run("truncate -s 2G large.json; vkpool merge large.json").err,
            "over the limit of 1,024.0 MB");
}
#endif

TEST_CASE("a number that a spreadsheet may have changed is named, not guessed") {
  CHECK_HAS(shell("vkpool convert $DATA/cases/thousands.csv").err,
            "'4,096' may be one size with a thousands separator");
  CHECK_HAS(shell("vkpool plan $DATA/cases/rounded-sizes.csv").err, "a spreadsheet rounds");
  CHECK_EQ(shell("printf 'op,id,size\\nalloc,1,1.048576E+06\\nalloc,2,1e+09\\n' | vkpool convert -")
               .exit_code,
           0);
}

TEST_CASE("a name in Markdown becomes no link and no emoji") {
  const TempDir folder;
  folder.write("t.json", events("a=1MB#https://x.example/:smile: b=1MB#www.x.example"));
  const std::string text = shell(folder, "vkpool profile t.json --format md").out;
  CHECK_HAS(text, "x.example");
  for (const char* live : {"https://", ":smile:", "www.x"}) CHECK_LACKS(text, live);
}

TEST_CASE("tune's rows do not follow the order of its arguments") {
  const auto tuned = [](const std::string& traces) {
    return shell("vkpool tune -p bump --vary chunk=1MB,64MB $DATA/programs/" + traces).out;
  };
  CHECK_EQ(tuned("{vkcube,wgpu-40,rend-fif2}.json.zst"),
           tuned("{wgpu-40,rend-fif2,vkcube}.json.zst"));
}

}  // namespace
}  // namespace vkpool::test
