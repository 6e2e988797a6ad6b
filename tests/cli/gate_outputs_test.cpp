#include <fmt/format.h>

#include "core/text.h"
#include "support/gated.h"

namespace vkpool::test {
namespace {

std::string doubled_program() { return program_with("b=256x1024#attention -b"); }

/// Each case as Python's XML parser sees it: class, name, status and text.
Ran parse_junit(const Gated& gated) {
  return gated.run(R"(python3 -c '
import json, xml.etree.ElementTree as tree
print(json.dumps([[case.get("classname"), case.get("name"), *(text for child in case for text in (child.tag, child.text))]
                  for case in tree.parse("r.xml").iter("testcase")]))')");
}

TEST_CASE("JUnit has a case for each limit, and survives markup and control characters") {
  const Gated gated;
  const std::string header =
      R"({"format":"vkpool-trace","meta":{"name":"a.<b>&\"]]>\u0001\uffff"}})"
      "\n";
  const std::string tag = R"(</failure>\u0000\u001b)";
  gated.gate_on(header + program_with("b=1MB#" + tag + " -b"), "--update");
  CHECK_EQ(gated.gate_on(header + program_with("b=2MB#" + tag + " -b"), "--junit r.xml").exit_code,
           1);
  const auto cases = parse_junit(gated).json();
  REQUIRE_EQ(cases.size(), 4);
  CHECK_EQ(cases[1],
           nlohmann::json{R"(vkpool.a_<b>&"]]>\u0001\uffff)", "shape-pool sim reuse_rate"});
  CHECK_EQ(cases[2][1], "shape-pool sim peak_reserved_bytes");
  CHECK_EQ(cases[2][2], "failure");
  CHECK_HAS(cases[2][3].get<std::string>(), tag);

  gated.folder.write("r.xml", "<testcase name=\"\x01\"/>");
  CHECK_NE(parse_junit(gated).exit_code, 0);
}

TEST_CASE("outputs are written even when the baseline is missing") {
  const Gated gated;
  const Ran ran = gated.run("vkpool gate t.json --baseline none.json --junit r.xml --format json");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_EQ(ran.json()["gate"]["passed"], false);
  CHECK_EQ(parse_junit(gated).json()[0][2], "error");
}

TEST_CASE("on GitHub, annotations are escaped, limited to ten and kept out of JSON") {
  const Gated gated;
  gated.folder.write("a,b:c/t.json", program_with(R"(b=2MB#x\n::stop-commands::##[y] -b)"));
  const Ran ran =
      gated.run("GITHUB_ACTIONS=true vkpool gate a,b:c --baseline base.json --format json");
  CHECK_EQ(ran.json()["results"][0]["gate"]["checks"][1]["first_event_over"], 4);
  CHECK(ran.err.starts_with("Gate failed"));
  const std::string annotations = ran.err.substr(ran.err.find("\n::") + 1);
  CHECK(annotations.starts_with(
      "::error file=a%2Cb%3Ac/t.json,line=5,title=vkpool%3A t under shape-pool::footprint: "));
  CHECK_HAS(ran.err, "5%25 allows.%0ABy tag");
  CHECK_EQ(split(annotations, "\n").size(), 1);
  CHECK_LACKS(ran.err, "##[");
  CHECK_LACKS(gated.run("vkpool gate a,b:c --baseline base.json 2>&1").out, "::error");

  for (int trace = 0; trace < 12; ++trace)
    gated.folder.write(fmt::format("many/{}.json", trace), events("a=1"));
  const Ran many =
      gated.run("GITHUB_ACTIONS=true vkpool gate t.json many --baseline base.json | grep ^::");
  CHECK_EQ(split(many.out, "\n").size(), 10);
  CHECK_HAS(many.out, "::3 more failures");
}

TEST_CASE("the step summary is appended, and never passes GitHub's size limit") {
  const Gated gated;
  gated.folder.write("t.json", doubled_program());
  for (const size_t before : {10, 1'048'000, 1'048'576}) {
    gated.folder.write("summary.md", std::string(before, 'x'));
    CHECK_EQ(gated.run("GITHUB_STEP_SUMMARY=summary.md vkpool gate t.json --baseline base.json")
                 .exit_code,
             1);
    const std::string summary = gated.read("summary.md");
    CHECK_LE(summary.size(), 1'048'576);
    CHECK_EQ(summary.substr(before).starts_with("\n### Gate failed"), before < 1'048'576);
    CHECK_EQ(summary.find("Left out to fit") != std::string::npos, before == 1'048'000);
  }
}

TEST_CASE("benchmark files have one direction each, and Bencher's has both") {
  const Gated gated;
  gated.gate_on(doubled_program(),
                "--benchmark-smaller s.json --benchmark-bigger b.json --bencher m.json");
  const auto json = [&](const char* name) { return nlohmann::json::parse(gated.read(name)); };
  CHECK_EQ(json("s.json")[0]["name"], "t/shape-pool/sim/peak_reserved_bytes");
  CHECK_EQ(json("s.json")[0]["value"], (1024 + 256 + 1024) * 1024);
  CHECK_LACKS(gated.read("s.json"), "reuse");
  CHECK_EQ(json("b.json").size(), 2);
  CHECK_EQ(json("m.json")["t/shape-pool/sim"]["steady-reuse-rate"]["value"], 1);
}

TEST_CASE("the GitHub action's script gates the traces that its inputs name") {
  const Gated gated;
  const std::string action = "INPUT_TRACES=$'\\n my traces/*.json \\n' INPUT_BASELINE=base.json " +
                             source_path("tools/ci/github/gate.sh");
  CHECK_EQ(gated.run(action).exit_code, 2);
  gated.folder.write("my traces/t.json", doubled_program());
  CHECK_EQ(gated.run(action).exit_code, 1);
  CHECK_HAS(gated.read("vkpool-reports/junit.xml"), "attention");
  CHECK_EQ(gated.run("INPUT_ARGUMENTS=$'--max-footprint-growth\\n50% -j 1' " + action).exit_code,
           0);
}

TEST_CASE("the action takes the program from a release, unless its checksum is wrong") {
  const Gated gated;
  const std::string action =
      "RUNNER_TEMP=$PWD INPUT_RELEASE=release INPUT_TRACES=t.json INPUT_BASELINE=base.json " +
      source_path("tools/ci/github/gate.sh");
  gated.run(R"(name=vkpool-9.9-linux-$(uname -m); mkdir -p release $name/bin
    printf '#!/bin/sh\necho "released $1"' >$name/bin/vkpool; chmod +x $name/bin/vkpool
    tar -czf release/$name.tar.gz $name; rm -r $name; cd release; sha256sum *.gz >SHA256SUMS)");
  CHECK_EQ(gated.run(action).out, "released gate\n");
  const Ran damaged = gated.run("echo >>release/vkpool-*; " + action);
  CHECK_EQ(damaged.exit_code, 2);
  CHECK_HAS(damaged.err, "does not match its checksum");
  CHECK_HAS(gated.run("echo >release/SHA256SUMS; " + action).err, "has no file for linux-");
  CHECK_HAS(gated.run("rm release/*; " + action).err, "cannot get SHA256SUMS");
}

TEST_CASE("vkpool_add_gate() records, gates and updates from CMake") {
  const TempDir folder;
  folder.write("CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.22)
    project(user NONE)
    enable_testing()
    include("{}")
    vkpool_add_gate(memory TRACES t.json BASELINE base.json ARGS -p shape-pool
                    RECORD ${{CMAKE_COMMAND}} -E copy ${{CMAKE_SOURCE_DIR}}/program t.json))",
                                             source_path("cmake/VkpoolGate.cmake")));
  folder.write("program", usual_program());
  const std::string test = "ctest --test-dir b -R '^memory$' --output-on-failure";
  CHECK_HAS(shell(folder, "cmake -S . -B b && " + test).out, "base.json' does not exist");
  CHECK_EQ(shell(folder, "cmake --build b --target memory-update && " + test).exit_code, 0);
  folder.write("program", doubled_program());
  const Ran ran = shell(folder, test);
  CHECK_NE(ran.exit_code, 0);
  CHECK_HAS(ran.out, "'attention'");
}

}  // namespace
}  // namespace vkpool::test
