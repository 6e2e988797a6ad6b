#include <fmt/format.h>

#include <filesystem>

#include "core/text.h"
#include "core/units.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Each `N` in the step stands for its number, and each `P` for that of the step before.
std::string repeated(const std::string& step) {
  std::string script;
  for (int number = 1; number <= 10; ++number) {
    script += " | " + replace_all(replace_all(step, "N", std::to_string(number)), "P",
                                  std::to_string(number - 1));
  }
  return script;
}

nlohmann::json profile_of_text(const std::string& text) {
  const TempDir folder;
  folder.write("t.jsonl", text);
  return shell(folder, "vkpool profile t.jsonl --format json").json();
}

/// Returns "kind value MB" for each.
std::string list_suggested(const nlohmann::json& suggestions) {
  std::vector<std::string> lines;
  for (const auto& each : suggestions) {
    lines.push_back(fmt::format("{} {} {}", each["kind"].get<std::string>(),
                                each["value"].get<std::string>(),
                                each["saving_bytes"].get<uint64_t>() / kMB));
  }
  return join(lines, "; ");
}

std::string suggested_for(const std::string& script) {
  return list_suggested(profile_of_text(events(script))["suggestions"]);
}

TEST_CASE("suggestions are ranked by their true savings") {
  CHECK_EQ(suggested_for(repeated("a=4MB#held +a e=2MB#early w=10MB#work +w -w +e -e -a")),
           "held_after_use held 4; made_early early 2");
  // While `a` is needed, 13 MB are live.
  const auto json =
      profile_of_text(events(repeated("a=4MB#held x=9MB#first +a,x -x w=10MB#work +w -w -a")));
  CHECK_EQ(list_suggested(json["suggestions"]), "held_after_use held 1");
  CHECK_HAS(json["suggestions"][0]["text"].get<std::string>(), "It frees 4.0 MB, but another");
  CHECK_EQ(suggested_for(repeated("a=4MB#held x=10MB#first +a,x -x w=10MB#work +w -w -a")), "");
}

TEST_CASE("the end of a trace is not taken for a last use") {
  // The weights are idle at the peak only because there is no next step.
  CHECK_EQ(suggested_for("w=8MB#weights | +w x=4MB#out +x"), "");
  CHECK_EQ(suggested_for("w=8MB#weights" + repeated("+w a=1MB#act +a -a") + " x=4MB#out +x"), "");
  CHECK_EQ(suggested_for("| x=4MB#out +x -x w=8MB#weights | +w"), "");
  const auto json = profile_of_text(events("s=8MB#setup +s" + repeated("a=4MB#act +a -a")));
  CHECK_EQ(list_suggested(json["suggestions"]), "held_after_use setup 4");
  CHECK_HAS(json["suggestions"][0]["text"].get<std::string>(), "if nothing needs them after");
}

TEST_CASE("without uses, or with a caveat on them, nothing that needs them is suggested") {
  CHECK_EQ(suggested_for(repeated("a=4MB#held w=10MB#work -w -a")), "");
  const std::string header =
      R"({"format":"vkpool-trace","version":1,"meta":{"caveats":[{"kind":"unseen_uses","text":"x"}]}})";
  CHECK(profile_of_text(header + '\n' +
                        events(repeated("a=4MB#held +a w=10MB#work +w -w -a")))["suggestions"]
            .empty());
  const auto copies = profile_of_text(events("s0=4MB#state" + repeated("sN=4MB#state -sP")));
  CHECK(copies["suggestions"].empty());
  CHECK_EQ(list_suggested(copies["worth_checking"]), "old_and_new state 4");
}

TEST_CASE("new copies are written over old ones only by an operation that is known to allow it") {
  const auto profile_with = [](const std::string& tag) {
    return profile_of_text(events("s0=4MB#" + tag + repeated("sN=4MB#" + tag + " +sP,sN -sP")));
  };
  CHECK_EQ(list_suggested(profile_with("aten::mul")["suggestions"]), "old_and_new aten::mul 4");
  CHECK(profile_with("aten::mm")["suggestions"].empty());
  CHECK(profile_with("blur")["suggestions"].empty());
  CHECK_EQ(list_suggested(profile_with("blur")["worth_checking"]), "old_and_new blur 4");
}

TEST_CASE("what waits for the device, or is needed now and then, is not called idle") {
  // Each frame's buffer is returned in the next, once its fence has signalled.
  CHECK_EQ(suggested_for("u0=4MB#frame +u0" + repeated("w=8MB#work +w -w -uP uN=4MB#frame +uN")),
           "");
  const std::string steps = repeated("a=8MB#act +a -a");
  CHECK_EQ(suggested_for("v=4MB#validation +v" + steps + " +v" + steps), "");
}

TEST_CASE("equal targets are suggested only if they are never used together") {
  std::string targets;
  for (const auto& [id, tag] : {std::pair("a", "ssao"), {"b", "bloom"}, {"c", "dof"}}) {
    targets +=
        fmt::format(R"({{"op":"alloc","id":"{}","tag":"{}","usage":["color_attachment"],)"
                    R"("image":{{"type":"2d","extent":[1024,1024,1],"format":"R8G8B8A8_UNORM"}}}})"
                    "\n",
                    id, tag);
  }
  const auto suggested = [&](const std::string& script) {
    return list_suggested(profile_of_text(targets + events(script))["suggestions"]);
  };
  const std::string in_turn = repeated("+a +a +b +b +c +c");
  CHECK_EQ(suggested(in_turn), "equal_targets ssao,bloom,dof 8");
  CHECK_EQ(suggested(repeated("+a +a,b +b +c +c")), "equal_targets ssao,dof 4");
  CHECK_EQ(suggested(repeated("+a +b +c +c +b +a")), "");
  // What is used once in a frame holds older contents.
  CHECK_EQ(suggested(repeated("+a +b +c")), "");
  CHECK_EQ(suggested("| +a +b +c +a,b,c" + in_turn), "");
  // Each layer's cache is written and read in turn too.
  const auto caches = profile_of_text(events("a=4MB#k b=4MB#v c=4MB#s" + in_turn));
  CHECK(caches["suggestions"].empty());
  CHECK_EQ(list_suggested(caches["worth_checking"]), "equal_targets k,v,s 8");
}

TEST_CASE("staging that is kept is suggested with uses, and only asked about without") {
  const std::string staging =
      R"({"op":"alloc","id":"s","size":4194304,"tag":"upload","usage":["transfer_src"],"memory":["host_visible"]})"
      "\n";
  const std::string frames = events(repeated("x=1MB#small -x") + " | a=8MB#frame +a -a");
  CHECK_EQ(list_suggested(profile_of_text(staging + events("+s") + frames)["suggestions"]),
           "kept_staging upload 4");
  const auto unknown = profile_of_text(staging + frames);
  CHECK(unknown["suggestions"].empty());
  CHECK_EQ(list_suggested(unknown["worth_checking"]), "kept_staging upload 4");
}

TEST_CASE("a Llama that generates is told of its growing cache, at the end of its profile") {
  const std::string out = shell("vkpool profile $DATA/programs/hf-generate-400.json.zst").out;
  CHECK_HAS(out.substr(out.find("Suggestions")), "growing cache");
  CHECK_HAS(out, "--preallocate aten::cat");
  CHECK_LACKS(shell("vkpool profile $TRACES/uses --full --no-suggestions").out, "Suggestions");
}

/// Runs each suggestion's own command, and returns how many there were.
size_t check_commands(const std::string& file, const std::string& options) {
  const Ran profiled =
      shell(fmt::format("vkpool profile {} {} --format json", shell_word(file), options));
  if (profiled.exit_code != 0) return 0;
  size_t count = 0;
  const nlohmann::json profile = profiled.json();
  for (const char* list : {"suggestions", "worth_checking"}) {
    for (const auto& suggestion : profile[list]) {
      const std::string command = suggestion["command"];
      CAPTURE(command);
      const auto shown = shell(command + " --format json").json();
      CHECK_GT(suggestion["saving_bytes"], 0);
      CHECK_EQ(suggestion["saving_of"] == "footprint" ? shown["results"][0]["saving_bytes"]
                                                      : shown["saving_bytes"],
               suggestion["saving_bytes"]);
      ++count;
    }
  }
  return count;
}

size_t check_commands_in(const std::string& folder) {
  size_t count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (has_trace_extension(entry.path().string()))
      count += check_commands(entry.path().generic_string(), "");
  }
  return count;
}

TEST_CASE("each suggestion's command shows its saving, on every bundled trace") {
  CHECK_GT(check_commands_in(source_path("traces")), 1);
  CHECK_GT(check_commands_in(source_path("tests/data/programs")), 5);
  CHECK_GT(check_commands(source_path("traces/real/gpt2-decode.json"),
                          "-p shape-pool -d sim:rtx-3060 --budget 2GB"),
           0);
}

TEST_CASE("each suggestion's command shows its saving, on every shared trace") {
  SKIP_UNLESS(std::filesystem::exists(source_path("../shared")), "../shared is not there");
  CHECK_GT(check_commands_in(source_path("../shared/traces/growing")), 2);
  CHECK_GT(check_commands_in(source_path("../shared/traces/programs")), 5);
}

TEST_CASE("a suggestion's command survives any tag and any file name") {
  for (const char* tag : {"-x", "it's $(a) *", "a&b, [c]", "\\u001b\\n", "größe=1", "tag:x"}) {
    const TempDir folder;
    const std::string file = folder.write(
        "my 'trace'.jsonl",
        replace_all(events(repeated("a=4MB#held +a w=10MB#work +w -w -a")), "held", tag));
    CAPTURE(std::string(tag));
    CHECK_EQ(check_commands(file, ""), 1);
  }
}

}  // namespace
}  // namespace vkpool::test
