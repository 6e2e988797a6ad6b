#pragma once

#include <string>
#include <vector>

#include "core/json_file.h"
#include "gate/measurement.h"

namespace vkpool {

/// A report that later runs are held to.
struct Baseline {
  struct Entry {
    Measurement run;
    /// The JSON is kept as it was read, so that an entry that is written back loses no field.
    Json json;
  };

  std::vector<Entry> entries;
  /// These two have the same form as in a report.
  Json devices = Json::array();
  Json caveats = Json::array();

  const Entry* find(const std::string& trace, const std::string& policy,
                    const std::string& device) const;
  /// The entries for a trace on this device, or the nearest that there are.
  std::vector<const Measurement*> precedents(const std::string& trace,
                                             const std::string& device) const;
};

/// Throws an InputError.
Baseline read_baseline(const std::string& path);
/// Tells a baseline from any other report by the first bytes of its file.
bool starts_like_baseline(std::string_view start);

/// Returns the run's result without what changes from run to run, and with its largest tags and
/// shapes.
Json baseline_entry(const Measurement& run);
/// Returns `fresh` with the worse of each figure of the two entries.
Json widen_entry(const Json& old, Json fresh);
/// Writes sorted JSON with a line for each figure, tag and shape, so that a diff can be reviewed.
std::string format_baseline(std::vector<Json> entries, std::vector<Json> devices, Json caveats);

/// Returns the name as it reads back from a JSON file, where invalid UTF-8 does not survive.
std::string as_stored(const std::string& name);

}  // namespace vkpool
