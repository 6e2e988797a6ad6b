#include <fmt/format.h>

#include "support/program.h"

#define REQUIRE_ONNX()                                                  \
  SKIP_UNLESS(shell("test -x $PROGRAMS/onnx_from_text").exit_code == 0, \
              "needs `scripts/build onnx`")

namespace vkpool::test {
namespace {

/// Runs the command beside m.onnx, which holds the graph.
Ran with_model(const std::string& graph, const std::string& command, int opset = 18) {
  const TempDir folder;
  folder.write("m.txt", fmt::format(R"(<ir_version: 8, opset_import: ["" : {}, "my" : 1]> {})",
                                    opset, graph));
  REQUIRE_EQ(shell(folder, "$PROGRAMS/onnx_from_text < m.txt > m.onnx").err, "");
  return shell(folder, command);
}

Ran plan_model(const std::string& graph, const std::string& options = "", int opset = 18) {
  return with_model(graph, "vkpool plan m.onnx --format json " + options, opset);
}

nlohmann::json buffer_named(const Ran& ran, const std::string& name) {
  REQUIRE_EQ(ran.err, "");
  const nlohmann::json plan = ran.json();
  for (const auto& buffer : plan["buffers"]) {
    if (buffer["id"] == name) return buffer;
  }
  return {};
}

/// `x` is needed to the last node, so three tensors of 64 bytes a row are live at once.
constexpr const char* kResidual = R"(g (float[batch, 16] x) => (float[batch, 16] y)
  <float[1] w = {2.0}> {
    half = Constant <value = float {0.5}> ()
    a = Mul (x, w)
    b = Mul (a, half)
    y = Add (b, x)
  })";

TEST_CASE("advice on a model is to plan it, by a command that runs") {
  REQUIRE_ONNX();
  const std::string step = "`vkpool plan m.onnx --dim batch=10`";
  CHECK_HAS(with_model(kResidual, "vkpool compare m.onnx --dim batch=10").out, step);
  CHECK_HAS(
      with_model(kResidual,
                 "vkpool compare m.onnx --dim batch=10 --shard 1/1 -o s.json; vkpool merge s.json")
          .out,
      step);
  CHECK_HAS(with_model(kResidual,
                       "gate='vkpool gate m.onnx --baseline b.json'; $gate --dim batch=1 --update; "
                       "$gate --dim batch=99999")
                .out,
            "--dim batch=99999 --update");
  CHECK_LACKS(with_model(kResidual, "vkpool profile m.onnx --dim batch=10").out, "leaks");
  CHECK_HAS(with_model(kResidual, "vkpool plan m.onnx --budget 1MB").err,
            "did you mean '--capacity'");
  CHECK_HAS(with_model(kResidual, "vkpool plan m.onnx --dim batch=1 --capacity 192").out,
            "The arena fits in 192 bytes. The initializers come on top");
}

TEST_CASE("a model's arena follows its graph, and its initializers are apart") {
  REQUIRE_ONNX();
  const Ran ran = plan_model(kResidual, "--dim batch=10");
  CHECK_EQ(ran.json()["arena_bytes"], 3 * 640);
  CHECK_EQ(ran.json()["initializer_bytes"], 8);
  CHECK_EQ(ran.json()["buffer_count"], 4);
  CHECK_EQ(buffer_named(ran, "y")["outlives_phase"], true);
  CHECK_EQ(buffer_named(ran, "a")["tag"], "Mul");
  CHECK_HAS(with_model(kResidual, "vkpool plan m.onnx --dim x=10x16").out,
            "The initializers take 8 bytes");
}

TEST_CASE("every command reads a model, also when it is compressed, piped or converted") {
  REQUIRE_ONNX();
  const Ran ran = with_model(kResidual, R"(set -e; m='m.onnx --dim batch=10'; exec 3>&1 >/dev/null
    vkpool replay $m -d sim; vkpool compare $m; vkpool tune $m -p bump --trials 2
    vkpool gate $m --baseline b.json --update; vkpool gate $m --baseline b.json
    vkpool diff $m -p bump -p tlsf; vkpool what-if $m --offload initializers; vkpool plan $m -o p.h
    vkpool convert $m -o t.json; vkpool plan t.json --format json | grep arena_bytes >&3
    gzip < m.onnx | vkpool profile - --dim batch=10 --format json | grep -m1 peak_live_bytes >&3
    ! vkpool profile t.json -o m.onnx --format json)");
  CHECK_EQ(ran.exit_code, 0);
  CHECK_EQ(ran.out, "  \"arena_bytes\": 1920,\n  \"peak_live_bytes\": 1928,\n");
  CHECK_HAS(ran.err, "is a model, and would be lost");
}

TEST_CASE("an open dimension is asked for, and a wrong --dim is refused") {
  REQUIRE_ONNX();
  const char* two = "g (float[batch, seq] x, float[batch, ?] z) => (float[] y) { y = Relu (x) }";
  const Ran open = plan_model(two, "--dim bacth=1");
  CHECK_EQ(open.exit_code, 2);
  CHECK_HAS(
      open.err,
      "no input has a dimension 'bacth'; give them with --dim batch=N --dim seq=N --dim z=NxN");
  CHECK_HAS(plan_model(kResidual, "--dim batch=1 --dim seq=2").err, "--dim has no effect");
  CHECK_HAS(plan_model(kResidual, "--dim x=1x17").err, "but it is Nx16");
  CHECK_HAS(plan_model(kResidual, "--dim batch=-1").err, "is not a size");
  CHECK_HAS(plan_model(kResidual, "--dim batch=9000000000000000000").err, "2^56 elements");
  CHECK_HAS(
      plan_model(
          R"(g (float[batch, 4] x) => (float[] y) <int64[2] s = {1, 4}> { y = Reshape (x, s) })",
          "--dim batch=2")
          .err,
      "cannot turn [2, 4] into [1, 4], so the model may not allow this --dim");
  CHECK_HAS(
      plan_model("g (float[n] x, float[3] z) => (float[] y) { y = Add (x, z) }", "--dim n=2").err,
      "cannot take inputs of shape [2], [3]");
}

TEST_CASE("shapes that a graph computes are worked out, and beat those that it states") {
  REQUIRE_ONNX();
  // The shape is [7 / 2, -7 mod 4, 5 + 7, 5], by way of a reversed slice and a comparison.
  const Ran ran = plan_model(R"(g (float[n, 5] x) => (float[1, 1, 1, 1] y)
    <int64[1] zero = {0}, int64[1] two = {2}, int64[1] four = {4}, int64[1] back = {-1},
     int64[1] far = {-9223372036854775807}> {
      shape = Shape (x)
      n = Gather (shape, zero)
      half = Div (n, two)
      minus = Neg (n)
      rest = Mod (minus, four)
      sum = ReduceSum (shape)
      turned = Slice (shape, back, far, zero, back)
      five = Gather (turned, zero)
      less = Less (five, n)
      least = Where (less, five, n)
      sides = Concat <axis = 0> (half, rest, sum, least)
      y = ConstantOfShape (sides)
    })",
                             "--dim n=7");
  CHECK_EQ(buffer_named(ran, "y")["shape"], nlohmann::json{3, 1, 12, 5});
}

TEST_CASE("a shape that depends on data, or an unknown operator's, is named and never guessed") {
  REQUIRE_ONNX();
  const char* nonzero = "g (float[8] x) => (int64[1, ?] y) { y = NonZero (x) }";
  CHECK_HAS(plan_model(nonzero).err,
            "the shape of 'y', from the NonZero node that makes 'y', is unknown: it depends on the "
            "data. Give its largest shape with --dim y=1xN");
  CHECK_EQ(buffer_named(plan_model(nonzero, "--dim y=1x8"), "y")["bytes"], 64);
  CHECK_HAS(
      plan_model("g (float[8] x) => (float[] y) { a = my.Op (x) y = Relu (a) }").err,
      "the type of 'a', from the my.Op node that makes 'a', is unknown: ONNX does not define");
  CHECK_EQ(buffer_named(plan_model("g (float[n] x) => (float[] y) <float[n, 2] a> { a = my.Op (x) "
                                   "y = Relu (a) }",
                                   "--dim n=3"),
                        "y")["bytes"],
           24);
  CHECK_HAS(plan_model("g (float[8] x) => (float[?] y) { y = Relu (x) }", "", 999).err,
            "operator set 999");
  CHECK_HAS(plan_model("g (string[8] x) => (string[8] y) { y = Identity (x) }").err,
            "no fixed size");
  CHECK_HAS(plan_model("g (float[8] x) => (float[8] y) { y = Relu (a) a = Relu (x) }").err,
            "which no earlier node makes");
}

TEST_CASE("numbers that a model states are not trusted where they may be left from its export") {
  REQUIRE_ONNX();
  CHECK_HAS(plan_model("g (float[8] x) => (int64[1, 3] y) { y = NonZero (x) }").err, "--dim y=1xN");
  const char* custom = "g (float[n] x) => (float[1, 2] y) { y = my.Op (x) }";
  CHECK_HAS(plan_model(custom, "--dim n=3").err, "--dim y=NxN");
  CHECK_HAS(plan_model("g (float[1] x) => (float[1, 2] y) { y = my.Op (x) }").out,
            "the shapes that the model states for 'y'");
  CHECK_HAS(plan_model(kResidual, "--dim batch=1 --dim batch=2").err, "two different sizes");
  CHECK_HAS(plan_model(kResidual, "--dim batch=1x").err, "is not NAME=N");
}

TEST_CASE("a shape is the one that runtimes write, where ONNX infers another") {
  REQUIRE_ONNX();
  // In single precision, 100 × 0.7 is 70.
  CHECK_EQ(buffer_named(plan_model(R"(g (float[1, 1, 100] x) => (float[] y)
    <float[3] s = {1.0, 1.0, 0.7}> { y = Resize (x, , s) })"),
                        "y")["shape"],
           nlohmann::json{1, 1, 70});
  // A fourth window would start in the padding.
  CHECK_EQ(buffer_named(plan_model(R"(g (float[1, 1, 5] x) => (float[] y) {
    y = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x) })"),
                        "y")["shape"],
           nlohmann::json{1, 1, 3});
  CHECK_HAS(plan_model(R"(g (float[1, 1, n] x) => (float[] y) {
    y = MaxPool <kernel_shape = [9]> (x) })",
                       "--dim n=2")
                .err,
            "may not allow this --dim");
}

TEST_CASE("a subgraph keeps what it reads alive, and its own tensors are named as missing") {
  REQUIRE_ONNX();
  const Ran ran = plan_model(R"(g (float[16] x, bool c) => (float[?] y) {
    a = Relu (x)
    b = Relu (x)
    y = If (c) <then_branch = t () => (float[?] r) { r = Neg (a) },
                else_branch = e () => (float[?] s) { s = Abs (a) }>
  })");
  CHECK_GT(buffer_named(ran, "a")["upper"], buffer_named(ran, "y")["lower"]);
  CHECK_HAS(ran.json()["caveats"].dump(),
            "inside subgraphs are in no figure: those of the If node");
  const auto branching = [](const char* condition) {
    return fmt::format(R"(g (float[16] x, bool c) => (float[?] y) <bool no = {{0}}> {{
      y = If ({}) <then_branch = t () => (float[?] r) {{ r = Neg (x) }},
                   else_branch = e () => (float[?] s) {{ s = Concat <axis = 0> (x, x) }}>
    }})",
                       condition);
  };
  CHECK_EQ(buffer_named(plan_model(branching("no")), "y")["bytes"], 128);
  CHECK_HAS(plan_model(branching("c")).err, "depends on how a subgraph runs");
}

TEST_CASE("the tensors inside a model's own functions are planned") {
  REQUIRE_ONNX();
  CHECK_EQ(plan_model(R"(g (float[16] x) => (float[16] y) { y = my.Twice (x) }
    <domain: "my", opset_import: ["" : 18]> Twice (a) => (c) { b = Relu (a) c = Add (a, b) })")
               .json()["arena_bytes"],
           3 * 64);
}

TEST_CASE("external data is read where a shape needs it, and named when it is missing") {
  REQUIRE_ONNX();
  const auto model = [](const char* location) {
    return fmt::format(R"(g (float[2] x) => (float[?] y)
      <int64[1] times = ["location": "{}", "offset": "2"]> {{ y = Tile (x, times) }})",
                       location);
  };
  const std::string write = R"(printf 'xx\x05\0\0\0\0\0\0\0' > m.data; )";
  const std::string plan = "vkpool plan m.onnx --format json";
  CHECK_EQ(buffer_named(with_model(model("m.data"), write + plan), "y")["bytes"], 40);
  CHECK_HAS(with_model(model("m.data"), plan).err, "'m.data', which is not beside the model");
  CHECK_HAS(with_model(model("m.data"), plan + " --dim y=10").out, "missing_data");
  CHECK_EQ(
      with_model(model("../m.data"), write + "mkdir in; mv m.onnx in; cd in; " + plan).exit_code,
      2);
}

TEST_CASE("a model that is cut or damaged anywhere gives a plan or a message") {
  REQUIRE_ONNX();
  CHECK_HAS(with_model(kResidual, "head -c 50 m.onnx > c.onnx; vkpool plan c.onnx").err,
            "c.onnx: it is not a whole ONNX model");
  CHECK_EQ(with_model(kResidual, R"(for at in $(seq 1 7 $(stat -c %s m.onnx)); do
      { head -c $at m.onnx; printf '\x7f'; tail -c +$((at + 2)) m.onnx; } > c.onnx
      vkpool plan c.onnx --dim batch=1 >/dev/null 2>&1; [[ $? == [02] ]] || echo $at
    done)")
               .out,
           "");
}

TEST_CASE("without its optional reader, a model is refused with the way to get that") {
  SKIP_ON_WINDOWS("it stands a shell script in for the reader");
  const TempDir folder;
  folder.write("m.onnx", "\x08\x07\x12\x04made");
  const Ran ran = shell(folder, "cp $(command -v vkpool) alone; PATH=/nowhere ./alone plan m.onnx");
  CHECK_EQ(ran.exit_code, 2);
  CHECK_HAS(ran.err, "scripts/build onnx");
  folder.write("crash", "#!/bin/sh\nkill -SEGV $$\n");
  CHECK_HAS(shell(folder, "chmod +x crash; VKPOOL_ONNX=./crash vkpool plan m.onnx").err,
            "ONNX's library could not read it (Segmentation fault)");
}

}  // namespace
}  // namespace vkpool::test
