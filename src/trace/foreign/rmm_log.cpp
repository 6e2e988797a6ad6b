#include "core/suggest.h"
#include "core/text.h"
#include "trace/foreign/common.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

/// Keeps only the significant hexadecimal digits, so that "0x0", "0" and "(nil)" are all empty.
std::string pointer_digits(std::string_view text) {
  const std::string lower = to_lower(text);
  std::string_view digits = lower;
  remove_prefix(digits, "0x");
  if (digits == "(nil)") return "";
  if (digits.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    fail("{} is not a pointer in hexadecimal", quote(text));
  return std::string(digits.substr(std::min(digits.find_first_not_of('0'), digits.size())));
}

}  // namespace

void read_rmm_log(CsvRows& rows, TraceBuilder& builder) {
  const auto action_column = rows.column({"action"});
  const auto pointer_column = rows.column({"pointer"});
  const auto size_column = rows.column({"size"});
  const auto stream_column = rows.column({"stream"});
  if (!size_column) throw LineError(rows.line(), "the header has no column 'Size'");
  const size_t width = rows.cells().size();

  const auto read_row = [&] {
    if (rows.cells().size() < width || !rows.cell(width).empty())
      fail("the row has {} cells and the header has {}; the file was cut or damaged",
           rows.cells().size(), width);
    const std::string action = to_lower(rows.cell(action_column));
    const std::vector<std::string> actions{"allocate", "free", "deallocate", "allocate failure"};
    if (std::ranges::count(actions, action) == 0)
      throw InputError(unknown_name("action", action, actions));
    const std::string pointer = pointer_digits(rows.cell(pointer_column));
    const bool failed = action == "allocate failure";
    if (pointer.empty() && !failed) return;

    const std::string id = "0x" + pointer;
    const std::string stream = pointer_digits(rows.cell(stream_column));
    const std::string stream_id = stream.empty() ? "" : "0x" + stream;
    RawEvent event{.op = RawOp::give_back, .id = {.text = id}};
    if (action == "allocate" || failed)
      event = {.id = event.id,
               .size = FieldValue("Size", rows.cell(size_column)).whole(),
               .stream = {.text = stream_id}};
    if (failed) {
      builder.refuse(event);
    } else {
      builder.add(event, rows.line());
    }
  };
  while (rows.next()) at_line(rows.line(), read_row);
  builder.set_blocks_at_refusal({});
}

}  // namespace vkpool
