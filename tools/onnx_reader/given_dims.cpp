#include "onnx_reader/given_dims.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

namespace vkpool {

GivenDims::GivenDims(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const size_t equals = word.rfind('=');
    Dims dims;
    std::istringstream sides(word.substr(equals + 1));
    for (std::string side; std::getline(sides, side, 'x');) dims.push_back(std::stoll(side));
    const std::string name = word.substr(0, equals);
    if (dims_.try_emplace(name, dims).first->second != dims)
      refuse("--dim gives '{}' two different sizes; keep one", name);
  }
}

std::optional<int64_t> GivenDims::size_of(const std::string& symbol) {
  symbols_.insert(symbol);
  const Dims* dims = take(symbol);
  if (dims == nullptr) return std::nullopt;
  if (dims->size() != 1) refuse("--dim {}: that is one dimension, so give it one number", symbol);
  return dims->front();
}

const Dims* GivenDims::shape_of(const std::string& tensor) {
  return symbols_.contains(tensor) ? nullptr : take(tensor);
}

const Dims* GivenDims::take(const std::string& name) {
  const auto found = dims_.find(name);
  if (found == dims_.end()) return nullptr;
  used_.insert(name);
  return &found->second;
}

std::vector<std::string> GivenDims::unused() const {
  std::vector<std::string> names;
  for (const auto& [name, dims] : dims_) {
    if (!used_.contains(name)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> GivenDims::used() const {
  std::vector<std::string> words;
  words.reserve(used_.size());
  for (const std::string& name : used_)
    words.push_back(fmt::format("{}={}", name, fmt::join(dims_.at(name), "x")));
  return words;
}

}  // namespace vkpool
