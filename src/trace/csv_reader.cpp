#include <algorithm>
#include <optional>
#include <vector>

#include "core/text.h"
#include "trace/csv_rows.h"
#include "trace/event_decoder.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

using Fields = std::vector<std::pair<Field, std::string_view>>;
using Columns = std::vector<std::optional<Field>>;

Columns read_columns(const CsvRows& rows, EventDecoder& decoder) {
  Columns columns;
  for (const std::string& name : rows.cells()) {
    const auto field = find_field(name);
    if (!field) {
      decoder.note_unknown(name, rows.line());
    } else if (std::ranges::count(columns, field) > 0) {
      throw LineError(rows.line(),
                      fmt::format("there are two columns {}; remove one", quote(name)));
    }
    columns.push_back(field);
  }
  return columns;
}

/// A row wider than the header has a separator inside a value, as in 4,096, and its later cells
/// stand in the wrong columns. But some writers end every row with a separator, which is harmless.
class WidthCheck {
 public:
  explicit WidthCheck(size_t header_width) : header_width_(header_width) {}

  void check(const CsvRows& rows, const Fields& fields) {
    const std::vector<std::string>& cells = rows.cells();
    narrowest_ = std::min(narrowest_, std::max(cells.size(), header_width_));
    for (size_t column = header_width_; column < cells.size(); ++column) {
      if (!cells[column].empty()) refuse(rows.line(), cells.size());
    }
    const bool has_amount = std::ranges::any_of(fields, [](const auto& field) {
      return field.first == Field::size || field.first == Field::shape;
    });
    if (has_amount && cells.size() > widest_) {
      widest_ = cells.size();
      widest_line_ = rows.line();
    }
    if (widest_ > narrowest_) refuse(widest_line_, widest_);
  }

 private:
  [[noreturn]] void refuse(uint64_t line, size_t width) const {
    throw LineError(line,
                    fmt::format("the row has {} cells and the header has {}; put a value that "
                                "holds the separator in double quotes",
                                width, header_width_));
  }

  size_t header_width_;
  size_t narrowest_ = SIZE_MAX;
  size_t widest_ = 0;
  uint64_t widest_line_ = 0;
};

/// In a row that leaves its last column empty, 4,096 can be misread as a size and a tag. Returns
/// true if it warned of that.
bool doubt_thousands(const CsvRows& rows, const Columns& columns, TraceBuilder& builder) {
  const std::vector<std::string>& cells = rows.cells();
  const auto size = static_cast<size_t>(std::ranges::find(columns, Field::size) - columns.begin());
  const auto is_digits = [](const std::string& cell) {
    return !cell.empty() && cell.find_first_not_of("0123456789") == std::string::npos;
  };
  if (cells.size() > columns.size() || size + 1 >= cells.size() || cells[size].size() > 3 ||
      cells[size + 1].size() != 3 || !is_digits(cells[size]) || !is_digits(cells[size + 1]))
    return false;
  const std::optional<Field> next = columns[size + 1];
  if (next && next != Field::tag && next != Field::name && next != Field::stack) return false;
  const std::string doubt = fmt::format(
      "'{0},{1}' may be one size with a thousands separator, or a size of {0} and a next cell; "
      "write sizes in plain digits",
      cells[size], cells[size + 1]);
  if (cells[size + 1].front() == '0')
    throw LineError(rows.line(), doubt + ", or put the size last");
  builder.warn(rows.line(), doubt);
  return true;
}

}  // namespace

void read_csv_trace(CsvRows& rows, TraceBuilder& builder) {
  EventDecoder decoder(builder);
  const Columns columns = read_columns(rows, decoder);

  WidthCheck widths(columns.size());
  bool doubted = false;
  Fields fields;
  while (rows.next()) {
    const std::vector<std::string>& cells = rows.cells();
    fields.clear();
    for (size_t column = 0; column < std::min(cells.size(), columns.size()); ++column) {
      if (columns[column] && !cells[column].empty())
        fields.emplace_back(*columns[column], cells[column]);
    }
    widths.check(rows, fields);
    if (!doubted) doubted = doubt_thousands(rows, columns, builder);
    decoder.decode(fields, rows.line());
  }
}

}  // namespace vkpool
