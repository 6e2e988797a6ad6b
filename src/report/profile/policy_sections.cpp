#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"
#include "report/profile/sections.h"

namespace vkpool {
namespace {

Pick pick_of(const PolicyProfile& policy, const Snapshot& snapshot) {
  return {{"policy", policy.result.policy}, {"at", std::to_string(snapshot.event)}};
}

}  // namespace

void Sections::add_policy(const PolicyProfile& policy) {
  document_.emplace_back(Heading{"Under " + policy.result.policy});
  if (policy.keyed && !index_.trace().has_shapes()) {
    document_.emplace_back(Paragraph{"This trace has no shapes, so the pool is keyed by size."});
  }
  if (policy.result.failure && medium_ != Medium::page) add_failure(policy, *policy.result.failure);
  if (policy.peak) add_snapshot(policy, *policy.peak, "at the peak");
  add_misses(policy);
  if (policy.peak) add_idle(policy, *policy.peak, "at the peak");
  if (policy.peak && !policy.result.failure) add_pinned(policy, *policy.peak, "at the peak");
  if (policy.unloaded) add_pinned(policy, *policy.unloaded, "after the unload");
  if (policy.chosen) {
    const std::string when = "at the chosen moment";
    add_snapshot(policy, *policy.chosen, when);
    add_idle(policy, *policy.chosen, when);
    add_pinned(policy, *policy.chosen, when);
  }
  add_allocations(policy);
}

void Sections::add_failure(const PolicyProfile& policy, const Failure& failure) {
  const Snapshot& end = policy.end;
  Table table{{{"", Align::left}, {"at " + describe_event(end.event), Align::left}}};
  table.rows.push_back({"status", {std::string(to_string(failure.status)), Tone::bad}});
  if (policy.failed_request) {
    table.rows.push_back({"request", index_.trace().describe_request(*policy.failed_request)});
    table.rows.push_back({"needs", format_exact_size(policy.failed_request_size)});
  }
  if (!failure.limit.empty()) table.rows.push_back({"refused by", failure.limit});
  table.rows.push_back({"reserved", fmt::format("{} in {}", format_exact_size(end.reserved_bytes),
                                                format_counted(end.blocks, "block"))});
  table.rows.push_back({"live", format_exact_size(end.split.live_bytes)});
  table.rows.push_back(
      {"free",
       fmt::format("{}: {} stranded, {} idle", format_exact_size(end.free_bytes()),
                   format_size(end.split.stranded_bytes), format_size(end.split.idle_bytes))});
  table.rows.push_back({"largest hole", format_exact_size(end.largest_hole)});
  const bool is_page = medium_ == Medium::page;
  add_table(is_page ? "The failure of " + policy.result.policy : "The failure", std::move(table));
  document_.emplace_back(Link{"Explore the failure", pick_of(policy, end)});
  add_pinned(policy, end, "at the failure");
}

void Sections::add_snapshot(const PolicyProfile& policy, const Snapshot& snapshot,
                            const std::string& when) {
  const Breakdown& split = snapshot.split;
  Table table{{{"part", Align::left}, {"bytes"}, {"size"}, {"share"}, bar_column()}};
  const auto add_part = [&](const char* name, size_t part, uint64_t bytes) {
    std::vector<double> shares(part + 1);
    shares[part] = fraction(bytes, snapshot.reserved_bytes);
    Cell bar = bar_cell({shares[part]});
    bar.bar = shares;
    table.rows.push_back(
        {name, count_cell(bytes), size_cell(bytes), percent_cell(shares[part]), bar});
  };
  add_part("live", 0, split.live_bytes);
  add_part("padding", 1, split.padding_bytes);
  add_part("stranded", 2, split.stranded_bytes);
  add_part("idle", 3, split.idle_bytes);
  table.rows.push_back({{"held from the device", Tone::strong},
                        count_cell(snapshot.reserved_bytes, Tone::strong),
                        size_cell(snapshot.reserved_bytes),
                        "",
                        ""});
  add_table("Reserved memory " + when, std::move(table));

  std::string note =
      fmt::format("After {}: {}, and the largest hole is {}.", describe_event(snapshot.event),
                  format_counted(snapshot.blocks, "block"), format_size(snapshot.largest_hole));
  if (const auto& driver = policy.result.driver; driver) {
    const auto calls = std::ranges::find(driver->calls, "vkAllocateMemory", &DriverCall::name);
    note += fmt::format(
        " Over the run the driver saw {} for {}, and kept up to {} of host memory besides.",
        format_counted(calls == driver->calls.end() ? 0 : calls->count, "vkAllocateMemory call"),
        format_counted(policy.allocations.size(), "block"), format_size(driver->peak_host_bytes));
  }
  document_.emplace_back(Paragraph{note, Tone::faint});
}

void Sections::add_idle(const PolicyProfile& policy, const Snapshot& snapshot,
                        const std::string& when) {
  if (snapshot.idle_by_shape.empty()) return;
  add_list("Idle bytes by key " + when,
           {name_column(policy.keyed ? "key" : "last used by"),
            {"blocks"},
            {"idle"},
            {"requests"},
            {"hits"},
            {"hit again", Align::left}},
           snapshot.idle_by_shape, [&](const Share& idle) {
             const ShapeUse& use = policy.shapes[idle.key];
             return std::vector<Cell>{
                 shape_cell(idle.key),  count_cell(idle.count),
                 size_cell(idle.bytes), count_cell(use.requests),
                 count_cell(use.hits),  use.hit_again ? Cell("yes") : Cell("never", Tone::warning)};
           });
  const Amount never = policy.never_hit_again();
  if (never.count == 0) return;
  document_.emplace_back(Paragraph{
      fmt::format("{} of {} are never hit{}; they hold {} idle at the peak.",
                  format_count(never.count), format_counted(report_.trace.shapes.size(), "key"),
                  index_.phase_count() > 1 ? " again after the phase that made them" : "",
                  format_size(never.bytes))});
}

void Sections::add_pinned(const PolicyProfile& policy, const Snapshot& snapshot,
                          const std::string& when) {
  add_list(
      "What pins each block " + when,
      {{"block size"},
       {"made at"},
       {"free"},
       {"largest hole"},
       {"live requests"},
       {"pinned by, oldest first", Align::left, 110}},
      snapshot.pinned, [&](const PinnedBlock& block) {
        std::vector<std::string> pins;
        for (const uint32_t request : block.pins) {
          const uint32_t tag = index_.tag(request);
          pins.push_back(fmt::format("id {} ({}{}, event {})", id_of(request),
                                     tag == 0 ? "" : quote(index_.tag_name(tag)) + ", ",
                                     format_size(index_.bytes(request)), index_.born(request)));
        }
        if (block.live_requests > pins.size()) pins.emplace_back("…");
        Pick oldest = pick_of(policy, snapshot);
        oldest.emplace_back("request", std::to_string(block.pins.front()));
        return std::vector<Cell>{
            size_cell(block.size),           event_cell(block.acquired_event),
            size_cell(block.free_bytes),     size_cell(block.largest_hole),
            count_cell(block.live_requests), picking(join(pins, "; "), oldest)};
      });
}

void Sections::add_misses(const PolicyProfile& policy) {
  Ranking causes;
  uint64_t total = 0;
  for (uint32_t cause = 0; cause < kCauseCount; ++cause) {
    if (policy.misses[cause].count > 0) causes.push_back({policy.misses[cause], cause});
    total += policy.misses[cause].bytes;
  }
  if (causes.empty()) return;
  std::ranges::sort(causes, has_more_bytes);
  Table table{{{"cause", Align::left}, {"misses"}, {"allocated"}, bar_column()}};
  for (const Share& cause : causes) {
    table.rows.push_back({describe_cause(static_cast<Cause>(cause.key)), count_cell(cause.count),
                          size_cell(cause.bytes), bar_cell({fraction(cause.bytes, total)})});
  }
  add_table("Misses by cause", std::move(table));

  const auto add_ranking = [&](const char* by, const std::vector<MissShare>& ranking, auto name) {
    add_list(fmt::format("Misses by {}", by),
             {name_column(by), {"misses"}, {"allocated"}, {"main cause", Align::left}}, ranking,
             [&](const MissShare& share) {
               return std::vector<Cell>{name(share.key), count_cell(share.count),
                                        size_cell(share.bytes), describe_cause(share.main_cause())};
             });
  };
  add_ranking("tag", policy.misses_by_tag, [&](uint32_t tag) { return tag_cell(tag); });
  add_ranking("shape", policy.misses_by_shape, [&](uint32_t shape) { return shape_cell(shape); });
}

void Sections::add_allocations(const PolicyProfile& policy) {
  add_list("Largest device allocations",
           {{"block bytes"},
            {"at event"},
            name_column("for id"),
            name_column("tag"),
            name_column("shape"),
            {"requested"},
            {"required"},
            {"cause", Align::left}},
           policy.allocations, [&](const DeviceAllocation& allocation) {
             std::vector<Cell> row{count_cell(allocation.size), event_cell(allocation.event)};
             const uint32_t request = allocation.request;
             if (request == kNone) {
               row.insert(row.end(), {kNoValue, "", "", "", "", "no request was served"});
             } else {
               row.insert(row.end(),
                          {id_cell(request), tag_cell(index_.tag(request)),
                           shape_cell(index_.shape(request)), count_cell(index_.bytes(request)),
                           count_cell(allocation.required), describe_cause(allocation.cause)});
             }
             return row;
           });
}

}  // namespace vkpool
