// Planted faults in the use of views, and the limits that the ledger puts on them.

#include "core/units.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

constexpr uint64_t kPage = 64 * kKB;

/// What a planted policy has at hand for one request. Blocks 0 and 1 have four pages each.
struct Turn {
  Placement bind(const std::vector<PageRun>& runs) const {
    return Placement::in_view(backing.sparse()->bind_view(view_class, runs).value_or(99));
  }

  Backing& backing;
  uint8_t view_class;
};

using Move = std::function<Placement(const Turn&)>;

/// Answers the Nth request with the Nth move, legal or not.
class PlantedViews final : public Policy {
 public:
  PlantedViews(Backing& backing, std::vector<Move> moves)
      : backing_(backing), moves_(std::move(moves)) {}

  std::optional<Placement> allocate(const Request& request) override {
    for (int block = 0; served_ == 0 && block < 2; ++block) backing_.acquire(4 * kPage);
    return moves_.at(served_++)({backing_, request.view_class});
  }
  void deallocate(const Placement& /*placement*/) override {}

 private:
  Backing& backing_;
  std::vector<Move> moves_;
  size_t served_ = 0;
};

/// "EVENT: MESSAGE" for a corrupt run, else its status.
std::string verdict_on_moves(const std::string& text, const std::vector<Move>& moves,
                             bool check = true) {
  SimDevice device;
  const PolicyFactory policy{
      [&](Backing& backing) { return std::make_unique<PlantedViews>(backing, moves); }};
  const Result result = replay(load_text(text.starts_with('{') ? text : events(text)), policy,
                               device, {.check = check});
  if (result.status() != Status::corrupt) return std::string(to_string(result.status()));
  return std::to_string(result.failed_event) + ": " + result.failure->message;
}

Move binding(const std::vector<PageRun>& runs) {
  return [runs](const Turn& turn) { return turn.bind(runs); };
}

Move answering(Placement placement) {
  return [placement](const Turn&) { return placement; };
}

const Move kSecondPages = binding({{0, kPage, kPage}, {1, kPage, kPage}});

TEST_CASE("the checker catches a missing bind") {
  for (const bool check : {true, false}) {
    CHECK_EQ(verdict_on_moves("a=128KB", {kSecondPages}, check), "ok");
    CHECK_HAS(verdict_on_moves("a=131073", {kSecondPages}, check),
              "bytes 131072 to 131072 are not bound");
    CHECK_HAS(verdict_on_moves("a=1 b=1", {kSecondPages, answering(Placement::in_view(1))}, check),
              "view 1 does not exist");
    CHECK_HAS(verdict_on_moves("a=1", {binding({})}, check), "bound a view to no pages");
  }
}

TEST_CASE("the checker catches a page that serves two requests") {
  CHECK_EQ(verdict_on_moves("a=128KB b=64KB", {kSecondPages, binding({{1, 0, kPage}})}), "ok");
  CHECK_HAS(verdict_on_moves("a=128KB b=128KB", {kSecondPages, binding({{1, 0, 2 * kPage}})}),
            "under view 1, in block 1, bytes 0 to 131071 overlap");
  CHECK_HAS(verdict_on_moves("a=128KB b=1", {kSecondPages, answering({1, 2 * kPage - 64})}),
            "overlap");
  CHECK_HAS(verdict_on_moves("a=1 b=128KB", {answering({1, kPage + 64}), kSecondPages}),
            "under view 0, in block 1");
  CHECK_HAS(verdict_on_moves("a=128KB", {binding({{0, 0, kPage}, {0, 0, kPage}})}), "overlap");
  CHECK_HAS(verdict_on_moves("a=1 b=1", {kSecondPages, answering(Placement::in_view(0))}, false),
            "view 0 already holds a live request");
}

TEST_CASE("memory under an idle view, or past a view's request, is free for others") {
  CHECK_EQ(verdict_on_moves("a=128KB -a b=64KB", {kSecondPages, answering({1, kPage})}), "ok");
  CHECK_EQ(verdict_on_moves("a=65KB b=1", {kSecondPages, answering({1, kPage + kKB})}), "ok");
  CHECK_HAS(verdict_on_moves("a=128KB -a b=1 c=128KB", {kSecondPages, answering({1, kPage}),
                                                        answering(Placement::in_view(0))}),
            "3: id 'c'");
}

TEST_CASE("the checker catches a view that is used after its memory was released") {
  const Move releasing = [](const Turn& turn) {
    turn.backing.release(1);
    return Placement::in_view(0);
  };
  const Move destroying = [](const Turn& turn) {
    turn.backing.sparse()->destroy_view(0);
    turn.backing.release(1);
    return Placement::in_view(0);
  };
  for (const bool check : {true, false}) {
    CHECK_HAS(verdict_on_moves("a=1 -a b=128KB", {kSecondPages, releasing}, check),
              "released block 1 while view 0 is bound to it");
    CHECK_HAS(verdict_on_moves("a=1 -a b=128KB", {kSecondPages, destroying}, check),
              "view 0 does not exist");
    CHECK_HAS(verdict_on_moves("a=1 b=128KB", {kSecondPages, destroying}, check),
              "destroyed view 0 with a live request in it");
  }
}

TEST_CASE("the checker catches a bind that Vulkan forbids") {
  CHECK_HAS(verdict_on_moves("a=1", {binding({{2, 0, kPage}})}), "block 2, which it does not hold");
  CHECK_HAS(verdict_on_moves("a=1", {binding({{0, 64, kPage}})}), "are not whole pages");
  CHECK_HAS(verdict_on_moves("a=1", {binding({{0, 0, kPage + 64}})}), "are not whole pages");
  CHECK_HAS(verdict_on_moves("a=1", {binding({{0, 3 * kPage, 2 * kPage}})}), "has 262,144 bytes");
}

TEST_CASE("the checker catches a view that cannot be the request's resource") {
  const std::vector<Move> again{kSecondPages, answering(Placement::in_view(0))};
  CHECK_HAS(verdict_on_moves(
                events("a=1 -a") + R"({"op":"alloc","id":1,"size":1,"usage":["index"]})", again),
            "and the request needs class");
  CHECK_HAS(
      verdict_on_moves(
          events("a=1 -a") + R"({"op":"alloc","id":1,"image":{"extent":[8,1],"format":"R8_UINT"}})",
          again),
      "no view can serve this request");
}

}  // namespace
}  // namespace vkpool::test
