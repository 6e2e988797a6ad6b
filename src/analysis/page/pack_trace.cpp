#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/page/pack.h"
#include "analysis/tally.h"
#include "core/text.h"

namespace vkpool {
namespace {

/// Who made a request. Each of the four is a label of the trace, or `kNone` if it was left out.
struct Origin {
  uint32_t tag = kNone;
  uint32_t stack = kNone;
  uint32_t role = kNone;
  uint32_t module = kNone;
  bool leaks = false;

  bool operator==(const Origin&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const Origin& origin) {  // NOLINT(*-identifier-naming)
    return State::combine(std::move(state), origin.tag, origin.stack, origin.role, origin.module,
                          origin.leaks);
  }
};

constexpr std::string_view kLeftOut = "(small owners, summed)";

class TracePacker {
 public:
  TracePacker(const TraceIndex& index, const Outline& outline, std::span<const uint32_t> leaked)
      : index_(index), trace_(index.trace()), outline_(outline), leaked_(leaked) {
    texts_.intern("");
  }

  Json write() && {
    Json json{
        {"unit", outline_.has_clock() ? "time" : "event"}, {"start", outline_.time_of(0)},
        {"end", outline_.time_of(trace_.event_count)},     {"isWhole", outline_.is_whole()},
        {"requestCount", index_.request_count()},          {"certainRequests", kCertainRequests}};
    Numbers times;
    for (const uint32_t event : outline_.moments()) times.push_back(outline_.time_of(event));
    json["moments"] = step_column(std::move(times));
    json["requests"] = requests();
    json["sums"] = sums();
    json["phases"] = phases();
    json["origins"] = std::move(origin_rows_);
    json["stacks"] = std::move(stack_rows_);
    json["shapes"] = {{"name", step_column(std::move(shape_names_))},
                      {"bytes", plain_column(std::move(shape_bytes_))}};
    json["texts"] = std::move(texts_).release();
    return json;
  }

 private:
  int64_t text(std::string_view raw) { return texts_.intern(page_text(raw)); }
  int64_t label(uint32_t number) {
    return text(number == kNone ? kLeftOut : trace_.labels[number]);
  }

  Origin origin_of(uint32_t request) const {
    const TraceRequest& record = trace_.requests[request];
    return {record.tag, record.stack, trace_.role_of(request), trace_.module_of(request),
            std::ranges::binary_search(leaked_, request)};
  }

  int64_t stack_number(uint32_t stack) {
    return stacks_.intern(stack, [&](uint32_t) {
      Numbers frames;
      for (const std::string_view frame :
           split(stack == kNone ? kLeftOut : trace_.labels[stack], "\n"))
        frames.push_back(text(frame));
      const auto common = trace_.common_frames.find(stack);
      stack_rows_.push_back(
          Json::array({frames, common == trace_.common_frames.end() ? 0 : common->second}));
      return stack;
    });
  }

  int64_t origin_number(const Origin& origin, uint32_t request) {
    return origins_.intern(origin, [&](const Origin&) {
      origin_rows_.push_back(Numbers{
          origin.tag == 0 ? text(kNoTag) : label(origin.tag), stack_number(origin.stack),
          text(origin.stack == kNone ? kLeftOut : trace_.line_of(request)), label(origin.role),
          label(origin.module), origin.leaks ? 1 : 0, origin.stack == kNone ? 1 : 0});
      return origin;
    });
  }

  int64_t shape_number(uint32_t request) {
    return shapes_.intern(index_.shape(request), [&](uint32_t shape) {
      const RequestSpec& spec = trace_.spec_of(request);
      // The page names a bare size by itself.
      const bool is_bare = spec.shape == kNone && spec.image == kNone;
      shape_names_.push_back(is_bare ? 0 : text(index_.shape_name(shape)));
      shape_bytes_.push_back(static_cast<int64_t>(spec.bytes));
      return shape;
    });
  }

  /// A negative number stands for a text. A script's numbers are exact only below 2^53.
  int64_t id_number(uint32_t request) {
    constexpr uint64_t kMostExact = uint64_t{1} << 52;
    const uint64_t id = trace_.requests[request].id;
    return id < kMostExact ? static_cast<int64_t>(id) : -1 - text(trace_.id_text(id));
  }

  Json requests() {
    std::vector<uint32_t> last_use(trace_.uses.empty() ? 0 : index_.request_count());
    for (const Use& use : trace_.uses) last_use[use.request] = use.index - index_.born(use.request);
    const auto each = [&](auto value_of) {
      Numbers numbers;
      numbers.reserve(outline_.kept().size());
      for (const uint32_t request : outline_.kept()) numbers.push_back(value_of(request));
      return numbers;
    };
    const auto born = [&](uint32_t request) { return outline_.time_of(index_.born(request)); };
    Json json;
    json["number"] = step_column(each([](uint32_t request) { return request; }));
    json["born"] = step_column(each(born));
    json["life"] = plain_column(each([&](uint32_t request) {
      return index_.survives(request) ? 0 : outline_.time_of(index_.ended(request)) - born(request);
    }));
    json["shape"] = step_column(each([&](uint32_t request) { return shape_number(request); }));
    json["origin"] = plain_column(
        each([&](uint32_t request) { return origin_number(origin_of(request), request); }));
    json["id"] = step_column(each([&](uint32_t request) { return id_number(request); }));
    json["usedFor"] = plain_column(
        last_use.empty() ? Numbers() : each([&](uint32_t request) { return last_use[request]; }));
    return json;
  }

  /// Replaces the origins that do not fit in `rows` of sums, those with the fewest bytes first.
  template <typename Fold>
  void fold_small_origins(std::vector<Origin>& origins, size_t rows, Fold fold) const {
    Tally tally;
    Interner<Origin> distinct;
    std::vector<uint32_t> keys;
    for (size_t each = 0; each < origins.size(); ++each)
      tally.add(keys.emplace_back(distinct.intern(origins[each])),
                index_.bytes(outline_.summed()[each]));
    constexpr uint64_t kRowsForNames = 8;
    std::vector<bool> fits(distinct.size());
    for (const Share& share : tally.ranked()) {
      const uint64_t needed =
          std::min<uint64_t>(2 * share.count, outline_.moments().size()) + kRowsForNames;
      if (needed > rows) break;
      rows -= needed;
      fits[share.key] = true;
    }
    for (size_t each = 0; each < origins.size(); ++each) {
      if (!fits[keys[each]]) origins[each] = fold(origins[each]);
    }
  }

  /// Says by how much the summed requests of each origin change at each moment.
  Json sums() {
    std::vector<Origin> origins;
    origins.reserve(outline_.summed().size());
    for (const uint32_t request : outline_.summed()) origins.push_back(origin_of(request));
    fold_small_origins(origins, outline_.room() / 2, [](const Origin& origin) {
      return Origin{.tag = origin.tag, .leaks = origin.leaks};
    });
    fold_small_origins(origins, outline_.room() * 3 / 4,
                       [](const Origin& origin) { return Origin{.leaks = origin.leaks}; });

    absl::flat_hash_map<std::pair<uint32_t, int64_t>, std::pair<int64_t, int64_t>> changes;
    for (size_t each = 0; each < origins.size(); ++each) {
      const uint32_t request = outline_.summed()[each];
      const int64_t origin = origin_number(origins[each], request);
      for (const auto& [event, sign] :
           {std::pair(index_.born(request), 1), std::pair(index_.ended(request), -1)}) {
        auto& [count, bytes] = changes[{outline_.moment_from(event), origin}];
        count += sign;
        bytes += sign * static_cast<int64_t>(index_.bytes(request));
      }
    }
    Numbers moments;
    Numbers owners;
    Numbers counts;
    Numbers sizes;
    for (const auto& [place, change] :
         absl::btree_map<std::pair<uint32_t, int64_t>, std::pair<int64_t, int64_t>>(
             changes.begin(), changes.end())) {
      moments.push_back(place.first);
      owners.push_back(place.second);
      counts.push_back(change.first);
      sizes.push_back(change.second);
    }
    return {{"moment", step_column(std::move(moments))},
            {"origin", step_column(std::move(owners))},
            {"count", plain_column(std::move(counts))},
            {"bytes", plain_column(std::move(sizes))}};
  }

  /// Keeps the phases that hold a moment.
  Json phases() {
    Numbers starts;
    Numbers lengths;
    Numbers names;
    for (uint32_t phase = 0; phase < index_.phase_count() && index_.phase_count() > 1; ++phase) {
      const uint32_t start = trace_.phases[phase].first_event;
      const uint32_t end = phase + 1 < index_.phase_count() ? trace_.phases[phase + 1].first_event
                                                            : trace_.event_count;
      if (!outline_.is_whole() && outline_.moment_from(start) == outline_.moment_from(end))
        continue;
      starts.push_back(start);
      lengths.push_back(end - start);
      names.push_back(text(index_.phase_name(phase)));
    }
    return {{"start", step_column(std::move(starts))},
            {"length", plain_column(std::move(lengths))},
            {"name", step_column(std::move(names))}};
  }

  const TraceIndex& index_;
  const Trace& trace_;
  const Outline& outline_;
  std::span<const uint32_t> leaked_;
  TextTable texts_;
  Interner<uint32_t> stacks_;
  Json stack_rows_ = Json::array();
  Interner<Origin> origins_;
  Json origin_rows_ = Json::array();
  Interner<uint32_t> shapes_;
  Numbers shape_names_;
  Numbers shape_bytes_;
};

}  // namespace

std::string pack_trace(const TraceIndex& index, const Outline& outline,
                       std::span<const uint32_t> leaked) {
  return pack(TracePacker(index, outline, leaked).write());
}

}  // namespace vkpool
