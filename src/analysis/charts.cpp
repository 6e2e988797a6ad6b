#include "analysis/charts.h"

#include <algorithm>

#include "core/slots.h"
#include "core/text.h"

namespace vkpool {
namespace {

uint32_t share_out(size_t total, size_t ways, uint32_t least, uint32_t most) {
  return static_cast<uint32_t>(std::clamp<size_t>(total / std::max<size_t>(ways, 1), least, most));
}

double area_of(const TraceIndex& index, uint32_t request) {
  return static_cast<double>(index.bytes(request)) * (index.ended(request) - index.born(request));
}

/// Makes the text printable on one line, and short enough that it cannot swell the output.
std::string chart_text(std::string_view text) {
  constexpr size_t kWidth = 100;
  return shorten(printable(text.substr(0, kWidth * 4)), kWidth);
}

Series sample_live(const TraceIndex& index, uint32_t events_per_sample) {
  PeakSampler sampler(events_per_sample);
  uint64_t live = 0;
  for (const Event& event : index.trace().events) {
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    const uint64_t bytes = index.bytes(event.subject);
    live = event.op == Op::alloc ? live + bytes : live - bytes;
    sampler.set(event.index, live);
  }
  return std::move(sampler).finish(index.trace().event_count);
}

void choose_requests(const TraceIndex& index, TextTable& texts, TraceCharts& charts) {
  const auto area = [&](uint32_t request) { return area_of(index, request); };
  auto chosen = largest_by_area(index.request_count(), charts.detail.requests, area);
  std::ranges::stable_sort(chosen, std::greater(), area);

  // Long labels that never repeat use up the room sooner.
  constexpr size_t kTextBytesPerRequest = 24;
  const size_t most_text = kTextBytesPerRequest * charts.detail.requests;
  size_t text_bytes = 0;
  const auto intern = [&](const std::string& raw) {
    const std::string text = chart_text(raw);
    return texts.intern(text, [&](std::string_view) {
      text_bytes += text.size();
      return std::string(text);
    });
  };
  for (const uint32_t request : chosen) {
    if (text_bytes > most_text) break;
    std::string id = chart_text(index.trace().id_text(index.trace().requests[request].id));
    text_bytes += id.size();
    charts.requests.push_back({request, index.born(request), index.ended(request),
                               index.bytes(request), std::move(id),
                               intern(index.tag_name(index.tag(request))),
                               intern(index.shape_name(index.shape(request)))});
  }
  std::ranges::sort(charts.requests, {}, &TraceCharts::Drawn::request);
}

}  // namespace

Detail Detail::for_timeline(size_t traces, size_t policies) {
  return {.samples = share_out(600'000, traces * (policies + 1), 1'000, 200'000),
          .phases = share_out(100'000, traces, 1'000, 100'000),
          .requests = share_out(300'000, traces * (policies + 1), 1'000, 100'000)};
}

TraceCharts chart_trace(const TraceIndex& index, const Detail& detail) {
  const uint32_t events = index.trace().event_count;
  TraceCharts charts{.detail = detail,
                     .events = events,
                     .events_per_sample = static_cast<uint32_t>(
                         std::max<uint64_t>(divide_up(events, detail.samples), 1)),
                     .request_count = index.request_count()};

  TextTable texts;
  charts.live = sample_live(index, charts.events_per_sample);
  choose_requests(index, texts, charts);
  charts.texts = std::move(texts).release();

  const uint64_t stride = divide_up(index.phase_count(), detail.phases);
  for (uint64_t phase = 0; phase < index.phase_count(); phase += stride) {
    charts.phases.push_back({index.trace().phases[phase].first_event,
                             chart_text(index.phase_name(static_cast<uint32_t>(phase)))});
  }
  return charts;
}

PolicyCharts chart_policy(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
                          uint32_t end) {
  PeakSampler sampler(charts.events_per_sample);
  uint64_t reserved = 0;
  std::vector<PolicyCharts::DrawnBlock> blocks;
  std::vector<uint32_t> number_by_id;
  log.walk(index.trace(), [&](const Event& event, const ReplayLog::Changes& changes) {
    if (changes.first == changes.last) return;
    for (const ReplayLog::Change& change : changes) {
      uint32_t& number = grow_to(number_by_id, change.block);
      if (change.acquired) {
        number = static_cast<uint32_t>(blocks.size());
        blocks.push_back({number, event.index, end, change.size});
        sampler.set(event.index, reserved += change.size);
      } else {
        blocks[number].released = event.index;
        reserved -= change.size;
      }
    }
    sampler.set(event.index, reserved);
  });
  PolicyCharts policy{std::move(sampler).finish(end)};
  const auto area = [&](uint32_t number) {
    const PolicyCharts::DrawnBlock& block = blocks[number];
    return static_cast<double>(block.size) * (block.released - block.acquired);
  };
  for (const uint32_t number :
       largest_by_area(static_cast<uint32_t>(blocks.size()), charts.detail.requests, area))
    policy.blocks.push_back(blocks[number]);
  return policy;
}

}  // namespace vkpool
