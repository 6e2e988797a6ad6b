#pragma once

#include <csv.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/input.h"

namespace vkpool {

/// The rows of a table as spreadsheets save it, each with its line.
class CsvRows {
 public:
  CsvRows(Input& input, uint64_t max_row_bytes);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  /// Skips titles and notes up to a row that has all the columns of one of the `choices`, in any
  /// letter case, and takes the separator from that row. Gives that choice, if the first lines have
  /// one.
  std::optional<size_t> find_header(const std::vector<std::vector<std::string_view>>& choices);
  /// Finds the column with one of these names. Call it on the header row. Throws a LineError if two
  /// match.
  std::optional<size_t> column(std::initializer_list<std::string_view> names) const;
  /// Empty if there is no such column, or the row stops before it.
  std::string_view cell(std::optional<size_t> column) const {
    return column && *column < cells_.size() ? std::string_view(cells_[*column]) : "";
  }
  /// Moves to the next row that is not empty. False at the end. Throws a LineError.
  bool next();

  const std::vector<std::string>& cells() const { return cells_; }
  uint64_t line() const { return row_line_; }

 private:
  void feed(std::string_view text);
  bool is_comment(std::string_view line) const;

  Input& input_;
  uint64_t max_row_bytes_;
  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool first_column_is_key_ = false;
  bool row_complete_ = false;
  uint64_t row_line_ = 0;
};

}  // namespace vkpool
