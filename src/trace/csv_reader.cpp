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

}  // namespace

void read_csv_trace(CsvRows& rows, TraceBuilder& builder) {
  EventDecoder decoder(builder);
  const Columns columns = read_columns(rows, decoder);

  WidthCheck widths(columns.size());
  Fields fields;
  while (rows.next()) {
    const std::vector<std::string>& cells = rows.cells();
    fields.clear();
    for (size_t column = 0; column < std::min(cells.size(), columns.size()); ++column) {
      if (columns[column] && !cells[column].empty())
        fields.emplace_back(*columns[column], cells[column]);
    }
    widths.check(rows, fields);
    decoder.decode(fields, rows.line());
  }
}

}  // namespace vkpool
