#include "trace/foreign/minimalloc.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/text.h"
#include "trace/foreign/common.h"
#include "trace/readers.h"

namespace vkpool {
namespace {

int64_t read_signed(const char* name, std::string_view text) {
  const bool negative = remove_prefix(text, "-");
  const uint64_t magnitude = FieldValue(name, text).whole();
  if (magnitude > kMaxSize) fail("'{}' is beyond the limit of 2^60", name);
  return negative ? -static_cast<int64_t>(magnitude) : static_cast<int64_t>(magnitude);
}

uint64_t read_bytes(const char* name, std::string_view text) {
  const uint64_t bytes = FieldValue(name, text).whole();
  if (bytes > kMaxSize) fail("'{}' is beyond the limit of 2^60", name);
  return bytes;
}

uint64_t read_alignment(std::string_view text) {
  const uint64_t alignment = text.empty() ? 1 : read_bytes("alignment", text);
  if (alignment == 0 || alignment > kMaxAlignment) fail("'alignment' must be from 1 to 2^32");
  return alignment;
}

/// "L-U" or "L-U@A:B".
LifetimeRow::Gap read_gap(std::string_view text, bool inclusive) {
  const size_t dash = text.find('-', 1);
  const size_t at = std::min(text.find('@'), text.size());
  const size_t colon = text.find(':', at);
  if (dash > at || (at < text.size() && colon == std::string_view::npos))
    fail("the gap {} is neither L-U nor L-U@A:B", quote(text));
  LifetimeRow::Gap gap{
      read_signed("gaps", text.substr(0, dash)),
      read_signed("gaps", text.substr(dash + 1, at - dash - 1)) + (inclusive ? 1 : 0)};
  if (at < text.size()) {
    gap.held_from = read_bytes("gaps", text.substr(at + 1, colon - at - 1));
    gap.held_to = read_bytes("gaps", text.substr(colon + 1));
  }
  return gap;
}

void read_gaps(std::string_view text, bool inclusive, LifetimeRow& row) {
  for (const std::string_view gap : split(text, " ")) row.gaps.push_back(read_gap(gap, inclusive));
  std::ranges::sort(row.gaps, {}, &LifetimeRow::Gap::lower);
  int64_t earliest = row.lower;
  for (const LifetimeRow::Gap& gap : row.gaps) {
    if (gap.lower < std::exchange(earliest, gap.upper) || gap.upper < gap.lower ||
        gap.upper > row.upper || gap.held_from > gap.held_to || gap.held_to > row.size) {
      fail("the gaps {} overlap, run backwards, or lie outside the buffer's life or size",
           quote(text));
    }
  }
}

}  // namespace

std::vector<LifetimeRow> read_lifetime_rows(CsvRows& rows, const TraceLimits& limits) {
  const auto id = rows.column({"id", "buffer", "buffer_id"});
  const auto lower = rows.column({"lower", "begin", "start"});
  const auto upper = rows.column({"upper", "end"});
  const bool inclusive = rows.column({"end"}).has_value();
  const auto size = rows.column({"size"});
  const auto alignment = rows.column({"alignment"});
  const auto offset = rows.column({"offset"});
  const auto hint = rows.column({"hint"});
  const auto gaps = rows.column({"gaps"});
  if (!id || !lower)
    throw LineError(rows.line(), "the header needs the columns id, lower, upper and size");
  const size_t width = rows.cells().size();

  std::vector<LifetimeRow> read;
  absl::flat_hash_map<std::string, uint64_t> line_by_id;
  const auto read_row = [&] {
    if (!rows.cell(width).empty())
      fail("the row has more cells than the header; write numbers without thousands separators");
    if (2 * read.size() >= limits.events)
      fail("it has more than the limit of {} buffers", format_count(limits.events / 2));
    LifetimeRow row{
        std::string(rows.cell(id)), read_signed("lower", rows.cell(lower)),
        read_signed(inclusive ? "end" : "upper", rows.cell(upper)) + (inclusive ? 1 : 0),
        read_bytes("size", rows.cell(size))};
    row.line = rows.line();
    if (row.id.empty()) fail("the row has no id");
    if (const auto [other, is_new] = line_by_id.try_emplace(row.id, row.line); !is_new)
      fail("the id {} is also on line {}", quote(row.id), other->second);
    if (row.upper < row.lower)
      fail("the buffer ends at {}, before it starts at {}", row.upper, row.lower);
    row.alignment = read_alignment(rows.cell(alignment));
    if (!rows.cell(offset).empty()) row.offset = read_bytes("offset", rows.cell(offset));
    if (!rows.cell(hint).empty()) row.hint = read_signed("hint", rows.cell(hint));
    read_gaps(rows.cell(gaps), inclusive, row);
    read.push_back(std::move(row));
  };
  while (rows.next()) at_line(rows.line(), read_row);
  return read;
}

void read_minimalloc(CsvRows& rows, TraceBuilder& builder) {
  const std::vector<LifetimeRow> buffers = read_lifetime_rows(rows, builder.limits());
  // Time, whether it starts then, and the row. What ends makes room for what starts at that time.
  std::vector<std::tuple<int64_t, bool, size_t>> changes;
  for (size_t row = 0; row < buffers.size(); ++row) {
    int64_t from = buffers[row].lower;
    const auto hold_until = [&](int64_t to) {
      if (from < to) changes.insert(changes.end(), {{from, true, row}, {to, false, row}});
    };
    for (const LifetimeRow::Gap& gap : buffers[row].gaps) {
      if (gap.held_from < gap.held_to) continue;
      hold_until(gap.lower);
      from = gap.upper;
    }
    hold_until(buffers[row].upper);
  }
  std::ranges::sort(changes);
  for (const auto& [time, starts, row] : changes) {
    const LifetimeRow& buffer = buffers[row];
    RawEvent event{.op = starts ? RawOp::alloc : RawOp::give_back, .id = {.text = buffer.id}};
    if (starts)
      std::tie(event.size, event.alignment) =
          std::pair(buffer.size, std::bit_ceil(buffer.alignment));
    at_line(buffer.line, [&] { builder.add(event, buffer.line); });
  }
}

}  // namespace vkpool
