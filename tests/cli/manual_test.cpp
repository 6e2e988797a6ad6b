#include <fmt/format.h>

#include "core/text.h"
#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Runs each line that starts with vkpool, on small stand-ins for the files that it names.
/// Only a line that says so may exit with 1, or in a help text one that sets a limit.
void run_examples(const std::string& lines, bool from_help) {
  const TempDir folder;
  std::string trace =
      R"({"op":"mark","name":"step 3"})" + events("a=1MB#ssao +a -a b=1MB#bloom -b |");
  for (const char* tag : {"kv cache", "optimizer state"})
    trace += fmt::format(
        R"({{"op":"alloc","id":"{0}","size":64,"tag":"{0}"}}{{"op":"use","id":"{0}"}})", tag);
  for (int more = 0; more < 1200; ++more) trace += events("clear");
  for (const char* name : {"trace", "a", "b", "old", "new", "traces/tiny",
                           "traces/real/gpt2-decode", "traces/real/unet-varsize"})
    folder.write(std::string(name) + ".json", trace);
  folder.write("lifetimes.csv", "id,lower,upper,size\na,0,2,64\nb,1,3,64\n");
  shell(folder,
        fmt::format("cp '{}' snapshot.pickle; cp $PROGRAMS/libsize_classes.so .; cp "
                    "libsize_classes.so libmine.so; "
                    "for i in 1 2; do vkpool compare a.json --shard $i/2 -o shard$i.json; done",
                    source_path("tests/fuzz/seeds/torch-snapshot/protocol-4")));
  size_t count = 0;
  for (std::string_view line : split(lines, "\n")) {
    line = trim(line);
    remove_prefix(line, "build/");
    const auto has = [&](const char* part) { return line.find(part) != std::string_view::npos; };
    // These need a program or an installation, or take long; they have tests of their own.
    if (!line.starts_with("vkpool ") || has(" record ") || has("PREFIX") || has("check-policy") ||
        has(".onnx"))
      continue;
    const Ran ran = shell(folder, std::string(line));
    INFO(std::string(line), ": ", ran.err);
    if (from_help && (has(" --min-") || has(" --max-"))) {
      CHECK_LE(ran.exit_code, 1);
    } else {
      CHECK_EQ(ran.exit_code, line.ends_with("# exits 1") ? 1 : 0);
    }
    folder.write("trace.json", trace);
    ++count;
  }
  CHECK_GT(count, 20);
}

TEST_CASE("the commands in the README and the docs run") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  run_examples(
      shell("cd '" + source_path("") + "' && sed -sn '/^```sh/,/^```$/p' README.md docs/*.md").out,
      /*from_help=*/false);
}

TEST_CASE("every command's help has an example, and they run") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran = shell(R"(set -eo pipefail
    for name in $(vkpool --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z-]\+\) .*/\1/p'); do
      vkpool $name --help | sed -n '/^Examples/,$p' | grep "vkpool $name"
    done)");
  CHECK_EQ(ran.exit_code, 0);
  run_examples(ran.out, /*from_help=*/true);
  CHECK_EQ(shell("vkpool help plan").out, shell("vkpool plan --help").out);
}

TEST_CASE("bash completes commands, options and their values") {
  const auto completed = [](const std::string& line) {
    return shell(
               fmt::format(
                   R"(source <(vkpool manual bash); COMP_LINE='{}' COMP_POINT={}; _vkpool; echo "${{COMPREPLY[*]}}")",
                   line, line.size()))
        .out;
  };
  CHECK_EQ(completed("vkpool co"), "compare convert\n");
  CHECK_EQ(completed("vkpool tune t.json --va"), "--vary\n");
  CHECK_EQ(completed("vkpool replay -p ad"), "adaptive\n");
  CHECK_EQ(completed("vkpool replay -d sim:adr"), "adreno-730\n");
  CHECK_EQ(completed("vkpool plan --format h"), "header html\n");
  CHECK_EQ(completed("vkpool replay tra"), "\n");
}

TEST_CASE("fish completes commands, options and their values") {
  SKIP_UNLESS(shell("command -v fish").exit_code == 0, "no fish");
  const Ran ran = shell(R"(HOME=$PWD fish --no-config -c 'vkpool manual fish | source
    for line in conv "tune t.json --va" "replay -p ad" "replay -d sim:adr"
      complete -C "vkpool $line" | cut -f1 | head -1
    end')");
  CHECK_EQ(ran.out, "convert\n--vary\nadaptive\nsim:adreno-730\n");
}

TEST_CASE("zsh completes commands, options and their values") {
  SKIP_UNLESS(shell("command -v zsh").exit_code == 0, "no zsh");
  const TempDir folder;
  // Only a shell on a terminal completes. Its stand-in for vkpool notes each finished line.
  folder.write("type.zsh", R"(zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
    zpty -w shell 'vkpool() { print -r -- $* >>lines }'
    for line; do zpty -w shell "vkpool $line"$'\t'; done
    zpty -w shell exit
    zpty -r shell >/dev/null)");
  const Ran ran = shell(folder, R"(vkpool manual zsh >_vkpool
    TERM=vt100 timeout 60 zsh -f type.zsh conv 'tune t --va' 'replay --policy=ad' 'replay -d sim:adr'
    cat lines)");
  CHECK_EQ(ran.out, "convert\ntune t --vary\nreplay --policy=adaptive\nreplay -d sim:adreno-730\n");
}

TEST_CASE("the man page formats without a warning") {
  SKIP_UNLESS(shell("command -v groff").exit_code == 0, "no groff");
  const Ran ran = shell("vkpool manual man | groff -k -man -ww -Tutf8 -P-cbou");
  CHECK_EQ(ran.err, "");
  CHECK_NE(ran.out.find("-p, --policy NAME"), std::string::npos);
}

}  // namespace
}  // namespace vkpool::test
