#include "advice/torch_check.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"
#include "engine/recorded.h"
#include "engine/replay.h"
#include "policy/registry.h"
#include "policy/torch/model.h"
#include "sim/sim_device.h"

namespace vkpool {
namespace {

std::string describe_difference(const Trace& trace, const TorchMatch::Difference& difference) {
  const auto action = [](uint64_t growth) {
    return growth == 0 ? "used memory that it had" : "took " + format_size(growth) + " more";
  };
  const std::string request = trace.describe_request(difference.request);
  if (difference.request < trace.torch->older_requests)
    return fmt::format(
        " They part before the history: the request with {} fits no recorded segment.", request);
  if (difference.recorded_growth == difference.model_growth)
    return fmt::format(" They part at the request with {}, where they chose different free blocks.",
                       request);
  return fmt::format(" They part at the request with {}, where PyTorch {} and the model {}.",
                     request, action(difference.recorded_growth), action(difference.model_growth));
}

std::string likely_cause(const TorchHistory& history) {
  const std::vector<std::string> keys = unmodelled_keys(history.conf);
  if (!keys.empty())
    return fmt::format(" The program sets {}, which the model does not know.",
                       printable(join(keys)));
  return " The program may have had a memory limit, a setting that the snapshot does not list, or "
         "a release of PyTorch with other rules.";
}

}  // namespace

void check_torch_model(Trace& trace) {
  if (!trace.torch || trace.reservations.empty() ||
      trace.torch->older_requests == trace.requests.size())
    return;
  const TorchHistory& history = *trace.torch;
  TorchMatch match;
  SimDevice device;
  const Result model =
      replay(trace, torch_model_for(kTorchModel, history, &match), device, {.check = false});
  ModelCheck check{history.conf, trace.requests.size() - history.older_requests, match.matched,
                   replay_recorded(trace, device.info(), {}).figures.peak_reserved_bytes,
                   model.figures.peak_reserved_bytes};
  for (uint32_t segment = 0; segment < history.older_segments; ++segment)
    check.older_bytes += history.segments[segment].size;

  check.text =
      check.matches_peak()
          ? fmt::format(
                "The model of PyTorch's allocator reproduces this snapshot's peak of {}, and",
                format_size(check.recorded_bytes))
          : fmt::format(
                "The model of PyTorch's allocator needs {} where this snapshot reserved {}. It "
                "reproduces",
                format_size(check.model_bytes), format_size(check.recorded_bytes));
  check.text += check.matched == check.requests
                    ? " the address of every request."
                    : fmt::format(" {} of {} addresses.", format_count(check.matched),
                                  format_count(check.requests));
  if (match.first_difference) check.text += describe_difference(trace, *match.first_difference);
  if (!check.matches_peak()) {
    check.text += likely_cause(history);
    trace.caveats.push_back(
        {caveat_kind::kModelDiffers, check.text, check.supports_advice() ? 0 : kUnknownBytes});
  }
  trace.model_check = std::move(check);
}

}  // namespace vkpool
