#include "analysis/repetitions.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "analysis/tally.h"
#include "core/text.h"
#include "engine/replay.h"

namespace vkpool {
namespace {

/// Fewer evenly spaced requests than this may well be chance.
constexpr size_t kLeastBeats = 4;
constexpr size_t kManyBeats = 8;

bool names_preparation(const std::string& name) {
  constexpr std::array kWords{"load", "warm", "init", "setup", "compil", "before the history"};
  const std::string lower = to_lower(name);
  return std::ranges::any_of(kWords, [&](const char* word) { return lower.starts_with(word); });
}

/// Returns an entry for each phase.
std::vector<Repetitions::One> read_marks(const Trace& trace) {
  std::vector<Repetitions::One> marks;
  Interner<std::string> kinds;
  absl::flat_hash_map<uint32_t, Repetitions::One> by_name;
  for (const Phase& phase : trace.phases) {
    const auto [known, is_new] = by_name.try_emplace(phase.name);
    if (is_new) {
      const std::string& name = trace.labels[phase.name];
      known->second = {0, kinds.intern(without_digits(name)), names_preparation(name)};
    }
    marks.emplace_back(known->second).first_event = phase.first_event;
  }
  return marks;
}

/// Marks of several kinds may share a step, as "forward" and "backward" do. So a repetition ends
/// when a kind comes again, or when one kind of work gives way to another for good.
Repetitions from_marks(const Trace& trace) {
  const std::vector<Repetitions::One> marks = read_marks(trace);
  absl::flat_hash_map<uint32_t, size_t> last_of_kind;
  for (size_t mark = 0; mark < marks.size(); ++mark) last_of_kind[marks[mark].kind] = mark;
  Repetitions found;
  absl::flat_hash_set<uint32_t> in_current;
  for (size_t mark = 0; mark < marks.size(); ++mark) {
    const uint32_t kind = marks[mark].kind;
    const bool takes_over = !found.all.empty() && last_of_kind[found.all.back().kind] < mark &&
                            last_of_kind[kind] > mark;
    if (found.all.empty() || in_current.contains(kind) || takes_over) {
      // A phase that comes only once, before the work, is set-up.
      if (takes_over && found.all.size() == 1) found.all.back().prepares = true;
      found.all.push_back(marks[mark]);
      in_current.clear();
    }
    in_current.insert(kind);
  }
  if (found.all.size() == 1) found.all.front().prepares = false;
  return found;
}

/// Whether these requests come at a steady beat through nearly all of the work.
bool is_steady(const std::vector<uint32_t>& requests, uint32_t first_work, uint32_t end) {
  if (requests.size() < kLeastBeats) return false;
  std::vector<uint32_t> gaps(requests.size() - 1);
  for (size_t gap = 0; gap < gaps.size(); ++gap) gaps[gap] = requests[gap + 1] - requests[gap];
  const auto middle = gaps.begin() + static_cast<ptrdiff_t>(gaps.size() / 2);
  std::ranges::nth_element(gaps, middle);
  const uint64_t usual = *middle;
  uint64_t covered = usual;
  for (const uint64_t gap : gaps) covered += 3 * gap >= 2 * usual && 2 * gap <= 3 * usual ? gap : 0;
  return 4 * covered >= 3 * uint64_t{end - first_work};
}

/// Where steps differ too much for a steady beat, a request that stays from each step serves as
/// one.
bool stays_from_all_along(const TraceIndex& index, const std::vector<uint32_t>& requests,
                          uint32_t first_work, uint32_t end) {
  if (requests.size() < kManyBeats) return false;
  std::bitset<kManyBeats> parts;
  for (const uint32_t request : requests) {
    if (index.ended(request) < index.born(end - 1)) return false;
    parts.set((request - first_work) * parts.size() / (end - first_work));
  }
  return parts.count() + 2 >= parts.size();
}

/// One pass through a model also has a beat, that of its layers. Most loaded shapes then occur a
/// multiple of the beat count, or once more than that, and more requests were loaded than one beat
/// makes.
bool is_beat_of_layers(const TraceIndex& index, const std::vector<uint32_t>& beat) {
  absl::flat_hash_map<uint32_t, uint64_t> count_by_shape;
  uint64_t loaded = 0;
  for (uint32_t request = 0; request < beat.front(); ++request) {
    if (index.ended(request) < index.born(beat.back())) continue;
    ++count_by_shape[index.shape(request)];
    ++loaded;
  }
  uint64_t in_layers = 0;
  for (const auto& [shape, count] : count_by_shape)
    in_layers += count % beat.size() <= 1 && count > 1 ? count : 0;
  return 2 * in_layers > loaded && (beat.back() - beat.front()) / (beat.size() - 1) < loaded;
}

/// A load has a beat too, but it keeps nearly all that it asks for, or half of it and most of the
/// peak.
bool is_beat_of_loading(const TraceIndex& index, const std::vector<uint32_t>& beat) {
  Amount kept;
  for (uint32_t request = beat.front(); request < beat.back(); ++request) {
    if (index.ended(request) > index.born(beat.back())) kept.add(index.bytes(request));
  }
  const uint64_t asked = beat.back() - beat.front();
  return 4 * kept.count > 3 * asked ||
         (2 * kept.count + 1 >= asked && kept.bytes >= index.peak_bytes() / 2);
}

/// Picks the slowest beat, because a faster beat may come from the layers within a step. A beat of
/// fewer than `kManyBeats` is taken only if there is no other.
Repetitions from_events(const TraceIndex& index) {
  const uint32_t end = index.request_count();
  // A load keeps all that it asks for, so the work starts with the first request to be returned.
  uint32_t first_work = 0;
  while (first_work < end && index.ended(first_work) > index.born(end - 1)) ++first_work;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> alike;
  for (uint32_t request = first_work; request < end; ++request) {
    alike[{index.tag(request), index.shape(request)}].push_back(request);
    if (index.tag(request) != 0) alike[{index.tag(request), kNone}].push_back(request);
  }
  // Requests that stay always rise with their own beat, leak or not, so any other beat is better.
  const auto rank = [&](const std::vector<uint32_t>& beat) {
    const bool stays = index.ended(beat.front()) > index.born(end - 1);
    return std::tuple(beat.size() < kManyBeats, stays, beat.size(), beat.front());
  };
  const std::vector<uint32_t>* best = nullptr;
  for (const auto& [key, requests] : alike) {
    // A tag that most requests have, whatever their size, marks no step.
    if (key.second == kNone && 2 * requests.size() > end - first_work) continue;
    if ((best == nullptr || rank(requests) < rank(*best)) &&
        (is_steady(requests, first_work, end) ||
         stays_from_all_along(index, requests, first_work, end)))
      best = &requests;
  }
  Repetitions found{.from_events = true};
  if (best == nullptr || is_beat_of_loading(index, *best) || is_beat_of_layers(index, *best))
    return found;
  for (const uint32_t request : *best) found.all.push_back({index.born(request)});
  return found;
}

/// A loop may run within one phase, between a few marks that say nothing of it.
bool has_dominant_repetition(const TraceIndex& index, const Repetitions& marked) {
  const Trace& trace = index.trace();
  for (size_t each = 0; each < marked.all.size(); ++each) {
    const uint32_t end =
        each + 1 < marked.all.size() ? marked.all[each + 1].first_event : trace.event_count;
    if (end - marked.all[each].first_event > trace.event_count / 4 * 3) return true;
  }
  return false;
}

}  // namespace

std::string without_digits(std::string name) {
  const auto is_digit = [](char letter) { return absl::ascii_isdigit(letter); };
  for (auto word = name.begin(); word != name.end();) {
    const auto end = std::find_if_not(word, name.end(), absl::ascii_isalnum);
    // An id in hexadecimal is a number too.
    if (std::all_of(word, end, absl::ascii_isxdigit) && std::any_of(word, end, is_digit))
      std::fill(word, end, '0');
    word = end == name.end() ? end : end + 1;
  }
  std::erase_if(name, is_digit);
  return name;
}

Repetitions find_repetitions(const TraceIndex& index, uint64_t warmup) {
  Repetitions marked = from_marks(index.trace());
  // The usual warm-up ends with a first step, which leaks like any other.
  if (warmup > kDefaultWarmup) {
    for (Repetitions::One& each : marked.all)
      each.prepares = each.prepares || index.phase_at(each.first_event) < warmup;
  }
  // With even two marked steps, a faster beat is that of layers, not of steps that the marks
  // missed.
  const bool marks_are_steps = marked.count() > 1 && !has_dominant_repetition(index, marked);
  if (index.request_count() == 0 || marks_are_steps) return marked;
  Repetitions found = from_events(index);
  return found.all.empty() ? marked : found;
}

}  // namespace vkpool
