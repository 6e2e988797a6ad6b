// Turns a model in ONNX's text syntax, on standard input, into a model file on standard output.

#include <onnx/defs/parser.h>

#include <iostream>
#include <iterator>

int main() {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  if (!status.IsOK()) std::cerr << status.ErrorMessage() << '\n';
  return status.IsOK() && model.SerializeToOstream(&std::cout) ? 0 : 1;
}
