#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/result.h"
#include "report/document.h"
#include "vkpool/device.h"

namespace vkpool {

/// The results of some policies on one trace.
struct TraceRun {
  std::string name;
  uint64_t requests = 0;
  uint64_t peak_live_bytes = 0;
  std::vector<Result> results;
};

struct RunReport {
  DeviceInfo device;
  std::vector<TraceRun> traces;
};

/// The contract's "vkpool-report".
std::string run_json(const RunReport& report);
/// One row for each result, with the JSON's names.
std::string run_csv(const RunReport& report);
Document replay_document(const RunReport& report);

}  // namespace vkpool
