#include "support/drivers.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Each takes 3 bytes at a multiple of 4, so they need 7 though only 6 are live.
constexpr const char* kAlignedPair = "id,lower,upper,size,alignment\na,0,2,3,4\nb,1,3,3,4\n";
/// The alignments put the lower bound out of reach, so no search ends by itself.
constexpr const char* kMakeHard =
    "python3 -c 'import random; random.seed(1); print(\"id,lower,upper,size,alignment\")\n"
    "for i in range(500): print(i, i, i + random.randint(1, 300), random.randint(1, 10**6), "
    "2**random.randint(0, 19), sep=\",\")' > hard.csv; ";

Ran plan_of(const std::string& contents, const std::string& command) {
  const TempDir folder;
  folder.write("in", contents);
  return shell(folder, command);
}

TEST_CASE("plan proves a capacity impossible or fits it, and writes no plan that does not fit") {
  const auto json = plan_of(kAlignedPair, "vkpool plan in --format json").json();
  CHECK_EQ(json["format"], "vkpool-plan");
  CHECK_EQ(json["arena_bytes"], 7);
  CHECK_EQ(json["lower_bound_bytes"], 7);
  CHECK_EQ(json["optimal"], true);
  CHECK_EQ(plan_of(kAlignedPair, "vkpool plan in --capacity 7 --format json").json()["status"],
           "fits");
  const Ran ran = plan_of(kAlignedPair, "vkpool plan in --capacity 6 -o p.csv; echo $?; ls");
  CHECK_EQ(ran.out, "1\nin\n");
  CHECK_HAS(ran.err, "Proven impossible");
}

TEST_CASE("plan gives its best at a limit or on Ctrl-C, and says when it found no fit") {
  const auto run = [](const std::string& command) { return shell(kMakeHard + command); };
  CHECK_EQ(run("vkpool plan hard.csv --time-limit 0.05 --format json").json()["stopped_by"],
           "time_limit");
  CHECK_EQ(run("vkpool plan hard.csv --steps 900 -o a.json; vkpool plan hard.csv --steps 900 -o "
               "b.json; cmp a.json b.json && cat a.json")
               .json()["stopped_by"],
           "steps");
  // A Ctrl-C that comes before the search ends the command, so it is tried later and later.
  const Ran interrupted = run(R"(set -m; for seconds in 0.25 1 4 16; do
      vkpool plan hard.csv --time-limit 1m -o p.json & sleep $seconds; kill -INT $!; wait $! && break
    done; vkpool plan --check p.json >/dev/null && cat p.json)");
  CHECK_EQ(interrupted.json()["stopped_by"], "interrupt");
  const Ran missed =
      run("vkpool plan hard.csv --steps 0 --format json --capacity $(vkpool plan hard.csv --steps "
          "0 --format json | sed -n 's/.*lower_bound_bytes.: //p' | tr -d ,)");
  CHECK_EQ(missed.exit_code, 1);
  CHECK_EQ(missed.json()["status"], "not_found");
}

TEST_CASE("plan reads minimalloc's CSV with its faults, and keeps pins, hints and gaps") {
  CHECK_EQ(plan_of("id,begin,end,size,hint,gaps,offset\r\n\r\nx,0,5,4,9,2-3,2\r\n\r\ny,2,3,6,,,"
                   "\r\nnever,1,0,3,,,\r\nnone,0,5,0,,,\r\n",
                   "vkpool plan in --format csv")
               .out,
           "id,lower,upper,size,hint,gaps,offset\nx,0,6,4,9,2-4,2\ny,2,4,6,-1,,0\nnever,1,1,3,-1,,"
           "0\nnone,0,6,0,-1,,0\n");
  CHECK_HAS(plan_of("id,lower,upper,size\na,0,1,1\na,0,1,1\n", "vkpool plan in").err,
            "in:3: minimalloc CSV: the id 'a' is also on line 2");
  CHECK_HAS(plan_of("id,lower,upper,size,offset\na,0,2,4,0\nb,1,2,4,3\n", "vkpool plan in").err,
            "'a' (line 2) and 'b' (line 3) both hold bytes 3 to 3");
  CHECK_EQ(plan_of("id,lower,upper,size\n", "vkpool plan in --format json").json()["arena_bytes"],
           0);
}

TEST_CASE("plan keeps ids and arena numbers, and warns only of a misspelt column") {
  const std::string rows = "id,lower,upper,size,arena\n-5,0,1,1,5\n=x,0,1,2,2\n";
  const Ran ran =
      plan_of(rows, "vkpool plan in -o p.csv; cat p.csv; vkpool plan p.csv --format json");
  CHECK_HAS(ran.out, "-5,0,1,1,0,5\n'=x,0,1,2,0,2\n");
  CHECK_HAS(ran.out, R"({"id":"=x","arena":2,)");
  CHECK_EQ(ran.err, "");
  CHECK_HAS(plan_of("id,lower,upper,size,aligment\na,0,1,1,64\n", "vkpool plan in").err,
            "did you mean 'alignment'");
}

TEST_CASE("plan --check passes our plans in both forms, and fails altered ones") {
  const std::string make = "vkpool plan in -o p.csv; vkpool plan in -o p.json; ";
  const auto check = [&](const std::string& rest) {
    return plan_of(events("a=64 b=128 -a a=64"), make + rest);
  };
  CHECK_EQ(check("vkpool plan --check p.csv && vkpool plan --check p.json").exit_code, 0);
  CHECK_HAS(check("cat p.csv").out, "a#2,3,4,64,64,");
  for (const char* command : {"sed -E 's/,[0-9]+$/,0/' p.csv | vkpool plan --check -",
                              "sed 's/: 192/: 191/' p.json | vkpool plan --check -",
                              "vkpool plan --check p.csv --capacity 191"})
    CHECK_EQ(check(command).exit_code, 1);
  CHECK_HAS(check("vkpool plan --check in").err, "this is a trace");
  CHECK_HAS(plan_of(kAlignedPair, "vkpool plan --check in").err, "'a' (line 2) has no offset");
}

TEST_CASE("plan --phase takes the requests of one phase, with their shapes") {
  const std::string trace = events("w=1000") +
                            R"({"op":"mark","name":"step"})"
                            "\n" +
                            events("a=2x3 -w -a") +
                            R"({"op":"mark","name":"step"})"
                            "\n" +
                            events("b=640 c=1");
  const auto first = plan_of(trace, "vkpool plan in --phase step#1 --format json").json();
  CHECK_EQ(first["arena_bytes"], 64);
  CHECK_EQ(first["buffers"][0]["bytes"], 24);
  CHECK_EQ(first["buffers"][0]["shape"].dump(), "[2,3]");
  CHECK_EQ(first["buffers"][0]["dtype"], "f32");
  CHECK_EQ(plan_of(trace, "vkpool plan in --phase step#2 --format json").json()["arena_bytes"],
           704);
  CHECK_HAS(plan_of(trace, "vkpool plan in --phase step").err, "2 phases are named 'step'");
  CHECK_HAS(plan_of(trace, "vkpool plan in --phase stpe").err, "did you mean 'step'");
}

TEST_CASE("each memory type of a profile gets an arena, split at its size limit") {
  const auto json = plan_of(events("a=768MB b=768MB") +
                                R"({"op":"alloc","id":1,"size":64,"memory":["host_cached"]})",
                            "vkpool plan in -d sim:adreno-730 --format json")
                        .json();
  CHECK_EQ(json["arenas"].size(), 3);
  CHECK_EQ(json["arena_bytes"], 1536 * kMB + 64);
  CHECK_HAS(plan_of(events("a=2GB"), "vkpool plan in -d sim:adreno-730").err,
            "maxMemoryAllocationSize");
}

TEST_CASE("a plan's header compiles, whatever its ids hold") {
  const Ran ran =
      plan_of(R"([{"op":"alloc","id":"*/\"\\\n??/","size":5},{"op":"alloc","id":2,"size":70}])",
              "vkpool plan in -o 3d-net.h && printf '#include <stdio.h>\\n#include "
              "\"3d-net.h\"\\nint main(void) { "
              "printf(\"%%s %%d %%d\", plan_3d_net_buffers[0].id, PLAN_3D_NET_BUFFER_COUNT, "
              "(int)plan_3d_net_arena_bytes[0]); }' "
              "| cc -std=c99 -Wall -Wextra -pedantic -Werror -x c - && ./a.out");
  CHECK_EQ(ran.out, "*/\"\\\n?\?/ 2 192");
}

TEST_CASE("a plan's header names each buffer for a person") {
  const Ran ran = plan_of(
      R"([{"op":"alloc","id":122,"size":5,"tag":"aten::cat"},{"op":"alloc","id":123,"size":6,"tag":"aten::cat"},
          {"op":"alloc","id":"/stem/Conv","size":7,"tag":"L0/tex"},{"op":"alloc","id":"aten cat 2","size":8}])",
      "vkpool plan in -o net.h && cc -std=c99 -pedantic -Werror -fsyntax-only -x c net.h && cat "
      "net.h");
  CHECK_EQ(ran.exit_code, 0);
  CHECK_HAS(ran.out,
            "NET_BUF_ATEN_CAT = 0,\n  NET_BUF_ATEN_CAT_2 = 1,\n  NET_BUF_STEM_CONV = 2,\n");
  CHECK_HAS(ran.out, R"({"/stem/Conv", 0, )");
  CHECK_HAS(ran.out, R"(, 7, "L0/tex", 0},)");
}

TEST_CASE("a phase's plan says what outlives the phase, and can leave it out") {
  const std::string trace = events("| old=64 | t=128#temp -t kv=256#cache -old | -kv");
  const auto json = plan_of(trace, "vkpool plan in --phase 'step 1' --format json").json();
  CHECK_EQ(json["arena_bytes"], 256);
  CHECK_EQ(json["caveats"][0]["kind"], "outlives_phase");
  CHECK_HAS(json["caveats"][0]["text"].get<std::string>(), "1 request (256 B, from 'cache')");
  CHECK_FALSE(json["buffers"][0].contains("outlives_phase"));
  CHECK_EQ(json["buffers"][1]["outlives_phase"], true);
  CHECK_HAS(plan_of(trace, "vkpool plan in --phase 'step 1' -o p.csv").err, "overwrites them");
  const auto apart =
      plan_of(trace, "vkpool plan in --phase 'step 1' --transient --format json").json();
  CHECK_EQ(apart["arena_bytes"], 128);
  CHECK(apart["caveats"].empty());
  CHECK_HAS(shell("vkpool plan $DATA/programs/hf-generate-32.json.zst --phase 'token#5'").out,
            "from 'aten::cat'");
}

TEST_CASE("compare --with-plan shows the plan as the yardstick, and never recommends it") {
  const auto json = plan_of(events("a=64 -a b=128 -b"),
                            "vkpool compare in -p size-multimap --with-plan --format json")
                        .json();
  CHECK_EQ(json["results"][1]["policy"], "planned");
  CHECK_EQ(json["results"][1]["peak_reserved_bytes"], 128);
  CHECK_EQ(json["results"][0]["over_plan"], 1.5);
  CHECK_EQ(json["recommendation"]["policy"], "size-multimap");
  CHECK_EQ(
      plan_of(
          events("a=64 -a b=128 -b"),
          "set -e; vkpool profile in -p planned -o p.html; vkpool plan in -o q.html; vkpool diff "
          "in -p planned -p bump\n"
          "vkpool gate in -p planned --baseline b.json --update; vkpool gate in --baseline b.json")
          .exit_code,
      0);
}

TEST_CASE("the public puzzles and a model reach their lower bounds") {
  const std::string folder = source_path("../shared/public/planning/");
  SKIP_UNLESS(std::filesystem::exists(folder), "no ../shared");
  for (const auto& [file, bound] : {std::pair("minimalloc/C.1048576.csv", 1'039'360),
                                    {"minimalloc/H.1048576.csv", 1'048'576},
                                    {"somas/resnet50.csv", 1'515'472'556}})
    CHECK_EQ(
        shell("vkpool plan --steps 50000 --format json " + folder + file).json()["arena_bytes"],
        bound);
}

TEST_CASE("driver: planned verifies and validates, with its set-up timed apart") {
  const TestDriver driver;
  REQUIRE_DRIVER(driver);
  const Ran ran = shell("vkpool replay $TRACES -p planned --verify --validate --format json");
  CHECK_MESSAGE(ran.exit_code == 0, ran.out, ran.err);
  const auto report = ran.json();
  for (const auto& result : report["results"]) {
    CHECK_EQ(result["handle_cache"]["hits"], result["requests"]);
    CHECK(result["timing"].contains("setup_seconds"));
  }
}

}  // namespace
}  // namespace vkpool::test
