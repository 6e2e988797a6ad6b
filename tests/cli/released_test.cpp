// tests/data/released holds files as each release wrote them. They are never written anew.

#include "support/program.h"

namespace vkpool::test {

TEST_CASE("what version 0.1 wrote still opens, whole") {
  const auto run = [](const std::string& arguments) {
    return shell("cd '" + source_path("tests/data/released/0.1") + "' && vkpool " + arguments +
                 " --format json");
  };
  const auto stored = [](const char* name) {
    return nlohmann::json::parse(read_file(source_path("tests/data/released/0.1/") + name));
  };
  const std::string strict = " --max-reuse-drop 0 --max-footprint-growth 0";
  const Ran gate = run("gate trace.json --baseline baseline.json" + strict);
  CHECK_EQ(gate.exit_code, 0);
  CHECK_EQ(gate.err, "");

  for (const auto& entry : stored("baseline.json")["results"].get<std::vector<nlohmann::json>>()) {
    const auto now =
        run("replay trace.json -d sim:profile.json -p " + entry["policy"].get<std::string>())
            .json()["results"][0];
    for (const char* figure :
         {"requests", "requested_bytes", "peak_live_bytes", "peak_reserved_bytes"})
      CHECK_EQ(now[figure], entry[figure]);
  }
  for (const std::string plan : {"plan.json", "plan.csv"}) {
    const Ran checked = run("plan --check " + plan);
    CHECK_EQ(checked.exit_code, 0);
    CHECK_EQ(checked.json()["arena_bytes"], stored("plan.json")["arena_bytes"]);
  }
  CHECK_EQ(
      shell("vkpool check-policy plugin:path=$PROGRAMS/libreleased_0_1.so --trials 20").exit_code,
      0);
}

}  // namespace vkpool::test
