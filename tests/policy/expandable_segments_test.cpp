#include "policy/registry.h"
#include "support/audit_device.h"
#include "support/placed.h"

namespace vkpool::test {
namespace {

constexpr const char* kExpandablePolicy = "torch-caching:expandable_segments=true";

// Pages are numbered as they are backed, so "2@10" is 10 MB into the third.
TEST_CASE("expandable segments follow the worked examples") {
  const auto run = [](const char* script, const ReplayOptions& options = {}) {
    return actions(script, kExpandablePolicy, kMB, options);
  };
  CHECK_EQ(run("a=15MB b=15MB c=15MB"), "+20 0@0 +20 0@15 +20 1@10");
  CHECK_EQ(run("a=512KB b=1MB c=1MB"), "+2 0@0 0@0.5 +2 0@1.5");
  // The smaller hole is passed over, because it can still grow.
  CHECK_EQ(run("a=12MB b=2MB -a c=4MB"), "+20 0@0 0@12 0@0");
  CHECK_EQ(run("a=10MB b=50MB c=10MB -b clear d=25MB"),
           "+20 0@0 +20 +20 0@10 +20 3@0 -20 -20 +20 0@10");
  CHECK_EQ(run("a=40MB b=5MB c=40MB -a d=50MB", {.budget = 100 * kMB}),
           "+20 +20 0@0 +20 2@0 +20 +20 2@5 -20 -20 +20 +20 4@5");
  CHECK_EQ(run("a=20MB b=15MB c=10MB d=15MB e=10MB -a clear -c -d clear -b f=55MB"),
           "+20 0@0 +20 1@0 +20 1@15 2@5 +20 3@0 -20 -20 +20 +20 4@0");
}

TEST_CASE("a page that a request only runs into is in use, and not idle") {
  const Figures figures = simulate("a=50MB b=5MB -b", kExpandablePolicy).figures;
  CHECK_EQ(figures.available, 0);
  CHECK_EQ(figures.at_peak.idle_bytes, 0);
  CHECK_EQ(simulate("a=50MB -a", kExpandablePolicy).figures.available, 3);
  CHECK_EQ(simulate("a=100000GB", kExpandablePolicy).status(), Status::out_of_memory);
}

TEST_CASE("expandable segments need a simulated device") {
  AuditDevice device;
  const Result result = replay(load_text(events("a=1MB")), parse_policy(kExpandablePolicy), device);
  CHECK_HAS(result.failure.value().message, "use -d sim");
}

/// Puts each request at the end of a new block of 128 bytes, and goes on in the first block of all.
class Overrunner final : public Policy {
 public:
  explicit Overrunner(Backing& backing)
      : backing_(backing), shared_{backing.acquire(128).value()} {}
  std::optional<Placement> allocate(const Request& /*request*/) override {
    backing_.continue_in(shared_);
    return Placement{backing_.acquire(128).value(), 64};
  }
  void deallocate(const Placement& /*placement*/) override {}

 private:
  Backing& backing_;
  std::vector<BlockId> shared_;
};

TEST_CASE("the checker follows a request into its further blocks") {
  const auto failure = [](const char* script) {
    SimDevice device;
    const Result result =
        replay(load_text(events(script)),
               {[](Backing& backing) { return std::make_unique<Overrunner>(backing); }}, device);
    return result.failure ? result.failure->message : "legal";
  };
  CHECK_EQ(failure("a=192 -a b=128"), "legal");
  CHECK_HAS(failure("a=128 b=128"), "overlap");
  CHECK_HAS(failure("a=256"), "run past the end");
  CHECK_HAS(failure("a=64"), "does not run past the end");
}

}  // namespace
}  // namespace vkpool::test
