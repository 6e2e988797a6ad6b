#include "core/units.h"

#include "support/helpers.h"

namespace vkpool::test {

TEST_CASE("sizes take every spelling of MB as 2^20") {
  for (const char* text :
       {"64MB", "64MiB", "64M", "64mb", " 64 MB ", "65536k", "67108864", "0.0625GB"}) {
    CHECK_EQ(parse_size(text), 67'108'864);
  }
  for (const char* text :
       {"", "-1", "MB", "1.5", "1,000", "64XB", "1.2.3MB", "2000PB", "99999999999999999999"}) {
    CHECK_NE(error_of([&] { parse_size(text); }), "no error");
  }
}

TEST_CASE("ratios compare exactly and refuse ambiguous numbers") {
  CHECK_EQ(parse_rate("90%").billionths, parse_rate("0.9").billionths);
  CHECK_EQ(parse_ratio("29%").compare(29, 100), 0);  // 0.29 * 100 is below 29 in doubles.
  CHECK_EQ(parse_ratio("29%").compare(30, 100), 1);
  CHECK_EQ(parse_ratio("250%").compare(2, 1), -1);
  CHECK_HAS(error_of([] { parse_rate("90"); }), "write 90%");
  CHECK_HAS(error_of([] { parse_rate("101%"); }), "above 100%");
  CHECK_HAS(error_of([] { parse_rate("nan"); }), "0.1 or 10%");
}

TEST_CASE("formatting never hides a small value or a miss") {
  CHECK_EQ(format_count(1'234'567), "1,234,567");
  CHECK_EQ(format_mb(1536 * kMB), "1,536.0");
  CHECK_EQ(format_mb(4096), "0.004");
  CHECK_EQ(format_mb(1), "<0.001");
  CHECK_EQ(format_percent(0.999999), "99.99%");
  CHECK_EQ(format_percent(1), "100.00%");
}

}  // namespace vkpool::test
