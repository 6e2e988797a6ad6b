#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

// What a command has to say, apart from how it is shown. Any text in it may be a user's; each
// renderer escapes it.

namespace vkpool {

enum class Tone : uint8_t { plain, strong, faint, good, warning, bad };

struct Cell {
  Cell(std::string cell_text = "", Tone cell_tone = Tone::plain)
      : text(std::move(cell_text)), tone(cell_tone) {}
  Cell(const char* cell_text) : text(cell_text) {}

  std::string text;
  Tone tone = Tone::plain;
  /// One of vkpool's own words, which scripts search for and so must not be escaped.
  bool keyword = false;
};

enum class Align : uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::right;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

struct Heading {
  std::string text;
  /// 1 for a trace or a device, 2 for a part of one.
  int level = 1;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

struct List {
  std::vector<Paragraph> items;
};

using Block = std::variant<Heading, Paragraph, List, Table>;
using Document = std::vector<Block>;

std::string render_text(const Document& document, bool colour);
std::string render_markdown(const Document& document);

/// One record of RFC 4180, with cells that a spreadsheet would run as formulas made text.
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace vkpool
