#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "render/document.h"

namespace vkpool {
namespace {

constexpr std::array kPartNames{"live", "padding", "stranded", "idle"};

std::string tone_class(Tone tone) {
  constexpr std::array kNames{"", "strong", "faint", "good", "warning", "bad"};
  return kNames[static_cast<size_t>(tone)];
}

std::string class_attribute(const std::string& names) {
  return trim(names).empty() ? "" : fmt::format(R"( class="{}")", trim(names));
}

std::string bar_html(const std::vector<double>& shares) {
  std::string out;
  std::vector<std::string> words;
  for (size_t part = 0; part < shares.size(); ++part) {
    if (shares[part] <= 0) continue;
    out += fmt::format(R"(<i class="{}" style="width:{:.2f}%"></i>)", kPartNames.at(part),
                       shares[part] * 100);
    words.push_back(fmt::format("{} {:.0f}%", shares.size() > 1 ? kPartNames.at(part) : "",
                                shares[part] * 100));
  }
  if (out.empty()) return "";
  return fmt::format(R"(<div class="bar" role="img" aria-label="{}">{}</div>)", trim(join(words)),
                     out);
}

std::string column_class(const Column& column) {
  if (column.align == Align::right) return "number";
  return column.title == kSplitTitle ? "split" : "";
}

std::string link_html(const Pick& pick, const std::string& inner) {
  if (pick.empty()) return inner;
  std::string address;
  for (const auto& [part, value] : pick) {
    address += fmt::format("{}{}=", address.empty() ? "" : "&amp;", part);
    for (const unsigned char c : page_text(value))
      address +=
          absl::ascii_isalnum(c) ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return fmt::format(R"(<a href="#{}">{}</a>)", address, inner);
}

std::string title_html(const Column& column) {
  if (column.title != kSplitTitle) return escape_html(column.title);
  std::string out;
  for (const char* part : kPartNames) {
    out += fmt::format(R"(<span class="key"><i class="{0}"></i>{0}</span>)", part);
  }
  return out;
}

std::string cell_html(const Cell& cell, const Column& column) {
  return fmt::format(
      "<td{}{}{}>{}{}</td>", class_attribute(column_class(column) + ' ' + tone_class(cell.tone)),
      cell.value ? fmt::format(R"( data-value="{}")", *cell.value) : "",
      cell.copy.empty() ? "" : fmt::format(R"( data-copy="{}")", escape_html(cell.copy)),
      cell.bar.empty() ? link_html(cell.pick, escape_html(page_text(cell.text)))
                       : bar_html(cell.bar),
      cell.note.empty() ? "" : "<small>" + escape_html(page_text(cell.note)) + "</small>");
}

/// A first-level heading opens a section, and a second-level one a card in it.
class HtmlWriter {
 public:
  void operator()(const Heading& heading) {
    close_card();
    if (heading.level == 1) {
      out_ += fmt::format("{}<section{}><h2>{}</h2>\n", out_.empty() ? "" : "</section>\n",
                          class_attribute(heading.is_fallback ? "fallback" : ""),
                          escape_html(heading.text));
    } else {
      card_ = fmt::format("<h3>{}</h3>\n", escape_html(heading.text));
      wide_ = false;
    }
  }

  void operator()(const Paragraph& paragraph) {
    (card_.empty() ? out_ : card_) += fmt::format(
        "<p{}>{}</p>\n", class_attribute(tone_class(paragraph.tone)), escape_html(paragraph.text));
  }

  void operator()(const List& list) {
    if (list.items.empty()) return;
    card_ += "<ul>";
    for (const Paragraph& item : list.items) {
      card_ += fmt::format("<li{}>{}</li>", class_attribute(tone_class(item.tone)),
                           escape_html(item.text));
    }
    card_ += "</ul>\n";
    wide_ = true;
  }

  void operator()(const Table& table) {
    constexpr size_t kMostColumnsInHalf = 5;
    card_ += R"(<div class="table"><table><thead><tr>)";
    for (const Column& column : table.columns) {
      card_ +=
          fmt::format("<th{}>{}</th>", class_attribute(column_class(column)), title_html(column));
    }
    card_ += "</tr></thead><tbody>\n";
    for (const auto& row : table.rows) {
      card_ += "<tr>";
      for (size_t column = 0; column < row.size(); ++column) {
        card_ += cell_html(row[column], table.columns[column]);
      }
      card_ += "</tr>\n";
    }
    card_ += "</tbody></table></div>\n";
    wide_ = wide_ || table.columns.size() > kMostColumnsInHalf;
  }

  void operator()(const Code& code) {
    (card_.empty() ? out_ : card_) += fmt::format("<pre>{}</pre>\n", escape_html(code.text));
  }

  void operator()(const Chart& chart) {
    // No '<' is left, so no text can close the element that holds the data.
    const std::string figure = fmt::format(
        R"(<figure data-chart="{}"><script type="application/json">{}</script>)"
        R"(<p class="faint fallback">The charts need scripts. If a server blocks them, save this )"
        "page and open the file.</p></figure>\n",
        chart.kind, replace_all(chart.data, "<", "\\u003c"));
    // An explorer makes its own cards.
    if (chart.kind == "explorer") close_card();
    (chart.kind == "explorer" ? out_ : card_) += figure;
    wide_ = true;
  }

  void operator()(const Link& link) {
    (card_.empty() ? out_ : card_) +=
        fmt::format("<p>{}</p>\n", link_html(link.pick, escape_html(link.text)));
  }

  void operator()(const Tiles& tiles) {
    close_card();
    out_ += R"(<dl class="tiles">)";
    for (const Tiles::Tile& tile : tiles.tiles) {
      out_ += fmt::format("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>",
                          escape_html(tile.label), escape_html(tile.value), escape_html(tile.note));
    }
    out_ += "</dl>\n";
  }

  std::string finish() && {
    close_card();
    return out_.empty() ? "" : out_ + "</section>\n";
  }

 private:
  void close_card() {
    if (!card_.empty())
      out_ += fmt::format("<div class=\"card{}\">{}</div>\n", wide_ ? " wide" : "", card_);
    card_.clear();
    wide_ = true;
  }

  std::string out_;
  std::string card_;
  bool wide_ = true;
};

}  // namespace

std::string escape_html(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    // '#' is escaped too, because "##[" is a command wherever it appears in a CI log.
    if (std::string_view("&<>\"#").find(c) != std::string_view::npos) {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

std::string render_html(const Document& document) {
  HtmlWriter writer;
  for (const Element& element : document) std::visit(writer, element);
  return std::move(writer).finish();
}

}  // namespace vkpool
