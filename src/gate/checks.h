#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/measurement.h"

namespace vkpool {

/// A place in a trace.
struct Spot {
  uint32_t event = 0;
  /// The event's request and its line in the file, if the event has a request.
  std::string request;
  uint32_t line = 0;
};

/// One figure of one run, against the tighter of its absolute and relative limits.
struct Check {
  enum class Outcome : uint8_t { unlimited, passed, broken, unknown };

  Gauge gauge;
  Outcome outcome = Outcome::unlimited;
  std::optional<Fraction> value;
  std::optional<Fraction> baseline;
  std::optional<Fraction> bound;
  std::string flag;
  /// True if an absolute limit is broken, which no new baseline would mend.
  bool breaks_absolute = false;
  /// Says why the outcome is broken or unknown.
  std::string message;
  std::optional<Spot> first_over;

  bool failed() const { return outcome == Outcome::broken || outcome == Outcome::unknown; }
  bool admits(Fraction other) const {
    return !bound || !(is_reuse(gauge.metric) ? other < *bound : *bound < other);
  }
};

/// The run must have finished. Without a `baseline`, only absolute limits apply.
std::vector<Check> check_limits(const Measurement& run, const Measurement* baseline,
                                const Limits& limits);

/// The first event from which a broken check could no longer have passed.
std::optional<Spot> find_first_over(const Check& check, const Figures& figures,
                                    const Summariser& trace, const ReplayLog& log);

/// A message for each absolute limit that the result breaks, or cannot be shown to meet.
std::vector<std::string> broken_limits(const Result& result, const Limits& limits);

}  // namespace vkpool
