// minimalloc's CSV, and our own plans in JSON: both list buffers with their lifetimes.

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "core/suggest.h"
#include "core/text.h"
#include "trace/foreign/common.h"
#include "trace/json_splitter.h"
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

/// Reads "L-U" or "L-U@A:B".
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

/// A row's cells as text, in the order of `kLifetimeColumns`.
enum LifetimeColumn : uint8_t {
  kId,
  kLower,
  kUpper,
  kSize,
  kAlignment,
  kOffset,
  kHint,
  kGaps,
  kArena
};
constexpr std::array kLifetimeColumns{"id",     "lower", "upper", "size", "alignment",
                                      "offset", "hint",  "gaps",  "arena"};
using LifetimeCells = std::array<std::string_view, kLifetimeColumns.size()>;

class LifetimeReader {
 public:
  explicit LifetimeReader(TraceBuilder& builder)
      : builder_(builder),
        read_(builder.options().lifetimes != nullptr ? *builder.options().lifetimes : own_) {
    read_.found = true;
  }

  Lifetimes& lifetimes() { return read_; }
  void add(const LifetimeCells& fields, bool inclusive, uint64_t line);
  /// Makes the trace's events.
  void finish();

 private:
  TraceBuilder& builder_;
  Lifetimes own_;
  Lifetimes& read_;
  absl::flat_hash_map<std::string, uint32_t> line_by_id_;
};

void LifetimeReader::add(const LifetimeCells& fields, bool inclusive, uint64_t line) {
  constexpr uint64_t kMostArenas = 65'536;
  builder_.limits().require_events_within(2 * (read_.rows.size() + 1));
  LifetimeRow row{std::string(fields[kId]), read_signed("lower", fields[kLower]),
                  read_signed(inclusive ? "end" : "upper", fields[kUpper]) + (inclusive ? 1 : 0),
                  read_bytes("size", fields[kSize]), read_alignment(fields[kAlignment])};
  row.line = static_cast<uint32_t>(std::min<uint64_t>(line, UINT32_MAX));
  if (row.id.empty()) fail("the row has no id");
  if (const auto [other, is_new] = line_by_id_.try_emplace(row.id, row.line); !is_new)
    fail("the id {} is also on line {}", quote(row.id), other->second);
  if (row.upper < row.lower)
    fail("the buffer ends at {}, before it starts at {}", row.upper, row.lower);
  if (!fields[kOffset].empty()) row.offset = read_bytes("offset", fields[kOffset]);
  if (!fields[kHint].empty()) row.hint = read_signed("hint", fields[kHint]);
  const uint64_t arena = fields[kArena].empty() ? 0 : read_bytes("arena", fields[kArena]);
  if (arena >= kMostArenas) fail("'arena' must be below {}", format_count(kMostArenas));
  row.arena = static_cast<uint32_t>(arena);
  read_gaps(fields[kGaps], inclusive, row);
  read_.rows.push_back(std::move(row));
}

void LifetimeReader::finish() {
  if (read_.rows_only) return;
  const std::vector<LifetimeRow>& buffers = read_.rows;
  // Each change is (time, is a start, row), so that ends sort before starts at the same time.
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
    read_.event_times.push_back(time);
    RawEvent event{.op = starts ? RawOp::alloc : RawOp::give_back, .id = {.text = buffer.id}};
    if (starts)
      std::tie(event.size, event.alignment) =
          std::pair(buffer.size, std::bit_ceil(buffer.alignment));
    at_line(buffer.line, [&] { builder_.add(event, buffer.line); });
  }
}

void read_planned_buffers(JsonSplitter& splitter, simdjson::dom::parser& parser,
                          LifetimeReader& reader) {
  if (!splitter.accept('[')) splitter.refuse("a list of buffers");
  for (bool more = splitter.peek() != ']'; more; more = splitter.accept(',')) {
    splitter.peek();
    const uint64_t line = splitter.line();
    at_line(line, [&] {
      const JsonNode buffer = JsonNode::parse(parser, splitter.take_value());
      std::array<std::string, kLifetimeColumns.size()> texts;
      LifetimeCells fields;
      for (size_t field = 0; field < fields.size(); ++field) {
        const JsonNode value = buffer[kLifetimeColumns.at(field)];
        if (value)
          fields.at(field) = texts.at(field) = value.text().empty() ? value.json() : value.text();
      }
      reader.add(fields, /*inclusive=*/false, line);
    });
  }
  if (!splitter.accept(']')) splitter.refuse("',' or ']'");
}

}  // namespace

void read_minimalloc(CsvRows& rows, TraceBuilder& builder) {
  std::array<std::optional<size_t>, kLifetimeColumns.size()> columns{
      rows.column({"id", "buffer", "buffer_id"}), rows.column({"lower", "begin", "start"}),
      rows.column({"upper", "end"})};
  for (size_t field = kSize; field < columns.size(); ++field)
    columns.at(field) = rows.column({kLifetimeColumns.at(field)});
  const bool inclusive = rows.column({"end"}).has_value();
  if (!columns[kId] || !columns[kLower])
    throw LineError(rows.line(), "the header needs the columns id, lower, upper and size");
  const size_t width = rows.cells().size();
  for (size_t column = 0; column < width; ++column) {
    const auto guess =
        closest(to_lower(rows.cell(column)), {kLifetimeColumns.begin(), kLifetimeColumns.end()});
    if (guess && std::ranges::count(columns, column) == 0)
      builder.warn(rows.line(), fmt::format("the column {} is ignored; did you mean '{}'?",
                                            quote(rows.cell(column)), *guess));
  }

  LifetimeReader reader(builder);
  while (rows.next()) {
    at_line(rows.line(), [&] {
      if (!rows.cell(width).empty())
        fail("the row has more cells than the header; write numbers without thousands separators");
      LifetimeCells fields;
      std::ranges::transform(columns, fields.begin(),
                             [&](auto column) { return rows.cell(column); });
      // Removes the quote that vkpool adds to keep a spreadsheet from running an id as a formula.
      if (fields[kId].starts_with('\'') && fields[kId].find_first_of("=+-@") == 1)
        fields[kId].remove_prefix(1);
      if (to_lower(fields[kId]) == "total")
        builder.warn(rows.line(), "the row 'total' counts as a buffer; if it is a sum, delete it");
      reader.add(fields, inclusive, rows.line());
    });
  }
  reader.finish();
}

void read_json_plan(Input& input, TraceBuilder& builder) {
  JsonSplitter splitter(input, builder.limits());
  simdjson::dom::parser parser;
  LifetimeReader reader(builder);
  bool has_buffers = false;
  if (!splitter.accept('{')) splitter.refuse("'{'");
  do {
    const std::string key(splitter.take_value());
    if (!splitter.accept(':')) splitter.refuse("':'");
    if (key == R"("buffers")") {
      has_buffers = true;
      read_planned_buffers(splitter, parser, reader);
      continue;
    }
    at_line(splitter.line(), [&] {
      const JsonNode value = JsonNode::parse(parser, splitter.take_value());
      if (key == R"("version")" && value.json() != "1")
        fail("its version is {}, and this vkpool reads 1; upgrade vkpool", quote(value.json()));
      if (key == R"("arena_bytes")") reader.lifetimes().total_bytes = value.whole();
      if (key != R"("arenas")") return;
      for (const JsonNode& arena : value.children())
        reader.lifetimes().arena_bytes.push_back(arena["bytes"].whole());
    });
  } while (splitter.accept(','));
  if (!splitter.accept('}') || splitter.peek() != JsonSplitter::kEnd)
    splitter.refuse("the end of the plan");
  if (!has_buffers)
    fail("it has no 'buffers'; it is the report of a check, or of a search that failed");
  reader.finish();
}

}  // namespace vkpool
