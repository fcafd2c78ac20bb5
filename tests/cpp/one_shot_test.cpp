#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(OneShot);

TEST_P(OneShot, ALinearTableHasValuesAndSlopes) {
  const OneShotSpline f({put({0, 1, 3}), Uniform{0, 1, 2}}, put({0, 10, 1, 11, 5, 15}, {3, 2}));
  const MutableArrayView points = put({2, 0.5, -1, 0}, {2, 2}), terms = blank({2, 2});
  expect_near(evaluate(f, points), {8, -1});
  const Slopes slopes[] = {0b01, 0b10}, beyond[] = {0b01, 0b100};
  f.derivatives_at(points, slopes, terms);
  expect_near(get(terms), {2, 10, 1, 10});
  EXPECT_THROW(f.derivatives_at(points, beyond, terms), std::invalid_argument);
  EXPECT_THROW(f(points, terms), std::invalid_argument);
}

TEST_P(OneShot, ANaturalCubicHasItsExactCoefficients) {
  const Grid grid = {Uniform{0, 2, 5}};
  const MutableArrayView values = put({1, 3, 2, 5, 4});
  const MutableArrayView coefficients = blank(natural_cubic_shape(grid, values));
  fit_natural_cubic(grid, values, coefficients);
  expect_near(get(coefficients), {-121 / 56., 1, 233 / 56., 20 / 56., 359 / 56., 4, 89 / 56.});
  const OneShotSpline f(grid, coefficients, {.degree = 3, .outside = Outside::kClamp});
  expect_near(evaluate(f, put({-1, 0.5, 1.5}, {3, 1})), {1, 3, 5});
}

}  // namespace knotwork::test
