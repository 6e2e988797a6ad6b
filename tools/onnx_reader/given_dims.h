#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "onnx_reader/tensor.h"

namespace vkpool {

/// The values of --dim: sizes for symbolic dimensions, and whole shapes for tensors.
class GivenDims {
 public:
  /// Each word is NAME=N or NAME=AxBxC, as vkpool has checked.
  explicit GivenDims(const std::vector<std::string>& words);

  std::optional<int64_t> size_of(const std::string& symbol);
  /// A name that is both a dimension's and a tensor's means the dimension.
  const Dims* shape_of(const std::string& tensor);

  /// Returns the names that were never asked for.
  std::vector<std::string> unused() const;
  /// Returns the words that were, in the order of their names.
  std::vector<std::string> used() const;

 private:
  const Dims* take(const std::string& name);

  std::map<std::string, Dims> dims_;
  std::set<std::string> symbols_;
  std::set<std::string> used_;
};

}  // namespace vkpool
