#include "core/suggest.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace vkpool {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours each count as one slip.
size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> closest(std::string_view typed, const std::vector<std::string>& names) {
  constexpr size_t kLongestName = 100;
  if (typed.size() < 3 || typed.size() > kLongestName) return std::nullopt;
  const std::string word = to_lower(typed);
  std::optional<std::string> best;
  size_t fewest = word.size() <= 5 ? 2 : 3;
  for (const std::string& name : names) {
    const size_t slips = name.size() < 3 ? fewest : slips_between(word, to_lower(name));
    if (slips < fewest) {
      fewest = slips;
      best = name;
    }
  }
  if (best || word.size() < 4) return best;
  // The word may be an abbreviation, such as "multimap" for "size-multimap".
  const auto holder = std::ranges::find_if(names, [&](const std::string& name) {
    return to_lower(name).find(word) != std::string::npos;
  });
  return holder == names.end() ? std::nullopt : std::optional(*holder);
}

std::string unknown_name(std::string_view what, std::string_view typed,
                         const std::vector<std::string>& names) {
  const auto guess = closest(typed, names);
  return fmt::format(
      "unknown {} {}: {}", what, quote(typed),
      guess ? fmt::format("did you mean '{}'?", *guess) : "use one of " + join(names));
}

}  // namespace vkpool
