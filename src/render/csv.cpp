#include <string_view>

#include "core/text.h"
#include "render/document.h"

namespace vkpool {

std::string csv_row(const std::vector<std::string>& cells) {
  std::vector<std::string> escaped;
  for (const std::string& raw : cells) {
    std::string cell = printable(raw);
    const std::string_view start = trim(cell).substr(0, 1);
    if (start.find_first_of("=+-@") != std::string_view::npos) cell.insert(0, "'");
    if (cell.find_first_of(",;\"") != std::string::npos)
      cell = '"' + replace_all(cell, "\"", "\"\"") + '"';
    escaped.push_back(std::move(cell));
  }
  return without_ci_commands(join(escaped, ",")) + '\n';
}

}  // namespace vkpool
