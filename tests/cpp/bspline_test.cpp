#include <numeric>

#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(BSplines);

TEST_P(BSplines, OneVariable) {
  // x^2 on [0, 2].
  const BSpline square(std::vector<double>{0, 0, 0, 1, 2, 2, 2}, put({0, 0, 2, 4}), 2);
  const MutableArrayView x = put({-0.5, 1, 2}), integral = blank({});
  expect_near(evaluate(square, x), {0.25, 1, 4});
  expect_near(evaluate(square.with_extrapolate(Extrapolate::kNaN), x), {NAN, 1, 4});
  expect_near(evaluate(square.with_extrapolate(Extrapolate::kPeriodic), x), {2.25, 1, 0});
  expect_near(evaluate(square.derivative(), x), {-1, 2, 4});
  expect_near(evaluate(square.antiderivative(), x), {-1 / 24., 1 / 3., 8 / 3.});
  expect_near(evaluate(square.insert_knot(0.5, 2), x), {0.25, 1, 4});
  square.integrate(3, 0, integral);
  expect_near(get(integral), {-9});
}

TEST_P(BSplines, TwoVariables) {
  // (2x + 1) y on the unit square.
  const std::vector<double> t = {0, 0, 1, 1};
  const NdBSpline spline({t, t}, put({0, 1, 0, 3}, {2, 2}), {1, 1});
  const MutableArrayView points = put({0.5, 0.25, 1.5, -0.75}, {2, 2});
  expect_near(evaluate(spline, points), {0.5, -3});
  expect_near(evaluate(spline.with_extrapolate(Extrapolate::kPeriodic), points), {0.5, 0.5});
  expect_near(evaluate(spline.derivative({1, 0}), points), {0.5, -1.5});
  EXPECT_THROW(NdBSpline({t, t}, spline.coefficients(), {1, 0}), std::invalid_argument);
}

KNOTWORK_TEST_ON_EACH_DEVICE(Fits);

TEST_P(Fits, ReproduceACubic) {
  const std::vector<double> x = {-1, 0, 0.5, 2, 3}, cubes = {-8, 0.001, 15.625};
  const MutableArrayView y = put({-1, 0, 0.125, 8, 27}), points = put({-2, 0.1, 2.5});
  const SplineEnds exact{.first = {{1, put({3}, {})}}, .last = {{2, put({18}, {})}}};
  for (const SplineEnds& ends : {SplineEnds{}, exact}) {
    expect_near(evaluate(cubic_spline(x, y, ends), points), cubes);
    expect_near(evaluate(make_interp_spline(x, y, {.ends = ends}), points), cubes);
  }
  const PPoly hermite = cubic_hermite_spline(x, y, put({3, 0, 0.75, 12, 27}));
  expect_near(evaluate(hermite, points), cubes);
  expect_near(evaluate(BSpline::from_power_basis(hermite, CubicKnots::kNotAKnot), points), cubes);
}

TEST_P(Fits, LongPeriodicCubicsAgreeInBothBases) {
  std::vector<double> x = random_numbers(3000, 0.5, 1.5), y = random_numbers(3000);
  std::partial_sum(x.begin(), x.end(), x.begin());
  y.back() = y.front();
  const PPoly pieces = cubic_spline(x, put(y), {.periodic = true});
  const BSpline spline = make_interp_spline(x, put(y), {.ends = {.periodic = true}});
  const MutableArrayView points = put(random_numbers(500, x.front(), x.back()));
  expect_near(evaluate(spline, put(x)), y);
  expect_near(evaluate(spline, points), evaluate(pieces, points));
}

TEST_P(Fits, LocalSlopesDoNotOvershootAStep) {
  const std::vector<double> x = {0, 1, 2, 3, 4, 5}, expected = {0, 0.5, 1};
  const MutableArrayView y = put({0, 0, 0, 1, 1, 1}), points = put({1.5, 2.5, 3.5});
  expect_near(evaluate(pchip_interpolator(x, y), points), expected);
  expect_near(evaluate(akima_interpolator(x, y, {.modified = true}), points), expected);
  EXPECT_THROW(pchip_interpolator(y, y), std::invalid_argument);
}

}  // namespace knotwork::test
