// What Windows does in another way than Linux.

#include <fmt/format.h>

#include <fstream>

#include "core/text.h"
#include "support/drivers.h"
#include "support/gated.h"

namespace vkpool::test {
namespace {

#define ONLY_ON_WINDOWS() SKIP_UNLESS(kIsWindows, "it is about Windows")

/// Writes a batch file that runs `line` from the build folder, and gives the command that runs it.
std::string cmd_exe(const Gated& gated, const std::string& line) {
  gated.folder.write("run.bat", "@Z:" VKPOOL_BUILD_DIR "/" + line);
  return source_path("scripts/lib/wine") + " cmd /c run.bat";
}

TEST_CASE("every kind of file may have spaces and any letters in its path") {
  const Gated gated;
  const Ran ran = gated.run(R"(set -e; d='größe 模型 🎮'; mkdir "$d"; cp t.json "$d/след 1.json"
    cp $PROGRAMS/libsize_classes.so "$d/π.dll"; export TMPDIR="$PWD/$d" TMP="$PWD/$d"
    vkpool devices -d sim:rtx-3060 --export "$d/ü.json"
    vkpool gate "$d/след 1.json" --baseline "$d/基线.json" --update -d "sim:$d/ü.json" -p "plugin:path=$d/π.dll"
    vkpool check-policy "plugin:path=$d/π.dll" --trials 3 >&2
    vkpool compare "$d/след 1.json" -p bump --shard 1/1 -o "$d/часть.json"; vkpool merge "$d/часть.json"
    mkdir ö; cp t.json ö/ä.json; vkpool compare ö -p bump; vkpool plan ö/ä.json -o ö/π.csv
    cd "$d"; vkpool gate 'след*.json' --baseline 基线.json -o 报告.md
    vkpool gate 'след 1.json' --baseline 基线.json --update --partial -p tlsf -d sim)");
  CHECK_MESSAGE(ran.exit_code == 0, ran.err);
  CHECK_HAS(gated.read("größe 模型 🎮/报告.md"), "след 1");
  CHECK_HAS(gated.read("größe 模型 🎮/基线.json"), "plugin:path=");
  CHECK_HAS(gated.run("vkpool profile ö/ä.json -o ö/ä.json").err, "is also an input");
}

TEST_CASE("standard input and output carry bytes unchanged") {
  const Gated gated;
  // The compressed file has every byte that a text stream would change.
  const Ran ran = gated.run(
      "zstd -c $TRACES/real/resnet18-infer.json | vkpool convert - >piped.json && "
      "vkpool convert piped.json -o filed.json && cmp piped.json filed.json");
  CHECK_MESSAGE(ran.exit_code == 0, ran.err, ran.out);
  CHECK_LACKS(gated.read("piped.json"), "\r");
  // Wine cannot tell which file a Unix shell has opened.
  const std::string overwrite = " convert - -o t.json <t.json";
  const std::string command =
      kIsWindows ? cmd_exe(gated, "vkpool.exe" + overwrite) : "vkpool" + overwrite;
  CHECK_HAS(gated.run(command).err, "is also an input");
}

TEST_CASE("vkpool expands a wildcard in its inputs, and nowhere else") {
  const Gated gated;
  gated.run("mkdir d; cp t.json d/a.json; cp t.json d/b.json; touch conv.txt");
  const std::string compare = "vkpool compare -p bump --format csv ";
  CHECK_EQ(gated.run(compare + "'d/*.json'").out, gated.run(compare + "d/a.json d/b.json").out);
  CHECK_EQ(gated.run("vkpool what-if t.json --drop 'conv*'").exit_code, 0);
  CHECK_HAS(gated.run(compare + "'d/*.csv'").err, "no file matches");
}

TEST_CASE("drive letters and backslashes work, and stay out of a baseline") {
  ONLY_ON_WINDOWS();
  const Gated gated;
  const std::string here = "Z:" + replace_all(gated.folder.path(), "/", "\\");
  const Ran ran =
      gated.run(fmt::format(R"(set -e; mkdir d; cp t.json d; cp $PROGRAMS/libsize_classes.so d/p.dll
    vkpool devices -d sim:rtx-3060 --export '{0}gpu.json'
    vkpool gate '{0}d\T*.JSON' --baseline '{0}b.json' --update -d 'sim:{0}gpu.json' -p 'plugin:path={0}d\p.dll'
    cd d; vkpool gate '..\d\t.json' --baseline '..\b.json')",
                            here));
  CHECK_MESSAGE(ran.exit_code == 0, ran.err);
  CHECK_HAS(gated.read("b.json"), "plugin:path=d/p.dll");
  CHECK_HAS(gated.read("b.json"), "\"sim:gpu.json\"");
  CHECK_HAS(gated.gate("-o R.json --junit r.json").err, "two outputs are both");
  CHECK_HAS(gated.run("vkpool profile t.json -o T.JSON").err, "is also an input");
  CHECK_HAS(gated.run("vkpool profile t.json -o 12:30.json").err, "cannot have");
  CHECK_EQ(gated.run("vkpool profile t.json -o NUL").exit_code, 0);
}

TEST_CASE("a command in single quotes can be pasted into cmd.exe") {
  ONLY_ON_WINDOWS();
  const Gated gated;
  gated.folder.write("it's mine.json", usual_program());
  const Ran ran =
      gated.run(cmd_exe(gated, R"(vkpool.exe what-if 'it'\''s mine.json' --scale='*=0.5')"));
  CHECK_EQ(ran.out, gated.run("vkpool what-if \"it's mine.json\" --scale '*=0.5'").out);
  CHECK_HAS(ran.out, "mine");
}

TEST_CASE("an output that another program has open stays as it was") {
  ONLY_ON_WINDOWS();
  const Gated gated;
  const std::ifstream spreadsheet(gated.folder.write("r.csv", "earlier"));
  const Ran ran = gated.run("vkpool compare t.json -p bump -o r.csv; echo $?; ls -A");
  CHECK_HAS(ran.err, "another program has it open");
  CHECK_EQ(ran.out, "2\nbase.json\nr.csv\nt.json\n");
  CHECK_EQ(gated.read("r.csv"), "earlier");
}

TEST_CASE("driver: an earlier trace that another program has open does not pass for a recording") {
  ONLY_ON_WINDOWS();
  const TempDir folder;
  const std::ofstream editor(folder.write("t.json", events("stale=64")), std::ios::app);
  const Ran ran = shell(folder, "vkpool record -o t.json -- " VKPOOL_WORKLOAD " basics");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_HAS(ran.err, "another program has it open");
  CHECK_EQ(read_file(folder.path("t.json")), events("stale=64"));
}

TEST_CASE("record gives a Windows program its arguments, streams and exit code") {
  ONLY_ON_WINDOWS();
  const Gated gated;
  const Ran ran = gated.run("vkpool record -o r.json -- " VKPOOL_BUILD_DIR
                            R"(/vkpool.exe what-if - --drop 'ü "q" \"\' <t.json)");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_HAS(ran.err, R"(ü "q" \"\)");
  CHECK_HAS(ran.err, "no Vulkan device was opened");
  CHECK_HAS(gated.run("vkpool record -- ./missing").err, "cannot run './missing'");

  // The inner recording runs while the outer one has the name.
  gated.folder.write("inner.bat",
                     "@Z:" VKPOOL_BUILD_DIR "/vkpool.exe record -o R.json -- cmd /c exit");
  CHECK_HAS(gated.run("vkpool record -o r.json -- cmd /c inner.bat; ls -A >listing").err,
            "another vkpool is writing it");
  CHECK_LACKS(gated.read("listing"), ".vkpool");
}

TEST_CASE("driver: each process of a batch file is recorded, and --frames ends one") {
  ONLY_ON_WINDOWS();
  const TempDir folder;
  const auto profile_of = [&](const char* trace) {
    return shell(folder, std::string("vkpool profile --format json ") + trace).json();
  };
  const std::string workload = "@Z:" + replace_all(VKPOOL_WORKLOAD, "/", "\\");
  folder.write("both.bat", fmt::format("{0} basics\r\n{0} cycles\r\n", workload));
  CHECK_EQ(shell(folder, "mkdir ü; vkpool record -o ü/t.json -- cmd /c both.bat").exit_code, 0);
  CHECK_EQ(profile_of("ü/t.json")["requests"], 5000);
  CHECK_EQ(profile_of("ü/t.extra-2.json")["requests"], 2);

  folder.write("endless.bat", workload + " forever\r\n");
  CHECK_EQ(shell(folder, "vkpool record --frames 3 -o t.json -- cmd /c endless.bat").exit_code, 0);
  CHECK_EQ(profile_of("t.json")["cut_short"], false);
}

TEST_CASE("driver: a crash is named, and what came before it is kept") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const TempDir folder;
  const Ran ran = shell(folder,
                        "ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 "
                        "vkpool record -o t.json -- " VKPOOL_WORKLOAD " cycles crash");
  CHECK_NE(ran.exit_code, 0);
  CHECK_HAS(ran.err, kIsWindows ? "Access violation" : "Segmentation fault");
  const auto profile = shell(folder, "vkpool profile t.json --format json").json();
  CHECK_EQ(profile["requests"], 5000);
  CHECK_EQ(profile["cut_short"], true);
}

TEST_CASE("driver: an administrator is told how to register the layer") {
  ONLY_ON_WINDOWS();
  // Under Wine everyone is one. The loader that the tests use reads its variables all the same.
  const TempDir folder;
  const std::string record = " record -o t.json -- " VKPOOL_WORKLOAD " basics";
  const Ran ran = shell(folder, "cp -r " VKPOOL_BUILD_DIR "/{vkpool.exe,layer} .; " +
                                    source_path("scripts/lib/wine") + " vkpool.exe" + record);
  CHECK_HAS(ran.err, R"(reg add HKLM\SOFTWARE\Khronos\Vulkan\ExplicitLayers /v "Z:\tmp\)");
  CHECK_HAS(ran.err, "2 requests");
  CHECK_LACKS(shell("vkpool" + record).err, "administrator");
}

}  // namespace
}  // namespace vkpool::test
