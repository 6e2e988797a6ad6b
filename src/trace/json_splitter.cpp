#include "trace/json_splitter.h"

#include "core/text.h"

namespace vkpool {

int JsonSplitter::read_to(size_t offset) {
  require_within_limit(offset);
  const std::string_view window = input_.peek(offset + 1);
  return offset < window.size() ? static_cast<unsigned char>(window[offset]) : kEnd;
}

void JsonSplitter::require_within_limit(size_t bytes) const {
  if (bytes <= limits_.event_bytes) return;
  throw LineError(line_, fmt::format("the value that starts here is longer than the limit of {}; "
                                     "look for a missing bracket or quote, or raise --limit {}",
                                     format_size(limits_.event_bytes), limits_.event_bytes_name));
}

bool JsonSplitter::ends_line(int byte, size_t offset) {
  return byte == '\n' || (byte == '\r' && byte_at(offset + 1) != '\n');
}

int JsonSplitter::peek() {
  for (;; input_.consume(1)) {
    const int byte = byte_at(0);
    if (!is_json_space(byte)) return byte;
    if (ends_line(byte, 0)) ++line_;
  }
}

bool JsonSplitter::accept(char punctuation) {
  const bool found = peek() == punctuation;
  if (found) input_.consume(1);
  return found;
}

size_t JsonSplitter::end_of_string(size_t offset, uint64_t line) {
  for (++offset;; ++offset) {
    const int byte = byte_at(offset);
    if (byte == '"') return offset + 1;
    if (byte == '\\') ++offset;
    if (byte == kEnd || byte == '\n') {
      throw BrokenJson(line, byte == kEnd ? "the file ends inside a string; it may have been cut"
                                          : "a string has no closing quote on this line");
    }
  }
}

size_t JsonSplitter::end_of_brackets(uint64_t& line) {
  uint64_t depth = 0;
  for (size_t offset = 0;;) {
    const int byte = byte_at(offset);
    if (byte == '"') {
      offset = end_of_string(offset, line);
      continue;
    }
    if (byte == '{' || byte == '[') {
      if (++depth > limits_.nesting) {
        throw LineError(line_,
                        fmt::format("the value that starts here nests deeper than the limit "
                                    "of {}; look for a missing bracket, or raise --limit nesting",
                                    limits_.nesting));
      }
    } else if (byte == '}' || byte == ']') {
      if (--depth == 0) return offset + 1;
    } else if (byte == kEnd) {
      throw BrokenJson(line_,
                       "the value that starts here never ends: a bracket is missing, or "
                       "the file was cut");
    } else if (ends_line(byte, offset)) {
      ++line;
    }
    ++offset;
  }
}

std::string_view JsonSplitter::take_value() {
  const int first = peek();
  uint64_t last_line = line_;
  size_t length = 0;
  if (first == '{' || first == '[') {
    length = end_of_brackets(last_line);
  } else if (first == '"') {
    length = end_of_string(0, line_);
  } else {
    for (int byte = first; byte > ' ' && byte != ',' && byte != '}' && byte != ']';) {
      byte = byte_at(++length);
    }
    if (length == 0) refuse("a value");
  }
  require_within_limit(length);
  const std::string_view value = input_.window().substr(0, length);
  input_.consume(length);
  line_ = last_line;
  return value;
}

bool JsonSplitter::on_last_line() {
  const std::string_view rest = input_.peek(limits_.event_bytes);
  return rest.size() < limits_.event_bytes &&
         trim(rest).find_first_of("\r\n") == std::string_view::npos;
}

void JsonSplitter::refuse(std::string_view expected) {
  if (peek() == kEnd) {
    throw BrokenJson(
        line_, fmt::format("the file ends where {} should follow; it may have been cut", expected));
  }
  std::string_view found = input_.peek(40).substr(0, 40);
  found = found.substr(0, found.find_first_of("\r\n"));
  const bool comment = found.starts_with("//") || found.starts_with("/*") || found.starts_with('#');
  throw BrokenJson(line_,
                   fmt::format("expected {}, found {}{}", expected, quote(found),
                               comment ? "; JSON has no comments" : ""),
                   /*unfinished=*/found.starts_with('\0'));  // A crash can leave zeroed blocks.
}

}  // namespace vkpool
