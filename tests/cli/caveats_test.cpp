#include <fmt/format.h>

#include <set>

#include "support/program.h"

namespace vkpool::test {
namespace {

using Kinds = std::set<std::string>;

Kinds kinds_in(const Ran& ran) {
  Kinds kinds;
  const nlohmann::json report = ran.json();
  for (const auto& caveat : report.at("caveats")) {
    CHECK_FALSE(caveat.at("trace").get<std::string>().empty());
    kinds.insert(caveat.at("kind").get<std::string>());
  }
  return kinds;
}

TEST_CASE("each source's blind spots reach the report, through convert too") {
  const TempDir folder;
  for (const auto& [file, kinds] : std::vector<std::pair<std::string, Kinds>>{
           {"cases/no-history.pickle", {"no_history"}},
           {"cases/idle-cache.pickle", {"older_memory"}},
           {"cases/recorded-below-live.pickle", {"older_memory", "inconsistent", "model_differs"}},
           {"cases/cuda-graph.pickle", {"private_pools"}},
           {"cases/oom.pickle", {"failed_request"}},
           {"cases/oom-rmm.csv", {"failed_request"}},
           {"cases/sparse.json", {"uncounted"}},
           {"cases/gfxr-imported.jsonl", {"uncounted"}},
           {"cases/gfxr-trimmed.jsonl", {"memory_guessed"}},
           {"programs/ffmpeg-placebo.json.zst", {"uncounted"}},
           {"programs/hf-generate-32.json.zst", {"lower_bound", "growing"}},
           {"programs/rend-fif2.json.zst", {}}}) {
    const std::string& path = file;
    INFO(path);
    const auto kinds_after = [&](const char* conversion, const char* command) {
      return kinds_in(shell(folder, fmt::format("vkpool convert $DATA/{} {} -o a.json && "
                                                "vkpool convert a.json -o b.jsonl && "
                                                "vkpool {} b.jsonl --format json",
                                                path, conversion, command)));
    };
    CHECK_EQ(kinds_in(shell("vkpool profile --format json $DATA/" + file)), kinds);
    CHECK_EQ(kinds_after("", "compare -p tlsf"), kinds);
    // Without addresses there is nothing to check PyTorch's model by.
    Kinds kept = kinds;
    kept.erase("model_differs");
    CHECK_EQ(kinds_after("--anonymize", "profile"), kept);
  }
}

TEST_CASE("a converted snapshot gives the same conclusions as the snapshot") {
  const TempDir folder;
  for (const char* file : {"oom.pickle", "oom-rmm.csv", "idle-cache.pickle", "cuda-graph.pickle"}) {
    const std::string path = std::string("$DATA/cases/") + file;
    const auto original = shell("vkpool profile -p bump --format json " + path).json();
    const auto converted =
        shell(folder,
              "vkpool convert " + path + " -o t.json; vkpool profile -p bump --format json t.json")
            .json();
    CHECK_EQ(original["verdict"], converted["verdict"]);
    CHECK_EQ(original["caveats"], converted["caveats"]);
  }
  const Ran anonymous = shell("vkpool convert --anonymize $DATA/cases/oom.pickle");
  CHECK_LACKS(anonymous.out, "train.py");
  CHECK_LACKS(anonymous.out, "batch");
}

TEST_CASE("every command shows a caveat in every format") {
  const TempDir folder;
  const std::string trace = " $DATA/cases/idle-cache.pickle ";
  const char* const text = "Other allocators start empty";
  for (const std::string command :
       {"replay -d sim", "compare", "tune -p bump --trials 2", "profile"}) {
    for (const char* format : {"text", "json", "csv", "md", "html"}) {
      INFO(command, " ", std::string(format));
      CHECK_HAS(shell(fmt::format("vkpool {}{}--format {}", command, trace, format)).out, text);
    }
  }
  shell(folder, "vkpool gate --baseline b.json --update" + trace);
  CHECK_HAS(read_file(folder.path("b.json")), text);
  for (const std::string command :
       {"gate --baseline b.json --junit j.xml", "plan", "diff -p bump -p tlsf"}) {
    for (const char* format : {"text", "json", "md"}) {
      INFO(command, " ", std::string(format));
      CHECK_HAS(shell(folder, fmt::format("vkpool {}{}--format {}", command, trace, format)).out,
                text);
    }
  }
  CHECK_HAS(read_file(folder.path("j.xml")), text);
}

TEST_CASE("a header's caveats stay text, and a meta of another form is passed over") {
  const TempDir folder;
  const auto with_meta = [&](const std::string& meta, const char* format) {
    folder.write("t.jsonl",
                 R"({"format":"vkpool-trace","meta":)" + meta + "}\n" + events("a=1 -a"));
    return shell(folder, std::string("vkpool profile t.jsonl --format ") + format);
  };
  const char* const hostile = R"({"caveats":[{"kind":"mine","text":"<img src=x>\u001b[31m"}]})";
  CHECK_EQ(kinds_in(with_meta(hostile, "json")), Kinds{"mine"});
  CHECK_LACKS(with_meta(hostile, "html").out, "<img src=x>");
  CHECK_LACKS(with_meta(hostile, "text").out, "\x1b");
  for (const char* meta : {R"({"caveats":"none"})", R"({"caveats":[1]})",
                           R"({"refused":{"step":-1}})", R"({"refused":true,"uncounted":[3]})"})
    CHECK_EQ(kinds_in(with_meta(meta, "json")), Kinds{});
}

TEST_CASE("a capture says what it holds and vkpool does not read") {
  CHECK_HAS(shell("vkpool profile $DATA/cases/gfxr-imported.jsonl").out,
            "1 resource in imported memory");
  const Ran direct3d = shell("vkpool profile $DATA/cases/gfxr-d3d12.jsonl");
  CHECK_EQ(direct3d.exit_code, 2);
  CHECK_HAS(direct3d.err, "Direct3D 12, which is not read");
}

}  // namespace
}  // namespace vkpool::test
