#include "cli/output.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/console.h"
#include "core/error.h"
#include "core/path.h"
#include "core/suggest.h"
#include "core/text.h"
#include "system/files.h"
#include "system/terminal.h"
#include "system/this_process.h"

namespace vkpool {
namespace {

struct FormatName {
  std::string_view name;
  std::string_view short_name;
};

// The entries follow the order of the enumeration. Either name is also a file extension.
constexpr std::array<FormatName, 6> kFormatNames{{{"text", "txt"},
                                                  {"json", "json"},
                                                  {"csv", "csv"},
                                                  {"markdown", "md"},
                                                  {"html", "htm"},
                                                  {"header", "h"}}};

std::optional<Format> format_named(std::string_view text) {
  const std::string name = to_lower(text);
  const auto found = std::ranges::find_if(kFormatNames, [&](const FormatName& each) {
    return each.name == name || each.short_name == name;
  });
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

}  // namespace

Format parse_format(std::string_view name) {
  const auto format = format_named(name);
  if (!format) throw InputError(unknown_name("format", name, names_of(kFormatNames)));
  return *format;
}

bool is_standard_output(const std::string& file) { return file == "-" || file == "/dev/stdout"; }

void write_output(const std::string& file, std::string_view contents) {
  if (is_standard_output(file)) {
    print(contents);
  } else {
    write_whole_file(file, contents);
  }
}

Output::Output(const OutputOptions& options, Renderers renderers)
    : renderers_(std::move(renderers)), format_(options.format.value_or(options.usual)) {
  if (options.file && !is_standard_output(*options.file)) file_ = options.file;
  const std::string extension = Path(file_.value_or("")).extension().string();
  if (!options.format && !extension.empty()) {
    const auto named = format_named(extension.substr(1));
    if (!named) {
      fail("the extension of {} names no format: use {}, or add --format", quote(*options.file),
           list_formats(/*as_extension=*/true));
    }
    format_ = *named;
  }
  if (!can_write(format_)) {
    fail("this command has no {} output; use {}", kFormatNames[static_cast<size_t>(format_)].name,
         list_formats(/*as_extension=*/false));
  }
}

bool Output::can_write(Format format) const {
  return (format != Format::csv || renderers_.csv) && (format != Format::html || renderers_.html) &&
         (format != Format::header || renderers_.header);
}

std::string Output::list_formats(bool as_extension) const {
  std::vector<std::string> words;
  for (size_t each = 0; each < kFormatNames.size(); ++each) {
    const auto format = static_cast<Format>(each);
    if (!can_write(format)) continue;
    const auto [name, short_name] = kFormatNames[each];
    words.push_back(as_extension ? fmt::format(".{}", format == Format::html ? name : short_name)
                                 : std::string(name));
  }
  return join_alternatives(words);
}

void Output::write() const {
  std::string contents;
  switch (format_) {
    case Format::text:
      contents = render_text(renderers_.document(Medium::terminal),
                             !file_ && use_colour(standard_output()));
      break;
    case Format::markdown:
      contents =
          render_markdown(renderers_.document(Medium::comment), renderers_.most_markdown_bytes);
      break;
    case Format::json: contents = renderers_.json(); break;
    case Format::csv: contents = renderers_.csv(); break;
    case Format::html: contents = renderers_.html(); break;
    case Format::header: contents = renderers_.header(); break;
  }
  if (!file_) {
    print(contents);
    return;
  }
  write_whole_file(*file_, contents);
  if (is_terminal(standard_output()) && std::filesystem::is_regular_file(Path(*file_))) {
    Document document = renderers_.document(Medium::terminal);
    document.emplace_back(Paragraph{"Wrote " + *file_, Tone::faint});
    print(render_text(document, use_colour(standard_output())));
  }
}

}  // namespace vkpool
