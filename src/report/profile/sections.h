#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "report/cells.h"
#include "report/profile_report.h"

namespace vkpool {

/// Builds the parts of a profile's document.
class Sections {
 public:
  Sections(const ProfileReport& report, Medium medium)
      : report_(report),
        index_(report.index),
        medium_(medium),
        rows_(report.top.value_or(medium == Medium::page ? 50 : 10)) {}

  Document build() &&;

 private:
  // These methods build the whole document, and are in document.cpp.
  Document build_one_screen() &&;
  /// `brief` keeps one finding for each of many policies.
  List verdict_list(bool brief) const;
  void add_verdict();
  /// A page leads with each failure, and with the leak.
  void add_troubles();
  void add_refusal();
  void add_overview();
  Tiles tiles() const;

  /// Shows the first `most` of each list. It is in suggestion_sections.cpp.
  Document suggestion_sections(size_t most, bool brief) const;

  // These methods describe the trace alone, and are in trace_sections.cpp.
  void add_moment(const Moment& moment, const std::string& title);
  /// Groups by tag, or by shape if there are no tags.
  void add_holders(const Moment& peak);
  void add_shares(const std::string& title, Column column, const Moment& moment,
                  const Ranking& ranking, const std::function<std::string(uint32_t)>& name);
  void add_histograms();
  void add_phases();
  void add_stages();
  void add_survivors();

  // These methods describe one policy, and are in policy_sections.cpp.
  void add_policy(const PolicyProfile& policy);
  void add_failure(const PolicyProfile& policy, const Failure& failure);
  void add_snapshot(const PolicyProfile& policy, const Snapshot& snapshot, const std::string& when);
  void add_idle(const PolicyProfile& policy, const Snapshot& snapshot, const std::string& when);
  void add_pinned(const PolicyProfile& policy, const Snapshot& snapshot, const std::string& when);
  void add_misses(const PolicyProfile& policy);
  void add_allocations(const PolicyProfile& policy);

  /// A titled table of the first items, with a note of how many there are.
  template <typename Item, typename MakeRow>
  void add_list(const std::string& title, std::vector<Column> columns,
                const std::vector<Item>& items, MakeRow make_row) {
    if (items.empty()) return;
    Table table{std::move(columns)};
    for (size_t row = 0; row < items.size() && row < rows_; ++row) {
      table.rows.push_back(make_row(items[row]));
    }
    add_table(title, std::move(table), items.size());
  }
  void add_table(std::string title, Table table, size_t all_rows = 0);
  /// "event 12, in 'step 1'".
  std::string describe_event(uint32_t event) const;
  std::string id_of(uint32_t request) const {
    return index_.trace().id_text(index_.trace().requests[request].id);
  }
  Cell id_cell(uint32_t request) const {
    return picking(id_of(request), {{"request", std::to_string(request)}});
  }
  Cell tag_cell(uint32_t tag) const { return owner_cell("tag", index_.tag_name(tag)); }
  Cell shape_cell(uint32_t shape) const { return owner_cell("shape", index_.shape_name(shape)); }

  const ProfileReport& report_;
  const TraceIndex& index_;
  Medium medium_;
  uint64_t rows_;
  Document document_;
};

/// An index, without the separators of a count, so that it can be pasted after --at.
inline Cell index_cell(uint32_t index) {
  Cell cell(std::to_string(index));
  cell.value = index;
  return cell;
}

inline Cell event_cell(uint32_t event) {
  return picking(index_cell(event), {{"at", std::to_string(event)}});
}

}  // namespace vkpool
