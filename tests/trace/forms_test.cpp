#include <fmt/format.h>

#include "core/text.h"
#include "support/program.h"

namespace vkpool::test {
namespace {

/// Everything in a trace that can affect a figure or a label.
std::string digest(const Trace& trace) {
  std::string out;
  for (const Event& event : trace.events) {
    if (event.op == Op::alloc) {
      const RequestSpec& spec = trace.spec_of(event.subject);
      out +=
          fmt::format("+{}:{}:{}{} ", trace.id_text(trace.requests[event.subject].id), spec.bytes,
                      trace.labels[trace.requests[event.subject].tag], spec.separate ? "!" : "");
    } else if (event.op == Op::give_back) {
      out += fmt::format("-{} ", trace.id_text(trace.requests[event.subject].id));
    } else {
      out += event.op == Op::mark ? trace.labels[trace.phases[event.subject].name] + " " : "clear ";
    }
  }
  return out;
}

constexpr const char* kDigest = "s +1:4096:! +x:24:é -1 clear ";
const std::string kEventList = R"({"op":"mark","name":"s"},
{"op":"alloc","id":1,"size":4096,"separate":true},
{"op":"alloc","id":"x","shape":[2,3],"dtype":"f32","tag":"é"},
{"op":"return","id":1},
{"op":"clear"})";
const std::string kLines = replace_all(kEventList, ",\n", "\n") + "\n";
const std::string kCsv =
    "op,id,size,shape,tag,separate,name\nmark,,,,,,s\nalloc,1,4096,,,true,\nalloc,x,,\"[2,3]\",é,,"
    "\n"
    "return,1,,,,,\nclear,,,,,,\n";

}  // namespace

TEST_CASE("a long trace keeps its events and lines wherever its layout changes") {
  for (const std::string comma : {"", ","}) {
    std::string text = comma.empty() ? "" : "[";
    std::vector<uint32_t> lines;
    uint32_t line = 1;
    for (int id = 0; id < 6000; ++id) {
      const bool on_two_lines = id % 1000 == 499;
      const bool shares_its_line = id % 1500 == 700;
      text += fmt::format(R"({{"op":"alloc","id":{},"size":1,"x":{{}}{}}}{}{})", id,
                          on_two_lines ? "\n" : "", comma, shares_its_line ? "" : "\r\n");
      lines.push_back(line);
      line += (on_two_lines ? 1 : 0) + (shares_its_line ? 0 : 1);
    }
    const std::string ending = comma.empty() ? "" : "]";
    std::vector<uint32_t> read;
    const Trace trace = load_text(text + ending);
    for (const TraceRequest& request : trace.requests) read.push_back(request.line);
    CHECK(read == lines);
    text += fmt::format(R"({{"op":"clear","x":{}{}}}{})", std::string(70, '['),
                        std::string(70, ']'), comma);
    CHECK_HAS(error_of([&] { load_text(text.append("\n").append(ending)); }),
              fmt::format(":{}: the value that starts here nests", line));
  }
}

TEST_CASE("every JSON form gives the same events") {
  const std::string header =
      R"("format":"vkpool-trace","version":1,"meta":{"name":"n","x":["]}\"{"]})";
  const std::vector<std::string> forms{
      fmt::format("{{{},\"events\":[\n{}\n]}}", header, kEventList),
      fmt::format("{{\"events\":[{},],{}}}", replace_all(kEventList, "\n", ""), header),
      fmt::format("[{}]", replace_all(kEventList, ",\"", ",\r\n\t\"")),
      fmt::format("[{{{}}},{}]", header, kEventList),
      fmt::format("{{{}}}\n{}", header, kLines),
      kLines,
      "\xEF\xBB\xBF" + replace_all(kLines, "\n", "\r\n\r\n"),
      replace_all(replace_all(kLines, "alloc", "ALLOC"), "f32", "Float32"),
      replace_all(replace_all(kLines, "4096", "4096.0"), "return", "free"),
      replace_all(replace_all(kLines, "4096", "\"4.096e3\""), "\"size\"", "\"Size\""),
      replace_all(kLines, "é", "e\\u0301"),
      replace_all(kLines, R"("op":"return","id":1)",
                  R"("id":"1","op":"return","size":null,"x":{"op":3})"),
  };
  for (const std::string& form : forms) {
    INFO(form);
    const Trace trace = load_text(form);
    CHECK_EQ(digest(trace), kDigest);
    CHECK_EQ(trace.name, form.find("meta") == std::string::npos ? "t" : "n");
    CHECK(trace.warnings.empty());
  }
}

TEST_CASE("CSV as people and spreadsheets save it gives the same events") {
  const std::vector<std::string> forms{
      kCsv,
      "\xEF\xBB\xBF" + replace_all(kCsv, "\n", "\r\n"),
      replace_all(kCsv, "\n", "\r"),
      "sep=;\n" + replace_all(replace_all(kCsv, ",", ";"), "\"[2;3]\"", "(2, 3)"),
      replace_all(replace_all(kCsv, "\"[2,3]\"", "2x3"), ",", "\t"),
      "My trace,,\n,,\n# exported\n" + replace_all(kCsv, "op,id,size", "\"Op\" , ID,Size") +
          ",,,,\n \n",
      replace_all(replace_all(kCsv, ",1,", ",1.0,"), "4096,,,true", "4096.0,,,True"),
      replace_all(kCsv, "[2,3]", "torch.Size([2, 3])"),
      replace_all(replace_all(kCsv, "\n", ",\n"), "name,\n", "name\n"),
  };
  for (const std::string& form : forms) {
    INFO(form);
    CHECK_EQ(digest(load_text(form)), kDigest);
  }
}

TEST_CASE("gzip and zstd are told by content and must be whole") {
  const TempDir folder;
  folder.write("a", kLines.substr(0, 30));
  folder.write("b", kLines.substr(30));
  for (const std::string tool : {"gzip", "zstd"}) {
    REQUIRE_EQ(
        shell(folder, fmt::format("({0} <a; {0} <b) >two; head -c -6 two >cut", tool)).exit_code,
        0);
    CHECK_EQ(digest(load_trace(folder.path("two"))), kDigest);
    CHECK_HAS(error_of([&] { load_trace(folder.path("cut")); }), "ends early");
    std::string damaged = read_file(folder.path("two"));
    damaged[damaged.size() - 20] ^= 0x55;
    CHECK_HAS(error_of([&] { load_text(damaged); }), "compress it again");
  }
}

TEST_CASE("events that straddle read chunks are whole") {
  std::string json;
  std::string csv = "op,id,size,tag\r\n";
  for (size_t id = 0; id < 6000; ++id) {
    const std::string tag(id == 3000 ? 300'000 : id % 97, '}');
    json += fmt::format("{{\"op\":\"alloc\",\"id\":{},\"size\":{},\"tag\":\"\\\"{}\"}}\r\n", id,
                        id + 1, tag);
    csv += fmt::format("alloc,{},{},\"\"\"{}\"\r\n", id, id + 1, tag);
  }
  const Trace trace = load_text(json);
  CHECK_EQ(trace.peak_live_bytes(), 6000 * 6001 / 2);
  CHECK_EQ(trace.requests.back().line, 6000);
  CHECK_EQ(load_text(csv).requests.back().line, 6001);
  CHECK(digest(trace) == digest(load_text(csv)));
}

TEST_CASE("a recording without an end is read to its last whole line") {
  const std::string start = R"({"format":"vkpool-trace","version":1,"recording":true)";
  const std::vector<std::string> cut{
      start + "}\n" + kLines,
      start + "}\n" + kLines + R"({"op":"alloc","id":9,"si)",
      start + "}\n" + kLines + std::string(100, '\0'),
      start + ",\"events\":[\n" + kEventList + ",\n{\"op\":\"alloc\",\"id\":9,\"size\":12",
  };
  for (const std::string& text : cut) {
    const Trace trace = load_text(text);
    CHECK_EQ(digest(trace), kDigest);
    CHECK(trace.cut_short);
    CHECK_HAS(trace.warnings.at(0), "cut short");
  }
  CHECK_FALSE(load_text(start + "}\n" + kLines + R"({"op":"end"})").cut_short);
  // Damage in the middle is no cut.
  CHECK_HAS(error_of([&] { load_text(start + "}\n{\"op\":\"clear\"\n" + kLines); }), "t.json:2:");
}

TEST_CASE("a folder stands for its traces in name order") {
  const TempDir folder;
  for (const char* name : {"b.JSONL", "a-3.1.json.gz", "c.csv", "notes.md", "sub.json/d.json"}) {
    folder.write(name, kLines);
  }
  std::string names;
  for (const std::string& path : expand_folders({folder.path()}))
    names += load_trace(path).name + " ";
  CHECK_EQ(names, "a-3.1 b c ");
  CHECK_HAS(error_of([] { expand_folders({TempDir().path()}); }), "has no .json");
}

}  // namespace vkpool::test
