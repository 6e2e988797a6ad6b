#include "tune/space.h"

#include "core/text.h"
#include "support/helpers.h"

namespace vkpool::test {
namespace {

std::string values_tried(const std::string& policy, const std::string& varied,
                         uint64_t trials = 256) {
  return join(make_space(policy, {varied}, trials).axes.at(0).values, " ");
}

TEST_CASE("a range is as fine as the trials allow, in round values") {
  CHECK_EQ(values_tried("bump", "chunk=1MB..8MB"), "1MB 2MB 3MB 4MB 5MB 6MB 7MB 8MB");
  CHECK_EQ(values_tried("bump", "chunk=1MB..16MB", 8), "1MB 2MB 3MB 4MB 6MB 8MB 12MB 16MB");
  CHECK_EQ(values_tried("bump", "Chunk = 1m..2m:512k"), "1MB 1536KB 2MB");
  CHECK_EQ(values_tried("bump", "chunk=1MB,1024KB|3MB"), "1MB 3MB");
  CHECK_EQ(values_tried("buddy", "block=1MB..8MB"), "1MB 2MB 4MB 8MB");
  CHECK_EQ(values_tried("size-multimap", "max-slack=off,10%..50%", 5), "off 10% 16% 32% 50%");
  CHECK_EQ(values_tried("halide-block", "min_block", 10),
           "4096 1MB 2MB 4MB 8MB 16MB 32MB 64MB 128MB 256MB");
}

TEST_CASE("options that the user set stay, unless they are varied") {
  CHECK_EQ(join(make_space("bump:trim,chunk=8MB", {"chunk=1MB,2MB"}, 9).policies(), " "),
           "bump:trim,chunk=8MB bump:trim,chunk=1MB bump:trim,chunk=2MB");
  CHECK_EQ(
      make_space("torch-caching:max_split_size_mb=64", {}, 9).settings.at(1).policy,
      "torch-caching:max_split_size_mb=64,roundup_power2_divisions=off,expandable_segments=true");
}

TEST_CASE("too many combinations are sampled, with the defaults among them") {
  const Space space = make_space("adaptive", {}, 7);
  CHECK_EQ(space.settings.size(), 7);
  CHECK_EQ(space.combinations(), 6 * 5 * 3 * 3);
  CHECK_EQ(std::ranges::count(space.settings, 0, &Space::Setting::changes), 1);
}

TEST_CASE("a bad --vary is explained") {
  for (const auto& [varied, cause] : {std::pair("chnk=1MB", "did you mean 'chunk'"),
                                      {"chunk=8MB..1MB", "backwards"},
                                      {"chunk=", "no values"},
                                      {"chunk=1..4MB", "a unit too"},
                                      {"chunk=1B..1GB:1", "larger step"},
                                      {"chunk=1MB..2MB:0", "larger step"},
                                      {"grow=0..1", "no range"},
                                      {"alignment", "declares no range"},
                                      {"chunk=1MB,grow=false", "repeat --vary"},
                                      {"chunk=1MB..", "--vary chunk"}}) {
    CHECK_HAS(error_of([text = varied] { values_tried("bump", text); }), cause);
  }
  CHECK_HAS(error_of([] { make_space("direct", {}, 9); }), "no options to tune");
}

}  // namespace
}  // namespace vkpool::test
