#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>

#include "core/text.h"
#include "trace/blind_spots.h"
#include "trace/event_text.h"
#include "trace/foreign/common.h"
#include "trace/foreign/snapshot_data.h"
#include "trace/readers.h"
#include "trace/torch_history.h"

namespace vkpool {
namespace {

using Origin = SnapshotData::Origin;

/// The address ranges held from the driver. Expandable segments are unmapped in parts.
class Segments {
 public:
  struct Range {
    uint64_t address;
    uint64_t size;
  };

  void add(Range range) { ends_[range.address] = end_of(range); }

  /// Returns the held ranges that `range` touched, as they were, and adds their remainders to
  /// `rests`.
  std::vector<Range> remove(Range range, std::vector<Range>& rests) {
    std::vector<Range> touched;
    auto held = ends_.upper_bound(range.address);
    if (held != ends_.begin() && std::prev(held)->second > range.address) --held;
    for (; held != ends_.end() && held->first < end_of(range); held = ends_.erase(held)) {
      const auto [begin, end] = *held;
      touched.push_back({begin, end - begin});
      if (begin < range.address) rests.push_back({begin, range.address - begin});
      if (end > end_of(range)) rests.push_back({end_of(range), end - end_of(range)});
    }
    for (const Range& rest : rests) add(rest);
    return touched;
  }

  const absl::btree_map<uint64_t, uint64_t>& ends() const { return ends_; }

 private:
  static uint64_t end_of(Range range) {
    return range.address + std::min(range.size, UINT64_MAX - range.address);
  }

  absl::btree_map<uint64_t, uint64_t> ends_;
};

struct Entry {
  RawOp op = RawOp::alloc;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t stream = 0;
  std::optional<uint64_t> time_us;
  const Origin* origin = nullptr;
  /// Empty for the default pool.
  std::string pool;
  std::string_view role;
};

struct Refusal {
  /// The number of history entries that come before the refusal.
  size_t position = 0;
  Entry request;
  std::optional<uint64_t> device_free_bytes;
};

std::optional<RawOp> op_of_action(std::string_view action, bool has_completions = true) {
  if (action == "alloc") return RawOp::alloc;
  // A block can be used again only once its free has completed.
  if (action == "free_completed" || action == "free") return RawOp::give_back;
  if (action == "free_requested" && !has_completions) return RawOp::give_back;
  if (action == "segment_alloc" || action == "segment_map") return RawOp::reserve;
  if (action == "segment_free" || action == "segment_unmap") return RawOp::release;
  return std::nullopt;
}

class SnapshotReader {
 public:
  SnapshotReader(const Pickle& pickle, TraceBuilder& builder)
      : data_(pickle), root_(pickle.root()), builder_(builder) {}

  void read() {
    // memory_snapshot() gives the list of segments alone.
    const bool bare = root_.type == Pickle::Type::list;
    if (!bare && (root_.type != Pickle::Type::dict ||
                  (data_.find(root_, "segments").type == Pickle::Type::none &&
                   data_.find(root_, "device_traces").type == Pickle::Type::none))) {
      fail(
          "this pickle has neither 'segments' nor 'device_traces'; write one with "
          "torch.cuda.memory._dump_snapshot()");
    }
    const auto& segments = data_.list(bare ? root_ : data_.find(root_, "segments"), "segments");
    const auto& histories =
        data_.list(bare ? Pickle::Value{} : data_.find(root_, "device_traces"), "device_traces");
    device_ = choose_device(segments, histories);
    if (device_ < histories.size()) read_history(data_.list(histories[device_], "device_traces"));
    if (!bare) read_annotations();
    each_of("segment", segments, [&](Pickle::Value segment) { read_final_segment(segment); });
    assign_pools();
    assign_roles();
    const std::string conf = data_.allocator_conf(
        bare ? Pickle::Value{} : data_.find(root_, "allocator_settings"), expandable_);
    if (!conf.empty()) {
      std::string json;
      append_json_text(conf, json);
      builder_.set_meta(kAllocatorConfKey, json);
    }
    emit_what_is_older();
    emit_history();
    if (private_bytes_ == 0) return;
    builder_.add_caveat(
        {caveat_kind::kPrivatePools,
         fmt::format("{} are in private pools, such as a CUDA graph's, which nothing else may use. "
                     "Only torch-caching keeps them apart, so no saving is claimed on them.",
                     format_size(private_bytes_)),
         private_bytes_});
  }

 private:
  template <typename Read>
  static void each_of(const char* what, const std::vector<Pickle::Value>& values, Read read) {
    for (size_t index = 0; index < values.size(); ++index) {
      try {
        read(values[index]);
      } catch (const InputError& error) {
        fail("{} {}: {}", what, index, error.what());
      }
    }
  }

  uint64_t choose_device(const std::vector<Pickle::Value>& segments,
                         const std::vector<Pickle::Value>& histories) {
    std::map<uint64_t, uint64_t> blocks;
    each_of("segment", segments, [&](Pickle::Value segment) {
      blocks[data_.optional_count(segment, "device").value_or(0)] +=
          data_.list_at(segment, "blocks").size();
    });
    std::map<uint64_t, uint64_t> allocs;
    for (size_t device = 0; device < histories.size(); ++device) {
      each_of("event", data_.list(histories[device], "device_traces"), [&](Pickle::Value event) {
        if (const auto op = op_of_action(data_.text(event, "action")))
          allocs[device] += op == RawOp::alloc ? 1 : 0;
      });
    }
    std::map<std::string, uint64_t> requests;
    for (const auto& [device, count] : blocks)
      requests[fmt::format("cuda:{}", device)] = allocs.empty() ? count : 0;
    for (const auto& [device, count] : allocs) requests[fmt::format("cuda:{}", device)] = count;
    const std::string chosen = choose_trace_device(requests, builder_);
    return chosen.empty() ? 0 : parse_count(chosen.substr(chosen.find(':') + 1));
  }

  void read_history(const std::vector<Pickle::Value>& events) {
    // Some recordings lack the second half of each free.
    bool has_completions = false;
    each_of("event", events, [&](Pickle::Value event) {
      has_completions =
          has_completions || op_of_action(data_.text(event, "action")) == RawOp::give_back;
    });
    each_of("event", events, [&](Pickle::Value event) {
      const std::string_view action = data_.text(event, "action");
      if (action == "oom") read_refusal(event);
      expandable_ = expandable_ || action == "segment_map";
      const auto op = op_of_action(action, has_completions);
      if (!op) return;
      const Entry& entry = history_.emplace_back(Entry{
          *op, data_.count(event, "addr"), data_.count(event, "size"),
          data_.optional_count(event, "stream").value_or(0), data_.optional_count(event, "time_us"),
          op == RawOp::alloc ? &data_.origin(event) : nullptr,
          data_.private_pool(event, "pool_id")});
      if (op == RawOp::release) segment_streams_.try_emplace(entry.address, entry.stream);
      // A block whose first event is its free is older than the history.
      const bool is_block = op == RawOp::alloc || op == RawOp::give_back;
      if (is_block && seen_.insert(entry.address).second && op == RawOp::give_back)
        older_[entry.address] = {RawOp::alloc, entry.address, entry.size, entry.stream};
    });
  }

  void read_refusal(Pickle::Value event) {
    Refusal& refusal = refusals_.emplace_back();
    refusal.position = history_.size();
    refusal.request.size = data_.optional_count(event, "size").value_or(0);
    refusal.request.stream = data_.optional_count(event, "stream").value_or(0);
    refusal.request.origin = &data_.origin(event);
    refusal.device_free_bytes = data_.optional_count(event, "device_free");
  }

  void read_annotations() {
    each_of("annotation", data_.list_at(root_, "external_annotations"), [&](Pickle::Value note) {
      constexpr size_t kMostNameBytes = 200;
      const auto time = data_.optional_count(note, "time_us");
      if (!time || data_.text(note, "stage") == "END" ||
          data_.optional_count(note, "device").value_or(device_) != device_)
        return;
      marks_.emplace_back(*time, data_.text(note, "name").substr(0, kMostNameBytes));
    });
    std::ranges::stable_sort(marks_, {}, &Mark::first);
    // The user's own annotations say best what a step is.
    const auto is_torchs = [](const Mark& mark) { return is_torchs_annotation(mark.second); };
    if (!std::ranges::all_of(marks_, is_torchs)) std::erase_if(marks_, is_torchs);
    // The history is a ring, and may have forgotten more than the annotations have.
    const uint64_t start = history_.empty() ? 0 : history_.front().time_us.value_or(0);
    const auto later = std::ranges::upper_bound(marks_, start, {}, &Mark::first);
    if (later != marks_.begin()) marks_.erase(marks_.begin(), later - 1);
  }

  void read_final_segment(Pickle::Value segment) {
    if (data_.optional_count(segment, "device").value_or(0) != device_) return;
    uint64_t address = data_.count(segment, "address");
    const uint64_t stream = data_.optional_count(segment, "stream").value_or(0);
    const uint64_t total_size = data_.count(segment, "total_size");
    segments_.add({address, total_size});
    segment_streams_.try_emplace(address, stream);
    expandable_ = expandable_ || data_.flag(segment, "is_expandable");
    if (std::string pool = data_.private_pool(segment, "segment_pool_id"); !pool.empty()) {
      private_bytes_ = checked_add(private_bytes_, total_size).value_or(UINT64_MAX);
      private_segments_[address] = {total_size, std::move(pool)};
    }
    for (const Pickle::Value block : data_.list_at(segment, "blocks")) {
      address = data_.optional_count(block, "address").value_or(address);
      const uint64_t size = data_.count(block, "size");
      if (data_.text(block, "state").starts_with("active") && !seen_.contains(address)) {
        older_[address] = {
            RawOp::alloc, address, data_.optional_count(block, "requested_size").value_or(size),
            stream,       {},      &data_.origin(block)};
      }
      address += size;
    }
  }

  std::string private_pool_at(uint64_t address) const {
    const auto after = private_segments_.upper_bound(address);
    if (after == private_segments_.begin()) return "";
    const auto& [start, segment] = *std::prev(after);
    return address - start < segment.first ? segment.second : "";
  }

  /// Older versions name a pool only in the final segments. Such a segment's addresses are private
  /// from its allocation on, so the history is read backwards until that.
  void assign_pools() {
    std::for_each(history_.rbegin(), history_.rend(), [&](Entry& entry) {
      if (entry.pool.empty()) entry.pool = private_pool_at(entry.address);
      if (entry.op == RawOp::reserve && !expandable_) private_segments_.erase(entry.address);
    });
    for (auto& [address, entry] : older_) entry.pool = private_pool_at(address);
  }

  void assign_roles() {
    std::vector<Entry*> entries;
    for (auto& [address, entry] : older_) entries.push_back(&entry);
    for (Entry& entry : history_) {
      if (entry.op == RawOp::alloc || entry.op == RawOp::give_back) entries.push_back(&entry);
    }
    const bool has_stacks = std::ranges::any_of(history_, [](const Entry& entry) {
      return entry.origin != nullptr && entry.origin->stage == TorchStage::forward;
    });
    std::vector<TorchEvent> events;
    for (const Entry* entry : entries) {
      TorchEvent& event =
          events.emplace_back(TorchEvent{entry->op == RawOp::alloc, entry->address, entry->size,
                                         TorchStage::unknown, events.size() < older_.size()});
      if (entry->origin == nullptr) continue;
      // The backward pass runs in a thread that has no Python frames.
      event.stage = has_stacks && !event.is_older && entry->origin->stack.empty()
                        ? TorchStage::backward
                        : entry->origin->stage;
    }
    const std::vector<std::string_view> roles = infer_roles(events);
    for (size_t each = 0; each < entries.size(); ++each) entries[each]->role = roles[each];
  }

  /// An expandable segment's stretch may start anywhere in one that was listed.
  uint64_t stream_of_segment(uint64_t address) const {
    const auto after = segment_streams_.upper_bound(address);
    return after == segment_streams_.begin() ? 0 : std::prev(after)->second;
  }

  void emit(const Entry& entry, std::string_view unknown_tag = "") {
    const std::string id = fmt::format("{:#x}", entry.address);
    RawEvent event{
        .op = entry.op, .id = {.text = id}, .role = entry.role, .stream = {entry.stream}};
    const std::string stream =
        entry.pool.empty() ? ""
                           : fmt::format("{}{}{}", entry.stream, kPrivateStreamWord, entry.pool);
    if (!stream.empty()) event.stream = {.text = stream};
    if (entry.op == RawOp::alloc || entry.op == RawOp::reserve) event.size = entry.size;
    if (entry.time_us) event.time_ns = checked_multiply(*entry.time_us, 1000);
    if (entry.origin != nullptr)
      std::tie(event.tag, event.stack) = std::tie(entry.origin->tag, entry.origin->stack);
    if (event.tag.empty() && entry.op == RawOp::alloc) event.tag = unknown_tag;
    builder_.add(event, 0);
  }

  void emit_mark(std::string_view name) { builder_.add({.op = RawOp::mark, .name = name}, 0); }

  /// Undoing the history on the final segments gives those that were there before it.
  void emit_what_is_older() {
    std::for_each(history_.rbegin(), history_.rend(), [&](const Entry& entry) {
      std::vector<Segments::Range> rests;
      if (entry.op == RawOp::reserve || entry.op == RawOp::release)
        segments_.remove({entry.address, entry.size}, rests);
      if (entry.op == RawOp::release) segments_.add({entry.address, entry.size});
    });
    if (std::ranges::count(history_, RawOp::alloc, &Entry::op) == 0) {
      builder_.warn(0,
                    "the snapshot has no history, so this is only the moment of the dump. To "
                    "record one, call torch.cuda.memory._record_memory_history() before the work");
    }
    if (older_.empty() && segments_.ends().empty()) return;
    emit_mark(kOlderPhase);
    auto block = older_.begin();
    for (const auto& [begin, end] : segments_.ends()) {
      emit({RawOp::reserve,
            begin,
            end - begin,
            stream_of_segment(begin),
            {},
            nullptr,
            private_pool_at(begin)});
      for (; block != older_.end() && block->first < end; ++block) emit(block->second, kOlderPhase);
    }
    for (; block != older_.end(); ++block) emit(block->second, kOlderPhase);
    if (!history_.empty()) emit_mark("history");
  }

  /// Emits the refusals that come before the entry at `position`.
  void emit_refusals(size_t position) {
    for (; !refusals_.empty() && refusals_.front().position <= position; refusals_.pop_front()) {
      const Entry& request = refusals_.front().request;
      RefusedRequest& refused = builder_.refuse({.size = request.size,
                                                 .tag = request.origin->tag,
                                                 .stack = request.origin->stack,
                                                 .stream = {request.stream}});
      if (refusals_.size() > 1) continue;
      if (const auto free_bytes = refusals_.front().device_free_bytes)
        refused.device_free_bytes = std::min(*free_bytes, kMaxSize);
      std::vector<AddressRange> segments;
      for (const auto& [begin, end] : segments_.ends()) segments.push_back({begin, end});
      builder_.set_blocks_at_refusal(std::move(segments));
    }
  }

  void emit_history() {
    auto mark = marks_.begin();
    RawOp previous = RawOp::alloc;
    for (const Entry& entry : history_) {
      emit_refusals(&entry - history_.data());
      for (; mark != marks_.end() && entry.time_us && mark->first <= *entry.time_us; ++mark)
        emit_mark(mark->second);
      if (entry.op == RawOp::release && previous != RawOp::release) builder_.add({RawOp::clear}, 0);
      previous = entry.op;
      if (entry.op == RawOp::reserve) segments_.add({entry.address, entry.size});
      if (entry.op != RawOp::release) {
        emit(entry);
        continue;
      }
      std::vector<Segments::Range> rests;
      for (const auto& range : segments_.remove({entry.address, entry.size}, rests))
        emit({RawOp::release, range.address, 0, 0, entry.time_us});
      for (const auto& range : rests)
        emit({RawOp::reserve, range.address, range.size, entry.stream, entry.time_us, nullptr,
              entry.pool});
    }
    emit_refusals(history_.size());
  }

  using Mark = std::pair<uint64_t, std::string_view>;

  SnapshotData data_;
  Pickle::Value root_;
  TraceBuilder& builder_;
  uint64_t device_ = 0;
  std::vector<Entry> history_;
  std::deque<Refusal> refusals_;
  uint64_t private_bytes_ = 0;
  /// The size and the pool of each, by address.
  std::map<uint64_t, std::pair<uint64_t, std::string>> private_segments_;
  std::map<uint64_t, uint64_t> segment_streams_;
  bool expandable_ = false;
  std::vector<Mark> marks_;
  absl::flat_hash_set<uint64_t> seen_;
  absl::btree_map<uint64_t, Entry> older_;
  Segments segments_;
};

}  // namespace

void read_torch_snapshot(Input& input, TraceBuilder& builder) {
  const Pickle pickle(read_document(input, builder.limits()), builder.limits().pickle_values);
  SnapshotReader(pickle, builder).read();
}

}  // namespace vkpool
