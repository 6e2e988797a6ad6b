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

  /// Skips titles and notes up to the row that has a column `name`, in any letter case, and takes
  /// the separator from that row. False if the first lines have no such row.
  bool find_header(std::string_view name);
  /// Moves to the next row that is not empty. False at the end. Throws a LineError.
  bool next();

  const std::vector<std::string>& cells() const { return cells_; }
  uint64_t line() const { return row_line_; }

 private:
  /// The next line without its ending; it lasts until the next call.
  std::optional<std::string_view> take_line();
  void feed(std::string_view text);
  bool is_comment(std::string_view line) const;

  Input& input_;
  uint64_t max_row_bytes_;
  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool first_column_is_key_ = false;
  bool row_complete_ = false;
  uint64_t lines_taken_ = 0;
  uint64_t row_line_ = 0;
};

}  // namespace vkpool
