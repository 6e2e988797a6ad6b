#include "verdict/torch_advice.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"

namespace vkpool {

std::string describe_conf(const std::string& conf) {
  return fmt::format("PYTORCH_ALLOC_CONF={} (PYTORCH_CUDA_ALLOC_CONF in older releases)",
                     shell_word(printable(conf)));
}

namespace {

std::string describe_by_model(const TorchAdvice& advice) {
  using Kind = TorchAdvice::Kind;
  if (advice.kind == Kind::withheld)
    return "There is no advice on PyTorch's settings, because the model of its allocator does not "
           "reproduce what was recorded.";
  if (advice.kind == Kind::no_room)
    return fmt::format(
        "No setting of PyTorch's allocator helps, because live tensors already fill {} of "
        "the {} that it reserves.",
        format_size(advice.live_bytes), format_size(advice.current_bytes));
  if (advice.kind == Kind::none_helps) {
    return fmt::format(
        "No setting of PyTorch's allocator helps, because none of the {} that were tried, "
        "expandable_segments among them, clearly lowers the {} that it reserves. Live tensors fill "
        "{} of that.",
        kTorchTrials.size(), format_size(advice.current_bytes),
        format_percent(fraction(advice.live_bytes, advice.current_bytes)));
  }
  const char* const several =
      advice.settings_differ
          ? " The traces have different settings, and this line keeps those of the first."
          : "";
  if (advice.kind == Kind::worth_trying) {
    return fmt::format(
        "Try {}. With it the recorded part alone needs {}, where your allocator holds {}. The "
        "saving is unknown, because it took that memory before the history began.{}",
        describe_conf(advice.best.conf), format_size(advice.hoped_bytes),
        format_size(advice.current_bytes), several);
  }
  const uint64_t saving = advice.current_bytes - advice.best_bytes;
  return fmt::format(
      "Set {}. PyTorch's CUDA allocator then reserves {} and not {}, which saves {} ({}).{}{}",
      describe_conf(advice.best.conf), format_size(advice.best_bytes),
      format_size(advice.current_bytes), format_size(saving),
      format_percent(fraction(saving, advice.current_bytes)),
      advice.hoped_bytes < advice.best_bytes
          ? fmt::format(" It may come down to {}, if the work before the history needs no more.",
                        format_size(advice.hoped_bytes))
          : "",
      several);
}

}  // namespace

std::string describe_advice(const TorchAdvice& advice) {
  if (advice.recorded_bytes == 0 || advice.recorded_bytes == advice.current_bytes)
    return describe_by_model(advice);
  return fmt::format("{} Those are the model's figures, and the real allocator reserved {}.",
                     describe_by_model(advice), format_size(advice.recorded_bytes));
}

std::optional<std::string> describe_match(const std::optional<ModelCheck>& check) {
  return check && check->matches_peak() ? std::optional(check->text) : std::nullopt;
}

}  // namespace vkpool
