#include "advice/torch_settings.h"

#include <algorithm>
#include <utility>

#include "core/units.h"

namespace vkpool {
namespace {

/// A twentieth is worth a setting, and so is a smaller share of a large card.
bool is_worth_having(uint64_t before, uint64_t after) {
  return after < before && before - after >= std::clamp(before / 20, 4 * kMB, 512 * kMB);
}

/// Returns std::nullopt if the trial fails, or is clearly worse, on any trace.
std::optional<uint64_t> total_of_trial(const std::vector<const Result*>& models, size_t number) {
  uint64_t total = 0;
  for (const Result* model : models) {
    const TorchTrial& trial = model->torch_trials[number];
    if (!trial.finished ||
        is_worth_having(trial.peak_reserved_bytes, model->figures.peak_reserved_bytes))
      return std::nullopt;
    total += trial.peak_reserved_bytes;
  }
  return total;
}

}  // namespace

std::optional<TorchAdvice> advise_on_torch(const std::vector<const TraceRun*>& traces) {
  std::vector<const Result*> models;
  for (const TraceRun* trace : traces) {
    const auto model = std::ranges::find_if(trace->results, [](const Result& result) {
      return result.torch_trials.size() == kTorchTrials.size();
    });
    if (model == trace->results.end()) return std::nullopt;
    // A profile has no addresses to check the model by, but it has the total.
    if (const Result* yours = trace->recorded();
        yours != nullptr &&
        !is_faithful(model->figures.peak_reserved_bytes, yours->figures.peak_reserved_bytes))
      return TorchAdvice{TorchAdvice::Kind::withheld};
    models.push_back(&*model);
  }
  if (models.empty()) return std::nullopt;

  TorchAdvice advice;
  for (const Result* model : models) {
    advice.live_bytes += model->figures.peak_live_bytes;
    advice.current_bytes += model->figures.peak_reserved_bytes;
  }
  if (std::ranges::all_of(traces,
                          [](const TraceRun* trace) { return trace->recorded() != nullptr; })) {
    for (const TraceRun* trace : traces)
      advice.recorded_bytes += trace->recorded()->figures.peak_reserved_bytes;
  }
  advice.best_bytes = advice.current_bytes;
  std::optional<size_t> best;
  for (size_t trial = 0; trial < kTorchTrials.size(); ++trial) {
    const std::optional<uint64_t> total = total_of_trial(models, trial);
    // A stronger setting must be clearly better than a milder one.
    if (!total || !is_worth_having(advice.best_bytes, *total)) continue;
    advice.best_bytes = *total;
    best = trial;
  }
  if (!best) {
    advice.kind = is_worth_having(advice.current_bytes, advice.live_bytes)
                      ? TorchAdvice::Kind::none_helps
                      : TorchAdvice::Kind::no_room;
    return advice;
  }
  advice.best = models.front()->torch_trials[*best];
  advice.hoped_bytes = std::exchange(advice.best_bytes, 0);
  for (const Result* model : models) {
    const TorchTrial& trial = model->torch_trials[*best];
    advice.settings_differ = advice.settings_differ || trial.conf != advice.best.conf;
    advice.best_bytes += std::max(trial.peak_reserved_bytes,
                                  model->model_check ? model->model_check->older_bytes : 0);
  }
  advice.kind = is_worth_having(advice.current_bytes, advice.best_bytes)
                    ? TorchAdvice::Kind::set
                    : TorchAdvice::Kind::worth_trying;
  return advice;
}

}  // namespace vkpool
