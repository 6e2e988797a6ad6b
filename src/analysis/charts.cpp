#include "analysis/charts.h"

#include <algorithm>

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

std::vector<uint32_t> find_leading_tags(const TraceIndex& index) {
  std::vector<double> areas(index.trace().labels.size());
  for (uint32_t request = 0; request < index.request_count(); ++request) {
    areas[index.tag(request)] += area_of(index, request);
  }
  const auto area = [&](uint32_t tag) { return areas[tag]; };
  auto tags = largest_by_area(index.trace().labels.size(), kLeadingTags, area);
  std::erase_if(tags, [&](uint32_t tag) { return areas[tag] == 0; });
  std::ranges::stable_sort(tags, std::greater(), area);
  return tags;
}

void sample_live(const TraceIndex& index, const std::vector<uint32_t>& leading,
                 TraceCharts& charts) {
  // A stack of tags has nine values for each sample, so it gets fewer samples.
  constexpr uint32_t kMostStackedSamples = 2500;
  PeakSampler<1> total(charts.events_per_sample);
  PeakSampler<1 + kLeadingTags> stacked(
      static_cast<uint32_t>(std::max<uint64_t>(divide_up(charts.events, kMostStackedSamples), 1)));
  std::array<uint64_t, 1 + kLeadingTags> live{};
  for (const Event& event : index.trace().events) {
    if (event.op != Op::alloc && event.op != Op::give_back) continue;
    const uint64_t bytes = index.bytes(event.subject);
    const uint64_t change = event.op == Op::alloc ? bytes : 0 - bytes;
    live[0] += change;
    total.set(event.index, {live[0]});
    if (!charts.detail.by_tag) continue;
    const auto tag = std::ranges::find(leading, index.tag(event.subject));
    if (tag != leading.end()) live[1 + (tag - leading.begin())] += change;
    stacked.set(event.index, live);
  }
  charts.live = std::move(total).finish(charts.events);
  if (charts.detail.by_tag) charts.live_by_tag = std::move(stacked).finish(charts.events);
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
  double drawn = 0;
  for (const uint32_t request : chosen) {
    if (text_bytes > most_text) break;
    std::string id = chart_text(index.trace().id_text(index.trace().requests[request].id));
    text_bytes += id.size();
    charts.requests.push_back({request, index.born(request), index.ended(request),
                               index.bytes(request), std::move(id),
                               intern(index.tag_name(index.tag(request))),
                               intern(index.shape_name(index.shape(request)))});
    drawn += area(request);
  }
  std::ranges::sort(charts.requests, {}, &TraceCharts::Drawn::request);

  double all = 0;
  for (uint32_t request = 0; request < index.request_count(); ++request) all += area(request);
  if (charts.requests.size() < index.request_count()) charts.drawn_share = drawn / all;
}

}  // namespace

Detail Detail::for_page(size_t traces, size_t policies) {
  // These shares follow from each item's size as JSON, and keep a page within about 4 MB.
  return {.samples = share_out(50'000, traces * (policies + 1), 100, 16'000),
          .phases = share_out(4'000, traces, 20, 2'000),
          .requests = share_out(2'400'000, traces * (64 + 64 * policies), 40, 20'000),
          .shade_cells = share_out(300'000, traces * policies, 300, 43'200)};
}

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
  const std::vector<uint32_t> leading = find_leading_tags(index);
  for (const uint32_t tag : leading) {
    charts.leading_tags.push_back(texts.intern(chart_text(index.tag_name(tag))));
  }
  sample_live(index, leading, charts);
  choose_requests(index, texts, charts);
  charts.texts = std::move(texts).release();

  const uint64_t stride = divide_up(index.phase_count(), detail.phases);
  charts.phases_thinned = stride > 1;
  for (uint64_t phase = 0; phase < index.phase_count(); phase += stride) {
    charts.phases.push_back({index.trace().phases[phase].first_event,
                             chart_text(index.phase_name(static_cast<uint32_t>(phase)))});
  }
  return charts;
}

PolicyCharts chart_policy(const TraceIndex& index, const TraceCharts& charts, const ReplayLog& log,
                          uint32_t end) {
  PeakSampler<1> sampler(charts.events_per_sample);
  uint64_t reserved = 0;
  log.walk(index.trace(), [&](const Event& event, const ReplayLog::Changes& changes) {
    if (changes.first == changes.last) return;
    for (const ReplayLog::Change& change : changes) {
      reserved = change.acquired ? reserved + change.size : reserved - change.size;
      if (change.acquired) sampler.set(event.index, {reserved});
    }
    sampler.set(event.index, {reserved});
  });
  PolicyCharts policy{std::move(sampler).finish(end)};
  if (charts.detail.requests > 0) policy.map = chart_blocks(index, charts, log, end);
  return policy;
}

}  // namespace vkpool
