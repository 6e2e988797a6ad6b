#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.h"
#include "verdict/profile.h"

namespace vkpool {

/// Each part of a profile's verdict writes its findings with this.
class FindingWriter {
 public:
  explicit FindingWriter(const ProfileReport& report, std::string policy = "")
      : report_(report), index_(report.index), policy_(std::move(policy)) {}

 protected:
  template <typename... Args>
  void add(const char* kind, Severity severity, fmt::format_string<Args...> format,
           Args&&... args) {
    findings_.push_back(
        {fmt::format(format, std::forward<Args>(args)...), severity, kind, policy_});
  }

  /// Returns text such as ", from 'a' and 'b'", or an empty string for requests without tags.
  template <typename Entry>
  std::string from_tags(const std::vector<Entry>& ranking) const {
    if (ranking.empty() || (ranking.size() == 1 && ranking.front().key == 0)) return "";
    std::vector<std::string> names;
    for (size_t place = 0; place < std::min<size_t>(ranking.size(), 3); ++place) {
      names.push_back(index_.tag_name(ranking[place].key));
    }
    return ", from " + list_names(names, ranking.size());
  }

  /// Returns text such as "the 2.0 MB request with id 7 ('state', event 3)".
  std::string describe_pin(uint32_t request) const;

  const ProfileReport& report() const { return report_; }
  const TraceIndex& index() const { return index_; }
  std::vector<Finding> take_findings() { return std::move(findings_); }

 private:
  const ProfileReport& report_;
  const TraceIndex& index_;
  std::string policy_;
  std::vector<Finding> findings_;
};

}  // namespace vkpool
