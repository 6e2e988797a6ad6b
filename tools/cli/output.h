#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "render/document.h"

namespace vkpool {

enum class Format : uint8_t { text, json, csv, markdown, html, header };

Format parse_format(std::string_view name);

struct OutputOptions {
  std::optional<Format> format;
  std::optional<std::string> file;
  /// The format to use when neither `format` nor `file` selects one.
  Format usual = Format::text;
};

/// A command's output in each format; only the one asked for is made.
struct Renderers {
  std::function<Document(Medium)> document;
  std::function<std::string()> json;
  std::function<std::string()> csv;
  std::function<std::string()> html;
  /// Renders a C header.
  std::function<std::string()> header;
  size_t most_markdown_bytes = SIZE_MAX;
};

bool is_standard_output(const std::string& file);

/// Writes the file whole or not at all. "-" is standard output.
void write_output(const std::string& file, std::string_view contents);

/// Where a report goes, and in what format. It is made first, so that a bad choice wastes no run.
class Output {
 public:
  /// Throws an InputError.
  Output(const OutputOptions& options, Renderers renderers);

  Format format() const { return format_; }

  /// Whether standard output carries something that a program will parse.
  bool fills_standard_output() const { return !file_ && format_ != Format::text; }

  /// A file is written whole or not at all, and a terminal is then shown the text as well.
  void write() const;

 private:
  bool can_write(Format format) const;
  /// With `as_extension`, the list has ".txt" in place of "text", and so on.
  std::string list_formats(bool as_extension) const;

  Renderers renderers_;
  std::optional<std::string> file_;
  Format format_;
};

}  // namespace vkpool
