// tests/data/released holds files as each release wrote them. They are never written anew.

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "core/text.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

using nlohmann::json;

struct Release {
  std::string version;

  std::string read(const std::string& name) const { return read_file(folder() + name); }
  json stored(const std::string& name) const { return json::parse(read(name)); }
  Ran run(const std::string& arguments) const {
    return shell(fmt::format("cd '{}' && vkpool {}", folder(), arguments));
  }
  std::string folder() const { return source_path("tests/data/released/" + version + "/"); }
};

/// Lists the fields of `then` that `now` lacks, or has with another type.
std::string lost_fields(const json& then, const json& now, const std::string& path = "") {
  if (then.is_null() || (then.is_number() && now.is_number())) return "";
  if (then.type() != now.type()) return path + ' ';
  std::string lost;
  if (then.is_object()) {
    for (const auto& [key, value] : then.items()) {
      const std::string field = fmt::format("{}.{}", path, key);
      lost += now.contains(key) ? lost_fields(value, now[key], field) : field + ' ';
    }
  } else if (then.is_array()) {
    // A list may have gained entries anywhere.
    for (const json& entry : then) {
      const auto keeps_it = [&](const json& other) { return lost_fields(entry, other).empty(); };
      if (std::ranges::none_of(now, keeps_it))
        return lost_fields(entry, now.empty() ? json() : now[0], path + "[]");
    }
  }
  return lost;
}

json columns_of(const std::string& csv) {
  json columns;
  for (const std::string_view name : split(split(csv, "\n").at(0), ","))
    columns[std::string(name)] = true;
  return columns;
}

void check_same_figures(const json& then, const json& now) {
  for (const char* figure :
       {"requests", "requested_bytes", "peak_live_bytes", "peak_reserved_bytes"})
    CHECK_EQ(now[figure], then[figure]);
}

void check_gate_plans_and_plugin(const Release& release, const std::string& traces) {
  const Ran gate = release.run("gate " + traces +
                               " --baseline baseline.json --max-reuse-drop 0 "
                               "--max-footprint-growth 0");
  CHECK_EQ(gate.exit_code, 0);
  CHECK_EQ(gate.err, "");
  for (const std::string plan : {"plan.json", "plan.csv"}) {
    const Ran checked = release.run("plan --format json --check " + plan);
    CHECK_EQ(checked.exit_code, 0);
    CHECK_EQ(checked.json()["arena_bytes"], release.stored("plan.json")["arena_bytes"]);
  }
  const std::string plugin = "$PROGRAMS/libreleased_" + replace_all(release.version, ".", "_");
  CHECK_EQ(shell("vkpool check-policy --trials 20 plugin:path=" + plugin + ".so").exit_code, 0);
}

TEST_CASE("what version 0.1 wrote still opens, whole") {
  const Release release{"0.1"};
  check_gate_plans_and_plugin(release, "trace.json");
  const json baseline = release.stored("baseline.json");
  for (const json& entry : baseline["results"]) {
    const Ran ran = release.run("replay trace.json -d sim:profile.json --format json -p " +
                                entry["policy"].get<std::string>());
    check_same_figures(entry, ran.json()["results"][0]);
  }
}

TEST_CASE("what version 0.1.0 wrote still opens, whole") {
  const Release release{"0.1.0"};
  check_gate_plans_and_plugin(release, "traces");
  const json then = release.stored("reports/replay.json")["results"];
  const json now = release.run("replay traces -d sim -p direct --format json").json()["results"];
  REQUIRE_EQ(now.size(), then.size());
  for (size_t index = 0; index < now.size(); ++index) check_same_figures(then[index], now[index]);
}

TEST_CASE("each report of version 0.1.0 keeps its fields, and its shards still merge") {
  const Release release{"0.1.0"};
  const TempDir folder;
  std::istringstream lines(release.read("reports.txt"));
  int reports = 0;
  for (std::string name, command; lines >> name && std::getline(lines, command); ++reports) {
    const Ran ran = release.run(command + ' ' + folder.path(name));
    REQUIRE_MESSAGE(ran.exit_code == 0, ran.err);
    const auto parse = [&](const std::string& text) {
      return name.ends_with(".csv") ? columns_of(text) : json::parse(text);
    };
    CHECK_EQ(lost_fields(parse(release.read("reports/" + name)),
                         parse(read_file(folder.path(name))), name),
             "");
  }
  CHECK_EQ(reports, 15);
}

TEST_CASE("a report's field that is gone or has another type is caught") {
  const json then = json::parse(R"({"a":1,"b":[{"c":"x","d":null}]})");
  CHECK_EQ(lost_fields(then, json::parse(R"({"a":0.5,"b":[{},{"c":"y","d":1}],"e":1})")), "");
  CHECK_EQ(lost_fields(then, json::parse(R"({"a":"1","b":[{"c":"x"}]})")), ".a .b[].d ");
}

}  // namespace
}  // namespace vkpool::test
