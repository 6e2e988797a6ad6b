#include "tune/space.h"

#include <algorithm>
#include <random>
#include <set>

#include "core/error.h"
#include "core/suggest.h"
#include "core/text.h"
#include "policy/registry.h"
#include "tune/range.h"

namespace vkpool {
namespace {

/// A place on each axis.
using Point = std::vector<size_t>;

struct Variable {
  OptionSpec spec;
  std::string range;
  std::string start;
  /// The start is tried too, so that the winner is never worse than it.
  bool keeps_start = false;
};

class SpaceMaker {
 public:
  explicit SpaceMaker(const std::string& policy)
      : specs_(options_of(policy)), name_(split_name(policy).name) {
    space_.start = policy;
    for (const std::string_view setting : split_settings(split_name(policy).settings))
      given_.emplace_back(setting);
  }

  void vary_declared() {
    for (const OptionSpec& spec : specs_) {
      if (!spec.range.empty() && std::ranges::count(given_, spec.name, option_name_in) == 0)
        vary(std::string(spec.name));
    }
    if (!variables_.empty()) return;
    if (specs_.empty()) fail("{} has no options to tune; try vkpool compare", printable(name_));
    fail("{} has no range left to search; name one, as in --vary {}=a,b", quote(space_.start),
         printable(specs_.front().name));
  }

  void vary(const std::string& text) {
    const std::string name = option_name_in(text);
    const auto spec = std::ranges::find(specs_, name, &OptionSpec::name);
    if (specs_.empty()) fail("--vary: {} declares no options", printable(name_));
    if (spec == specs_.end()) fail("--vary: {}", unknown_name("option", name, names_of(specs_)));
    if (std::ranges::count(variables_, name, [](const Variable& each) { return each.spec.name; }) >
        0)
      fail("--vary: {} is given twice; list its values once, with commas", name);
    const auto typed_range = option_value_in(text);
    const bool declared = !typed_range;
    const std::string_view own_range = spec->type == OptionType::flag ? "false|true" : spec->range;
    if (declared && own_range.empty())
      fail("--vary: {0} declares no range; write {0}=low..high, or list values", name);
    Variable variable{*spec, std::string(typed_range.value_or(own_range)),
                      std::string(spec->default_value), declared};
    if (const auto own = std::ranges::find(given_, name, option_name_in); own != given_.end()) {
      variable.start = Options({&*spec, 1}, *own).text(spec->name);
      given_.erase(own);
    }
    variables_.push_back(std::move(variable));
  }

  Space finish(uint64_t most_settings) && {
    for (int level = kFinestLevel; level >= 0; --level) {
      lay_axes(level);
      if (space_.combinations() <= most_settings) break;
    }
    for (const Point& point :
         space_.combinations() <= most_settings ? every_point() : sample(most_settings))
      add_setting(point);
    return std::move(space_);
  }

 private:
  void lay_axes(int level) {
    space_.axes.clear();
    start_.clear();
    for (const Variable& variable : variables_) {
      try {
        std::vector<std::string> values = values_in(variable.spec, variable.range, level);
        auto start = std::ranges::find_if(values, [&](const std::string& value) {
          return same_value(variable.spec, value, variable.start);
        });
        if (start == values.end() && variable.keeps_start)
          start = values.insert(values.begin(), variable.start);
        start_.push_back(static_cast<size_t>(start - values.begin()));
        space_.axes.push_back({std::string(variable.spec.name), std::move(values)});
      } catch (const InputError& error) {
        fail("--vary {}: {}", printable(variable.spec.name), error.what());
      }
    }
  }

  std::set<Point> every_point() const {
    std::set<Point> points;
    for (uint64_t number = 0; number < space_.combinations(); ++number) {
      Point point;
      uint64_t rest = number;
      for (const Space::Axis& axis : space_.axes)
        point.push_back(std::exchange(rest, rest / axis.values.size()) % axis.values.size());
      points.insert(point);
    }
    return points;
  }

  /// The standard fixes this generator's output, so the sample is the same everywhere.
  std::set<Point> sample(uint64_t count) const {
    std::mt19937_64 random;
    std::set<Point> points;
    while (points.size() < count) {
      Point point;
      for (const Space::Axis& axis : space_.axes) {
        const size_t start = start_[point.size()];
        point.push_back(
            points.empty() && start < axis.values.size() ? start : random() % axis.values.size());
      }
      points.insert(point);
    }
    return points;
  }

  void add_setting(const Point& point) {
    std::vector<std::string> settings = given_;
    uint64_t changes = 0;
    for (size_t axis = 0; axis < point.size(); ++axis) {
      settings.push_back(space_.axes[axis].option + '=' + space_.axes[axis].values[point[axis]]);
      changes += point[axis] == start_[axis] ? 0 : 1;
    }
    space_.settings.push_back({name_ + ':' + join(settings, ","), changes});
  }

  std::vector<OptionSpec> specs_;
  std::string name_;
  /// The user's settings that stay as they are.
  std::vector<std::string> given_;
  std::vector<Variable> variables_;
  /// On an axis that lacks the start's value, the start's place is past the end.
  Point start_;
  Space space_;
};

}  // namespace

uint64_t Space::combinations() const {
  uint64_t count = 1;
  for (const Axis& axis : axes)
    count = checked_multiply(count, axis.values.size()).value_or(UINT64_MAX);
  return count;
}

std::vector<std::string> Space::policies() const {
  std::vector<std::string> all{start};
  for (const Setting& setting : settings) all.push_back(setting.policy);
  return all;
}

Space make_space(const std::string& policy, const std::vector<std::string>& varied,
                 uint64_t most_settings) {
  constexpr uint64_t kMostSettings = 100'000;
  if (most_settings > kMostSettings)
    fail("--trials: it must be at most {}", format_count(kMostSettings));
  SpaceMaker maker(policy);
  for (const std::string& text : varied) maker.vary(text);
  if (varied.empty()) maker.vary_declared();
  Space space = std::move(maker).finish(most_settings);
  space.asked = !varied.empty();
  return space;
}

}  // namespace vkpool
