#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/page/page_view.h"
#include "gate/divergence.h"
#include "gate/explanation.h"
#include "vkpool/device.h"

namespace vkpool {

/// Two runs side by side: two traces under one policy, or two policies on one trace.
struct Difference {
  std::string before_label;
  std::string after_label;
  Measurement before;
  Measurement after;
  Explanation explanation;
  std::optional<Divergence> first;
  /// Says where two policies first differ in memory, if `first` is a difference in placement alone.
  std::optional<Divergence> first_in_memory;

  /// The figures of a run that did not finish cover only its start.
  bool comparable() const { return !before.result.failure && !after.result.failure; }
};

struct DiffReport {
  DeviceInfo device;
  /// The name of the first trace.
  std::string subject;
  std::vector<Difference> differences;
  /// There is one for each trace, which is null unless a page will show it.
  std::vector<std::shared_ptr<const PageView>> pages;
};

}  // namespace vkpool
