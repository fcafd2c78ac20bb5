#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Transposes);

TEST_P(Transposes, TheStepsOfAnInterpolatorComposeAndHaveAdjoints) {
  const std::vector<double> uneven = {0, 0.1, 0.4, 0.5, 0.9, 1};
  const Grid grid = {Uniform{0, 1, 7}, uneven};
  const InterpolatorOptions options{.method = Method::kCubic};
  const LinearMaps maps(grid, options, KnotRule::kFitted, GetParam());
  const auto random = [&](const Dims& shape) {
    return put(random_numbers(element_count(shape)), shape);
  };
  const MutableArrayView values = random(maps.node_counts());
  const MutableArrayView coefficients = blank(maps.coefficient_counts());
  const MutableArrayView sums = blank(coefficients.shape), gradient = blank(values.shape);
  const Interpolator f(grid, values, options);
  maps.fit(values, coefficients);
  const auto expect_adjoint = [&](const ArrayView& result, const ArrayView& cotangent) {
    maps.fit_transposed(sums, gradient);
    EXPECT_NEAR(dot(get(result), get(cotangent)), dot(get(values), get(gradient)), 1e-9);
  };

  const MutableArrayView points = put(random_numbers(100, 0, 1), {50, 2});
  const MutableArrayView found = blank({50}), expected = blank({50}), weights = random({50});
  maps.sample(coefficients, points, {1, 0}, found);
  f.derivative_at(points, {1, 0}, expected);
  expect_near(get(found), get(expected));
  maps.splat(weights, points, {1, 0}, sums);
  expect_adjoint(found, weights);

  const std::vector<double> rows = {0.2, 0.25, 0.8};
  const std::optional<ArrayView> targets[] = {rows, std::nullopt};
  const MutableArrayView lines = blank(f.on_grid_shape(targets)),
                         line_weights = random(lines.shape);
  maps.on_grid(coefficients, targets, {0, 0}, lines);
  maps.on_grid_transposed(line_weights, targets, {0, 0}, sums);
  expect_adjoint(lines, line_weights);
}

TEST_P(Transposes, ManyPointsOfACubicHaveAnAdjoint) {
  constexpr std::int64_t kCount = 132'001;
  const LinearMaps maps({Uniform{0, 1, 40}, Uniform{0, 1, 9}, Uniform{0, 1, 31}},
                        {.method = Method::kCubic}, KnotRule::kFitted, GetParam());
  const Dims shape = maps.coefficient_counts();
  const MutableArrayView points =
      put(random_numbers(3 * kCount, -0.01, 1.01), {kCount, 3}, kFloat32);
  const MutableArrayView table = put(random_numbers(element_count(shape)), shape, kFloat32);
  const MutableArrayView found = blank({kCount}, kFloat32), sums = blank(shape, kFloat32);
  maps.sample(table, points, {0, 0, 0}, found);
  maps.splat(found, points, {0, 0, 0}, sums);
  EXPECT_NEAR(dot(get(table), get(sums)) / dot(get(found), get(found)), 1, 1e-6);
}

TEST_P(Transposes, APolynomialIsLinearInItsCoefficients) {
  const std::vector<double> breakpoints = {0, 1, 3};
  const PPoly p(put({0, 0, 0, 0}, {2, 2}), breakpoints, {.extrapolate = Extrapolate::kNaN});
  const MutableArrayView x = put({0.5, 2.5, 9}, {1, 3}), found = blank({1, 3}),
                         sums = blank({2, 2});
  PPolyMaps(p).sample(put({2, 4, 1, 3}, {2, 2}), x, {0}, found);
  expect_near(get(found), {2, 9, 0});
  PPolyMaps(p).splat(put({1, 10, 100}, {1, 3}), x, {0}, sums);
  expect_near(get(sums), {0.5, 15, 1, 10});
  EXPECT_THROW(PPolyMaps(p).sample(blank({3, 2}), x, {0}, found), std::invalid_argument);
}

TEST_P(Transposes, StoredCoefficientsGiveTheSameBits) {
  const std::vector<double> rough = {-1e5, 0, 1, 2, 3, 4, 5, 6};
  const InterpolatorOptions options{.method = Method::kQuintic};
  const Interpolator f({rough}, put(random_numbers(8)), options);
  const MutableArrayView stored = blank(f.stored_shape()), x = put(random_numbers(20, 0, 6));
  f.copy_stored(stored);
  const auto twin = Interpolator::from_stored({rough}, stored, f.knot_rule(), options);
  EXPECT_EQ(evaluate(twin, x), evaluate(f, x));
  const LinearMaps continued({rough}, options, KnotRule::kContinued, GetParam());
  EXPECT_THROW(continued.fit(blank({8}), stored), std::invalid_argument);
}

}  // namespace knotwork::test
