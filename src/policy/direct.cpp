// No pool at all: the baseline. Offset 0 of a device allocation meets every alignment, so nothing
// is added to the size.

#include "policy/registry.h"

namespace vkpool {
namespace {

class Direct final : public Policy {
 public:
  Direct(Backing& backing, const Options& /*options*/) : backing_(backing) {}

  std::optional<Placement> allocate(const Request& request) override {
    const auto block = backing_.acquire_dedicated(request.size);
    return block ? std::optional(Placement{*block}) : std::nullopt;
  }

  void deallocate(const Placement& placement) override { backing_.release(placement.block); }

 private:
  Backing& backing_;
};

}  // namespace

PolicyInfo direct_policy() {
  return {
      .name = "direct",
      .summary = "One device allocation for each request, freed on return: the baseline.",
      .configure = factory_of<Direct>,
  };
}

}  // namespace vkpool
