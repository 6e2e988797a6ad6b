#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// What a command has to say, apart from how it is shown. Any text in it may be a user's; each
// renderer escapes it.

namespace vkpool {

enum class Tone : uint8_t { plain, strong, faint, good, warning, bad };

/// What a page selects when something is picked: each a part of the selection, with its value.
/// src/render/page/selection.js lists the parts.
using Pick = std::vector<std::pair<const char*, std::string>>;

struct Cell {
  Cell(std::string cell_text = "", Tone cell_tone = Tone::plain)
      : text(std::move(cell_text)), tone(cell_tone) {}
  Cell(const char* cell_text) : text(cell_text) {}

  std::string text;
  Tone tone = Tone::plain;
  /// True for one of vkpool's own words, which scripts search for and so must not be escaped.
  bool keyword = false;
  /// If this is set, a page sorts the cell by this value instead of by its text.
  std::optional<double> value;
  /// Shares of a full bar, end to end. A page draws these instead of the text.
  std::vector<double> bar;
  // Only a page uses the rest.
  Pick pick;
  /// A few words below the text.
  std::string note;
  /// What a button beside the text copies.
  std::string copy;
};

enum class Align : uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::right;
  /// Longer text is cut, except on a page. 0 means no limit.
  size_t width = 0;
};

/// The title of a column of split bars. A page shows the four parts' colours in place of the
/// glyphs.
inline constexpr const char* kSplitTitle = "█ live ▓ padding ▒ stranded ░ idle";

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

struct Heading {
  std::string text;
  /// 1 for a trace or a device, 2 for a part of one.
  int level = 1;
  /// True for a section that a page shows only if its script cannot run.
  bool is_fallback = false;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

struct List {
  std::vector<Paragraph> items;
};

/// A line to be copied into a shell.
struct Code {
  std::string text;
};

/// Drawn by a page's script. Other formats leave it out.
struct Chart {
  /// "explorer", "leak" or "scatter".
  std::string_view kind;
  /// JSON, as src/render/page/types.d.ts describes it.
  std::string data;
};

/// Takes the reader of a page to a selection. Other formats leave it out.
struct Link {
  std::string text;
  Pick pick;
};

/// Headline figures on a page. Other formats leave them out.
struct Tiles {
  struct Tile {
    std::string label;
    std::string value;
    std::string note;
  };
  std::vector<Tile> tiles;
};

using Element = std::variant<Heading, Paragraph, List, Table, Code, Chart, Link, Tiles>;
using Document = std::vector<Element>;

/// Where a document will be read. A terminal shows its end, so conclusions go last there and first
/// elsewhere.
enum class Medium : uint8_t { terminal, comment, page };

/// GitHub takes comments of up to 65,536 characters.
inline constexpr size_t kMostCommentBytes = 60'000;

std::string render_text(const Document& document, bool colour);
/// Past `most_bytes` it stops at a whole row, and says how much is left out.
std::string render_markdown(const Document& document, size_t most_bytes = SIZE_MAX);
/// What goes inside a page's <main>.
std::string render_html(const Document& document);
std::string escape_html(std::string_view text);
/// Returns one HTML file that needs nothing else.
std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document);

/// A cell's text as one line that fits its column.
std::string fitted_text(const Cell& cell, const Column& column);

inline void append(Document& document, const Document& more) {
  document.insert(document.end(), more.begin(), more.end());
}

/// One record of RFC 4180, with cells that a spreadsheet would run as formulas made text.
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace vkpool
