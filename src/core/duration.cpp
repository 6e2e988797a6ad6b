#include <absl/time/time.h>

#include "core/error.h"
#include "core/text.h"
#include "core/units.h"

namespace vkpool {

double parse_seconds(std::string_view text) {
  const std::string plain = to_lower(trim(text));
  absl::Duration duration;
  if ((!absl::ParseDuration(plain, &duration) && !absl::ParseDuration(plain + 's', &duration)) ||
      duration < absl::ZeroDuration()) {
    fail("{} is not a time; write seconds, such as 10 or 0.5, or 2m", quote(text));
  }
  return absl::ToDoubleSeconds(duration);
}

}  // namespace vkpool
