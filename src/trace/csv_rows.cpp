#include "trace/csv_rows.h"

#include <simdjson.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "trace/raw_event.h"

namespace vkpool {
namespace {

constexpr uint64_t kMostLinesAboveHeader = 50;

bool has_column(std::string_view line, char separator, std::string_view name) {
  const auto cells = split(line, {&separator, 1});
  return cells.size() > 1 && std::ranges::any_of(cells, [&](std::string_view cell) {
           const auto words = split(cell, "\" \t");
           return words.size() == 1 && to_lower(words[0]) == name;
         });
}

}  // namespace

CsvRows::CsvRows(Input& input, uint64_t max_row_bytes)
    : input_(input), max_row_bytes_(max_row_bytes) {
  csv_init(&parser_, CSV_STRICT);
  csv_set_blk_size(&parser_, 64 * kKB);
}

CsvRows::~CsvRows() { csv_free(&parser_); }

void CsvRows::feed(std::string_view text) {
  if (!simdjson::validate_utf8(text)) {
    throw LineError(input_.lines_taken(), "the text is not UTF-8; save the file as CSV UTF-8");
  }
  const auto on_cell = [](void* data, size_t size, void* self) {
    static_cast<CsvRows*>(self)->cells_.emplace_back(trim({static_cast<char*>(data), size}));
  };
  const auto on_row = [](int, void* self) { static_cast<CsvRows*>(self)->row_complete_ = true; };
  for (const std::string_view part : {text, std::string_view("\n")}) {
    if (csv_parse(&parser_, part.data(), part.size(), on_cell, on_row, this) != part.size()) {
      throw LineError(row_line_,
                      "a double quote is out of place: put the whole cell in double "
                      "quotes, and double each quote inside it");
    }
  }
}

std::optional<size_t> CsvRows::find_header(
    const std::vector<std::vector<std::string_view>>& choices) {
  while (input_.lines_taken() < kMostLinesAboveHeader) {
    const auto line = input_.take_line(max_row_bytes_);
    if (!line) break;
    if (line->starts_with("# ")) continue;
    for (const char separator : {',', ';', '\t', '|'}) {
      const auto chosen = std::ranges::find_if(choices, [&](const auto& names) {
        return std::ranges::all_of(
            names, [&](std::string_view name) { return has_column(*line, separator, name); });
      });
      if (chosen == choices.end()) continue;
      csv_set_delim(&parser_, static_cast<unsigned char>(separator));
      row_line_ = input_.lines_taken();
      feed(*line);
      if (!row_complete_) return std::nullopt;
      first_column_is_key_ = to_lower(cells_.front()) == chosen->front();
      return chosen - choices.begin();
    }
  }
  return std::nullopt;
}

std::optional<size_t> CsvRows::column(std::initializer_list<std::string_view> names) const {
  std::optional<size_t> found;
  for (size_t index = 0; index < cells_.size(); ++index) {
    if (std::ranges::count(names, to_lower(cells_[index])) == 0) continue;
    if (found)
      throw LineError(row_line_, fmt::format("the columns {} and {} mean the same; remove one",
                                             quote(cells_[*found]), quote(cells_[index])));
    found = index;
  }
  return found;
}

/// In a column of free text, such as a tag, a leading '#' is data.
bool CsvRows::is_comment(std::string_view line) const {
  return line.starts_with('#') &&
         (first_column_is_key_ ||
          line.find(static_cast<char>(parser_.delim_char)) == std::string_view::npos);
}

bool CsvRows::next() {
  uint64_t row_bytes = 0;
  while (const auto line = input_.take_line(max_row_bytes_)) {
    if (row_complete_) {
      if (trim(*line).empty() || is_comment(*line)) continue;
      cells_.clear();
      row_complete_ = false;
      row_line_ = input_.lines_taken();
      row_bytes = 0;
    }
    row_bytes += line->size() + 1;
    if (row_bytes > max_row_bytes_ + 1) {
      throw LineError(row_line_,
                      fmt::format("the row is longer than the limit of {}; look for a double quote "
                                  "that is never closed, or raise --limit line",
                                  format_size(max_row_bytes_)));
    }
    feed(*line);
    if (row_complete_ && !std::ranges::all_of(cells_, &std::string::empty)) return true;
  }
  if (!row_complete_) throw LineError(row_line_, "a double quote in this row is never closed");
  return false;
}

}  // namespace vkpool
