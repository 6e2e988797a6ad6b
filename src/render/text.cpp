#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "render/document.h"

namespace vkpool {
namespace {

class TextWriter {
 public:
  explicit TextWriter(bool colour) : colour_(colour) {}

  void operator()(const Heading& heading) {
    start_block();
    add_line(paint(printable(heading.text), Tone::strong));
    attach_next_ = true;
  }

  void operator()(const Paragraph& paragraph) {
    start_block();
    add_line(paint(printable(paragraph.text), paragraph.tone));
  }

  void operator()(const List& list) {
    if (list.items.empty()) return;
    start_block();
    for (const Paragraph& item : list.items)
      add_line("- " + paint(printable(item.text), item.tone));
  }

  void operator()(const Table& table) {
    start_block();
    std::vector<std::vector<Cell>> rows(1);
    for (const Column& column : table.columns) rows[0].emplace_back(column.title, Tone::faint);
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());

    std::vector<size_t> widths(table.columns.size());
    for (auto& row : rows) {
      for (size_t column = 0; column < row.size(); ++column) {
        row[column].text = fitted_text(row[column], table.columns[column]);
        widths[column] = std::max(widths[column], display_width(row[column].text));
      }
    }
    for (const auto& row : rows) {
      std::string line;
      for (size_t column = 0; column < row.size(); ++column) {
        const std::string padding(widths[column] - display_width(row[column].text), ' ');
        const std::string text = paint(row[column].text, row[column].tone);
        line +=
            "  " + (table.columns[column].align == Align::left ? text + padding : padding + text);
      }
      line.erase(line.find_last_not_of(' ') + 1);
      add_line(line);
    }
  }

  void operator()(const Code& code) { add_line("  " + printable(code.text)); }

  void operator()(const Chart& /*chart*/) {}
  void operator()(const Link& /*link*/) {}
  void operator()(const Tiles& /*tiles*/) {}

  std::string finish() && { return std::move(out_); }

 private:
  void start_block() {
    if (!out_.empty() && !attach_next_) out_ += '\n';
    attach_next_ = false;
  }

  void add_line(std::string line) { out_ += without_ci_commands(std::move(line)) + '\n'; }

  std::string paint(const std::string& text, Tone tone) const {
    constexpr std::array kCodes{0, 1, 2, 32, 33, 31};
    if (!colour_ || tone == Tone::plain || text.empty()) return text;
    return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(tone)], text);
  }

  bool colour_;
  bool attach_next_ = false;
  std::string out_;
};

}  // namespace

std::string fitted_text(const Cell& cell, const Column& column) {
  const std::string text = printable(cell.text);
  return column.width == 0 ? text : shorten(text, column.width);
}

std::string render_text(const Document& document, bool colour) {
  TextWriter writer(colour);
  for (const Element& element : document) std::visit(writer, element);
  return std::move(writer).finish();
}

}  // namespace vkpool
