#include "what_if/draft.h"

#include <algorithm>

#include "core/error.h"
#include "core/units.h"

namespace vkpool {

Draft::Draft(const TraceIndex& index, const Usage& usage) : index_(&index), usage_(&usage) {
  if (trace().event_count > kMostEventsToChange)
    fail("a trace of over {} events cannot be changed; split it",
         format_count(kMostEventsToChange));
  lives_.reserve(index.request_count());
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    lives_.push_back({at_event(index.born(request)),
                      index.survives(request) ? kNever : at_event(index.ended(request)), request,
                      trace().requests[request].spec});
  }
  if (const auto& refused = trace().refused) refused_bytes = refused->size;
}

uint32_t Draft::add_spec(const RequestSpec& spec) {
  added_specs_.push_back(spec);
  return spec_count() - 1;
}

Place Draft::end_of_phase(uint64_t phase) const {
  const std::vector<Phase>& phases = trace().phases;
  return just_before(phase + 1 < phases.size() ? phases[phase + 1].first_event
                                               : trace().event_count);
}

uint32_t Draft::holder_of(uint32_t request) const {
  uint32_t life = request;
  while (life != kNone && !lives_[life].exists()) life = lives_[life].successor;
  return life;
}

std::vector<Turn> Draft::turns_of(const std::vector<uint32_t>& lives) const {
  std::vector<Turn> turns;
  turns.reserve(2 * lives.size());
  for (const uint32_t life : lives) {
    if (!lives_[life].exists()) continue;
    turns.push_back({lives_[life].born, true, life});
    if (lives_[life].ended != kNever) turns.push_back({lives_[life].ended, false, life});
  }
  std::ranges::sort(
      turns, {}, [](const Turn& turn) { return std::tuple(turn.place, turn.is_birth, turn.life); });
  return turns;
}

void Draft::merge(uint32_t host, uint32_t guest) {
  lives_[host].born = std::min(lives_[host].born, lives_[guest].born);
  lives_[host].ended = std::max(lives_[host].ended, lives_[guest].ended);
  lives_[guest].born = kNever;
  lives_[guest].successor = host;
}

uint32_t Draft::split(uint32_t life, Place ended, Place resumed) {
  const uint32_t next = life_count();
  lives_.push_back(lives_[life]);
  lives_[next].born = resumed;
  lives_[life].ended = ended;
  lives_[life].successor = next;
  return next;
}

uint64_t Draft::peak_bytes() const {
  // Sums that wrap around are still right, because the live bytes never fall below zero.
  std::vector<uint64_t> rises(size_t{just_before(trace().event_count)} + 1);
  for (const Life& life : lives_) {
    if (!life.exists()) continue;
    const uint64_t size = spec(life.spec).bytes;
    rises[life.born] += size;
    if (life.ended != kNever) rises[life.ended] -= size;
  }
  uint64_t live = 0;
  uint64_t peak = 0;
  for (const uint64_t rise : rises) peak = std::max(peak, live += rise);
  return peak;
}

uint64_t Draft::live_bytes_at(Place place) const {
  uint64_t live = 0;
  for (const Life& life : lives_) live += life.spans(place) ? spec(life.spec).bytes : 0;
  return live;
}

}  // namespace vkpool
