#include "trace/limits.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/options.h"
#include "core/suggest.h"

namespace vkpool {

void set_input_limits(std::string_view text, TraceLimits& limits) {
  struct Settable {
    std::string_view name;
    uint64_t TraceLimits::*member;
    uint64_t (*parse)(std::string_view);
    /// The largest value that the readers' own types can hold.
    uint64_t most;
  };
  constexpr auto kSettable = std::to_array<Settable>({
      {"events", &TraceLimits::events, parse_count, 2'000'000'000},
      {"line", &TraceLimits::event_bytes, parse_size, kGB},
      {"nesting", &TraceLimits::nesting, parse_count, 1000},
      {"rank", &TraceLimits::rank, parse_count, 4096},
      {"size", &TraceLimits::total_bytes, parse_size, kMaxSize},
      {"document", &TraceLimits::document_bytes, parse_size, 4 * kGB},
      {"pickle_values", &TraceLimits::pickle_values, parse_count, 2'000'000'000},
  });
  for (const std::string_view setting : split_settings(text)) {
    const std::string name = option_name_in(setting);
    const auto limit = std::ranges::find(kSettable, name, &Settable::name);
    if (limit == kSettable.end())
      throw InputError(unknown_name("limit", name, names_of(kSettable)));
    const auto typed = option_value_in(setting);
    if (!typed) fail("write {}=VALUE", name);
    const uint64_t value = limit->parse(*typed);
    if (value == 0 || value > limit->most)
      fail("{} must be from 1 to {}", name, format_count(limit->most));
    limits.*limit->member = value;
  }
  limits.document_bytes = std::min(limits.document_bytes, TraceLimits{}.document_bytes);
}

}  // namespace vkpool
