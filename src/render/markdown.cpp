#include <string_view>

#include "core/text.h"
#include "core/units.h"
#include "render/document.h"

namespace vkpool {
namespace {

/// Returns true if this character would make GitHub see a mention, a link or an emoji.
bool comes_alive_at(std::string_view text, size_t place) {
  const std::string_view rest = text.substr(place + 1);
  if (text[place] == '.') return place >= 3 && to_lower(text.substr(place - 3, 3)) == "www";
  if (text[place] != ':') return text[place] == '@';
  // A double colon, as in aten::mm::call, starts no emoji.
  if (place > 0 && text[place - 1] == ':') return false;
  const size_t word = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_+-");
  return rest.starts_with("//") || (word > 0 && word < rest.size() && rest[word] == ':');
}

std::string escape_markdown(std::string_view text) {
  std::string out;
  const std::string plain = printable(text);
  for (const char& c : plain) {
    if (c == '&') {
      out += "&amp;";
    } else if (c == '<') {
      out += "&lt;";
    } else if (c == '>') {
      out += "&gt;";
    } else {
      const bool starts_block = out.empty() && (c == '-' || c == '+' || c == ':');
      if (starts_block || std::string_view("\\|`[]*_~$#").find(c) != std::string_view::npos)
        out += '\\';
      out += c;
      if (comes_alive_at(plain, static_cast<size_t>(&c - plain.data()))) out += "&#8203;";
    }
  }
  return out;
}

std::string markdown_span(const std::string& text, Tone tone) {
  const std::string escaped = escape_markdown(trim(text));
  const bool bold = !escaped.empty() && (tone == Tone::strong || tone == Tone::bad);
  return bold ? "**" + escaped + "**" : escaped;
}

std::string markdown_block(const Heading& heading) {
  return std::string(static_cast<size_t>(heading.level) + 2, '#') + ' ' +
         escape_markdown(heading.text) + '\n';
}

std::string markdown_block(const Paragraph& paragraph) {
  return markdown_span(paragraph.text, paragraph.tone) + '\n';
}

std::string markdown_block(const List& list) {
  std::string out;
  for (const Paragraph& item : list.items) out += "- " + escape_markdown(trim(item.text)) + '\n';
  return out;
}

std::string markdown_block(const Table& table) {
  std::string out = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    out += ' ' + escape_markdown(column.title) + " |";
    rule += column.align == Align::left ? " --- |" : " --: |";
  }
  out += '\n' + rule + '\n';
  for (const auto& row : table.rows) {
    out += '|';
    for (size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::string text = fitted_text(cell, table.columns[column]);
      out += ' ' + (cell.keyword ? '`' + text + '`' : markdown_span(text, cell.tone)) + " |";
    }
    out += '\n';
  }
  return out;
}

std::string markdown_block(const Code& code) {
  return "~~~sh\n" + without_ci_commands(printable(code.text)) + "\n~~~\n";
}

std::string markdown_block(const Chart& /*chart*/) { return ""; }
std::string markdown_block(const Link& /*link*/) { return ""; }
std::string markdown_block(const Tiles& /*tiles*/) { return ""; }

std::string cut_at_line(const std::string& text, size_t most_bytes) {
  constexpr size_t kRoomForNote = 100;
  if (most_bytes < kRoomForNote) return "";
  const size_t kept = text.rfind('\n', most_bytes - kRoomForNote) + 1;
  const size_t left_out = split(std::string_view(text).substr(kept), "\n").size();
  return text.substr(0, kept) + "\n*Left out to fit: " + format_counted(left_out, "more row") +
         ". The other formats hold everything.*\n";
}

}  // namespace

std::string render_markdown(const Document& document, size_t most_bytes) {
  std::string out;
  for (const Element& element : document) {
    const std::string text =
        std::visit([](const auto& each) { return markdown_block(each); }, element);
    if (!text.empty()) out += (out.empty() ? "" : "\n") + text;
  }
  return out.size() <= most_bytes ? out : cut_at_line(out, most_bytes);
}

}  // namespace vkpool
