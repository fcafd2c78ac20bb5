#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Polynomials);

TEST_P(Polynomials, OneVariable) {
  // x^2 - 1, expanded about -2 and about 0.
  const PPoly p(put({1, 1, -4, 0, 3, -1}, {3, 2}), std::vector<double>{-2, 0, 2});
  const MutableArrayView x = put({-3, -0.5, 2}), integral = blank({});
  expect_near(evaluate(p, x), {8, -0.75, 3});
  expect_near(evaluate(p.with_extrapolate(Extrapolate::kNaN), x), {NAN, -0.75, 3});
  expect_near(evaluate(p.with_extrapolate(Extrapolate::kPeriodic), x), {0, -0.75, 3});
  expect_near(evaluate(p.derivative(), x), {-6, -1, 4});
  expect_near(evaluate(p.antiderivative(), x), {-16 / 3., 9 / 8., 4 / 3.});
  p.integrate(3, 0, integral);
  expect_near(get(integral), {-6});
  expect_near(p.roots()[0], {-1, 1});
  expect_near(p.solve(8)[0], {-3, 3});
  expect_near(evaluate(p.extend(put({5}, {1, 1}), put({4})), x), {8, -0.75, 5});
}

TEST_P(Polynomials, TwoVariables) {
  // (2x + 1) y on the unit square.
  const std::vector<double> ends = {0, 1};
  const NdPPoly p(put({2, 0, 1, 0}, {2, 2, 1, 1}), {ends, ends});
  const MutableArrayView points = put({0.5, 0.25, 1.5, -0.75}, {2, 2}), integral = blank({});
  expect_near(evaluate(p, points), {0.5, -3});
  expect_near(evaluate(p.with_extrapolate(Extrapolate::kPeriodic), points), {0.5, 0.5});
  expect_near(evaluate(p.derivative({1, -1}), points), {0.0625, 0.5625});
  expect_near(evaluate(p.integrate_1d(0, 2, -1), put({0, 1})), {2, 6});
  p.integrate({{0, 1}, {0, 2}}, integral);
  expect_near(get(integral), {4});
  EXPECT_THROW(NdPPoly(p.coefficients(), {ends, std::vector<double>{1, 0}}), std::invalid_argument);
}

TEST_P(Polynomials, ConstantsAreCarriedAlongALongLine) {
  constexpr int kPieces = 3000;
  std::vector<double> x(kPieces + 1);
  for (int i = 0; i <= kPieces; ++i) x[i] = i;
  const PPoly ones(put(std::vector<double>(kPieces, 1), {1, kPieces}), x);
  expect_near(evaluate(ones.antiderivative(), put(x)), x, 0);
}

}  // namespace knotwork::test
