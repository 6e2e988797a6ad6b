#include "gate/summary.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>

#include "analysis/leaks.h"
#include "core/slots.h"
#include "core/text.h"

namespace vkpool {
namespace {

template <typename Name>
Contributions name_each(const std::vector<Contribution>& by_key, Name name) {
  Contributions all;
  for (uint32_t key = 0; key < by_key.size(); ++key) {
    if (by_key[key].requests == 0) continue;
    // One shape may come with several sizes, under one name.
    Contribution& sum = all.named[printable(name(key))];
    for (const ContributionField& field : kContributionFields)
      sum.*field.member += by_key[key].*field.member;
  }
  return all;
}

/// The digest is a sum, so that the order of the requests does not matter.
std::string digest_of_contents(const Trace& trace) {
  uint64_t sum = 0;
  for (const TraceRequest& request : trace.requests) {
    const uint64_t spread = trace.specs[request.spec].bytes * kGoldenRatio;
    sum += (spread ^ spread >> 29) * kGoldenRatio;
  }
  return fmt::format("{:016x}", sum);
}

BlindSpots blind_spots_of(const Trace& trace) {
  BlindSpots spots;
  for (const Caveat& caveat : trace.caveats) spots.caveat_kinds.insert(caveat.kind);
  for (const auto& [reason, count] : trace.uncounted)
    spots.uncounted_resources += reason == "unbound" || reason == "aliased" ? 0 : count;
  return spots;
}

}  // namespace

Contributions Contributions::largest(size_t count) const {
  std::vector<const decltype(named)::value_type*> entries;
  entries.reserve(named.size());
  for (const auto& entry : named) entries.push_back(&entry);
  const auto cut = entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()));

  Contributions kept{.ceiling = ceiling};
  for (const ContributionField& field : kContributionFields) {
    std::ranges::partial_sort(entries, cut, [&](const auto* a, const auto* b) {
      return std::tie(b->second.*field.member, a->first) <
             std::tie(a->second.*field.member, b->first);
    });
    for (auto entry = entries.begin(); entry != cut && (*entry)->second.*field.member > 0;
         ++entry) {
      kept.named.insert(**entry);
    }
  }
  for (const auto& [name, contribution] : named) {
    if (kept.named.contains(name)) continue;
    for (const ContributionField& field : kContributionFields) {
      kept.ceiling.*field.member = std::max(kept.ceiling.*field.member, contribution.*field.member);
    }
  }
  return kept;
}

Summariser::Summariser(const Trace& trace, uint64_t warmup)
    : index_(trace),
      warmup_(warmup),
      fingerprint_(trace.fingerprint()),
      contents_(digest_of_contents(trace)),
      by_tag_(trace.labels.size()),
      by_shape_(index_.shape_count()) {
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> seen;
  for (const Event& event : trace.events) {
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    const uint32_t request = event.subject;
    const uint32_t tag = index_.tag(request);
    const uint32_t shape = index_.shape(request);
    const uint64_t bytes = index_.bytes(request);
    for (Contribution* each : {&by_tag_[tag], &by_shape_[shape]}) {
      if (event.op == Op::give_back) {
        each->live_at_end -= bytes;
        continue;
      }
      ++each->requests;
      each->requested += bytes;
      each->live_at_end += bytes;
      each->most_live = std::max(each->most_live, each->live_at_end);
    }
    if (event.op == Op::alloc && seen.emplace(tag, shape).second) ++by_tag_[tag].shapes;
  }
  Leaks leaks = find_leaks(index_, warmup);
  can_tell_leaks_ = leaks.decided;
  leaked_ = std::move(leaks.leaked.requests);
  for (const uint32_t request : leaked_) {
    by_tag_[index_.tag(request)].leaked += index_.bytes(request);
    by_shape_[index_.shape(request)].leaked += index_.bytes(request);
  }
}

Summary Summariser::summarise(const ReplayLog& log, uint64_t peak_reserved_bytes) const {
  std::vector<Contribution> by_tag = by_tag_;
  std::vector<Contribution> by_shape = by_shape_;
  const auto count = [&](uint32_t request, uint64_t Contribution::*member, uint64_t amount) {
    if (request == kNone) return;
    by_tag[index_.tag(request)].*member += amount;
    by_shape[index_.shape(request)].*member += amount;
  };

  for (const uint32_t request : log.bound_for) {
    if (log.served(request)) count(request, &Contribution::binds, 1);
  }
  std::vector<uint32_t> taker_by_block;
  uint64_t reserved = 0;
  bool past_peak = false;
  log.walk(index_.trace(), [&](const Event& event, const ReplayLog::Changes& changes) {
    const uint32_t request = event.op == Op::alloc ? event.subject : kNone;
    if (log.served(request) && std::ranges::any_of(changes, &ReplayLog::Change::acquired)) {
      count(request, &Contribution::misses, 1);
    }
    for (const ReplayLog::Change& change : changes) {
      if (past_peak) return;
      uint32_t& taker = grow_to(taker_by_block, change.block);
      if (change.acquired) taker = request;
      const uint64_t amount = change.acquired ? change.size : 0 - change.size;
      count(taker, &Contribution::reserved_at_peak, amount);
      reserved += amount;
      past_peak = reserved == peak_reserved_bytes;
    }
  });

  Summary summary{fingerprint_, 0,
                  name_each(by_tag, [&](uint32_t tag) { return index_.tag_name(tag); }),
                  name_each(by_shape, [&](uint32_t shape) { return index_.shape_name(shape); })};
  summary.blind_spots = blind_spots_of(index_.trace());
  summary.contents = contents_;
  for (const uint32_t request : leaked_) *summary.leaked_bytes += index_.bytes(request);
  if (!can_tell_leaks_) summary.leaked_bytes.reset();
  return summary;
}

}  // namespace vkpool
