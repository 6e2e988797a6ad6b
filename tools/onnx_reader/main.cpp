// Reads an ONNX model from standard input, and writes its trace to standard output. Each line on
// standard error is a warning, or else the error. vkpool runs this as a program of its own, so that
// it needs ONNX and Protocol Buffers only for a model, and a fault in them is only a message.

#include <onnx/inliner/inliner.h>

#include <iostream>

#include "onnx_reader/lifetimes.h"

namespace vkpool {
namespace {

constexpr int kBadInput = 2;

void convert(const std::filesystem::path& folder, const std::vector<std::string>& dims) {
  onnx::ModelProto model;
  if (!model.ParseFromFileDescriptor(0) || !model.has_graph()) {
    refuse(
        "it is not a whole ONNX model. It may be cut short, or above 2 GB without external "
        "data; copy or export it again");
  }
  if (model.functions_size() > 0)
    onnx::inliner::InlineLocalFunctions(model, /*convert_version=*/true);
  GivenDims given(dims);
  const Shapes shapes = infer_shapes(model, folder, given);
  write_trace(model.graph(), shapes, given, std::cout);
  if (!std::cout.flush()) refuse("its trace could not be written; check the room in TMPDIR");
  for (const std::string& name : given.unused())
    std::cerr << "--dim has no effect: the model has no open dimension or tensor '" << name
              << "'\n";
}

}  // namespace
}  // namespace vkpool

int main(int argc, char** argv) try {
  if (argc < 2 || argv[1][0] == '-') {
    std::cerr << "This is a part of vkpool. Use `vkpool plan model.onnx` or `vkpool convert`.\n";
    return vkpool::kBadInput;
  }
  vkpool::convert(argv[1], {argv + 2, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return vkpool::kBadInput;
}
