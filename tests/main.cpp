#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <span>

#include "core/text.h"
#include "support/drivers.h"

int main(int argc, char** argv) {
  for (std::string_view argument : std::span(argv, argc)) {
    if (vkpool::remove_prefix(argument, "--driver=")) vkpool::test::TestDriver::chosen = argument;
  }
  return doctest::Context(argc, argv).run();
}
