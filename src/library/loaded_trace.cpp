#include <mutex>

#include "backend/backend.h"
#include "runtime/guarded.h"
#include "trace/load.h"
#include "vkpool/replay.h"

namespace vkpool {
namespace {

Replayed replay_named(const Trace& trace, const NamedPolicy& policy,
                      const ReplaySettings& settings) {
  // vkpool's own instance keeps its functions in volk's globals, so only one may exist at a time.
  static std::mutex own_instance;
  std::unique_lock lock(own_instance, std::defer_lock);
  if (parse_device(settings.device).real) lock.lock();
  Result result =
      Backend({}, settings.device, settings.verify)
          .run(trace, policy, {settings.budget, settings.check, settings.verify, settings.warmup});
  return {std::move(result.figures), std::move(result.failure), result.failed_event,
          std::move(result.device), result.binds};
}

}  // namespace

Outcome<LoadedTrace> LoadedTrace::load(const std::string& path, bool lenient) {
  return guarded<Outcome<LoadedTrace>>([&] {
    return LoadedTrace(std::make_shared<const Trace>(load_trace(path, {.lenient = lenient})));
  });
}

const std::string& LoadedTrace::name() const { return trace_->name; }

const std::vector<std::string>& LoadedTrace::warnings() const { return trace_->warnings; }

Outcome<Replayed> LoadedTrace::replay(const std::string& policy,
                                      const ReplaySettings& settings) const {
  return guarded<Outcome<Replayed>>(
      [&] { return replay_named(*trace_, parse_named_policy(policy), settings); });
}

Outcome<Replayed> LoadedTrace::replay(const PolicyFactory& policy,
                                      const ReplaySettings& settings) const {
  return guarded<Outcome<Replayed>>([&] {
    if (!policy.create) fail("the PolicyFactory has no `create`");
    return replay_named(*trace_, {"", policy}, settings);
  });
}

}  // namespace vkpool
