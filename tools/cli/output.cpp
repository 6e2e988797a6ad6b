#include "cli/output.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "cli/console.h"
#include "core/error.h"
#include "core/process.h"
#include "core/suggest.h"
#include "core/system.h"
#include "core/text.h"

namespace vkpool {
namespace {

struct FormatName {
  std::string_view name;
  std::string_view short_name;
};

// In the order of the enumeration. Either name is also a file extension.
constexpr std::array<FormatName, 6> kFormatNames{{{"text", "txt"},
                                                  {"json", "json"},
                                                  {"csv", "csv"},
                                                  {"markdown", "md"},
                                                  {"html", "htm"},
                                                  {"header", "h"}}};

std::optional<Format> format_named(std::string_view text) {
  const std::string name = to_lower(text);
  const auto* found = std::ranges::find_if(kFormatNames, [&](const FormatName& each) {
    return each.name == name || each.short_name == name;
  });
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

bool is_standard_output(const std::string& file) { return file == "-" || file == "/dev/stdout"; }

Format format_of_file(const std::string& file, Format usual) {
  const std::string extension = std::filesystem::path(file).extension().string();
  if (extension.empty()) return usual;
  const auto format = format_named(extension.substr(1));
  if (!format) {
    fail(
        "the extension of {} names no format: use .txt, .json, .csv, .md or .html, or add --format",
        quote(file));
  }
  return *format;
}

}  // namespace

Format parse_format(std::string_view name) {
  const auto format = format_named(name);
  if (!format) throw InputError(unknown_name("format", name, names_of(kFormatNames)));
  return *format;
}

void require_distinct_outputs(const std::vector<std::optional<std::string>>& files,
                              const std::vector<std::string>& inputs) {
  std::set<std::filesystem::path> taken;
  for (const std::optional<std::string>& file : files) {
    if (!file || is_standard_output(*file)) continue;
    require_writable(*file);
    std::error_code missing;
    if (std::filesystem::exists(*file, missing) &&
        !std::filesystem::is_regular_file(*file, missing))
      continue;
    if (!taken.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(*file), missing))
             .second) {
      fail("two outputs are both {}; choose another name for one", quote(*file));
    }
    for (const std::string& input : inputs) {
      if (std::filesystem::equivalent(*file, input == "-" ? "/dev/stdin" : input, missing)) {
        fail("the output {} is also an input; choose another name", quote(*file));
      }
    }
  }
}

void write_output(const std::string& file, std::string_view contents) {
  if (is_standard_output(file)) {
    print(contents);
  } else {
    write_whole_file(file, contents);
  }
}

Output::Output(const OutputOptions& options, Renderers renderers,
               const std::vector<std::string>& inputs)
    : renderers_(std::move(renderers)), format_(options.usual) {
  if (options.file && !is_standard_output(*options.file)) file_ = options.file;
  require_distinct_outputs({file_}, inputs);
  if (options.format || file_)
    format_ = options.format ? *options.format : format_of_file(*file_, options.usual);
  if ((format_ == Format::csv && !renderers_.csv) ||
      (format_ == Format::html && !renderers_.html) ||
      (format_ == Format::header && !renderers_.header)) {
    fail("this command has no {1} output; use text, json{0} or markdown",
         renderers_.csv ? ", csv" : "", kFormatNames[static_cast<size_t>(format_)].name);
  }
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
  if (is_terminal(standard_output()) && std::filesystem::is_regular_file(*file_)) {
    Document document = renderers_.document(Medium::terminal);
    document.emplace_back(Paragraph{"Wrote " + *file_, Tone::faint});
    print(render_text(document, use_colour(standard_output())));
  }
}

}  // namespace vkpool
