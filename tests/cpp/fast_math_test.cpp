// Compiled with -ffast-math, as a simulation that holds a view may be.
#include <gtest/gtest.h>

#include <bit>

#include "knotwork/knotwork.h"

namespace knotwork::test {

namespace {

double nan_at_run_time() {
  const volatile std::uint64_t bits = 0x7ff8ULL << 48;
  return std::bit_cast<double>(std::uint64_t{bits});
}

bool has_nan_bits(double number) {
  const volatile auto bits = std::bit_cast<std::uint64_t>(number);
  return bits << 1 > 0x7ffULL << 53;
}

}  // namespace

TEST(FastMath, AViewSkipsHoles) {
  const std::vector<double> values = {4, nan_at_run_time(), nan_at_run_time(), 9};
  const Interpolator f({Uniform{0, 3, 4}}, values, {.skipna = 0});
  const auto view = f.view<double, 1, 1>();
  EXPECT_DOUBLE_EQ(view(0.5), 4);
  EXPECT_DOUBLE_EQ(view(2.25), 9);
  EXPECT_TRUE(has_nan_bits(view(1.5)));
}

TEST(FastMath, ANaNCoordinateGivesNaN) {
  const std::vector<double> nodes = {0, 1, 2.5, 3}, values = {4, 7, 8, 9};
  for (const auto& axis : Grid{Uniform{0, 3, 4}, nodes}) {
    const Interpolator line({axis}, values, {.outside = Outside::kClamp}),
        cubic({axis}, values, {.method = Method::kCubic, .fill = 0});
    EXPECT_TRUE(has_nan_bits(line.view<double, 1, 1>()(nan_at_run_time())));
    EXPECT_TRUE(has_nan_bits(cubic.view<double, 1, 3>()(nan_at_run_time())));
    EXPECT_EQ((line.view<double, 1, 1>()(1)), 7);
  }
}

}  // namespace knotwork::test
