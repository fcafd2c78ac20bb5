#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Smoothing);

TEST_P(Smoothing, KeepsWhatHasNoPenalty) {
  const std::vector<double> points = random_numbers(1000, 0, 1);
  std::vector<double> values(500);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = (1 + points[2 * i]) * (2 - points[2 * i + 1]);
  for (const int nodes : {5, 60}) {
    const Uniform axis{0, 1, nodes};
    const SmoothFit found = fit({axis, axis}, put(points, {500, 2}), put(values), {.smooth = 1e-3});
    EXPECT_EQ(found.iterations > 0, nodes > 5);
    const MutableArrayView out = blank({2});
    found.spline(put({0, 0, 0.5, 1}, {2, 2}), out);
    expect_near(get(out), {2, 1.5}, 1e-8);
  }
}

TEST_P(Smoothing, SolvesAMeshAxisByAxis) {
  const std::vector<double> x = random_numbers(400, 0, 1), y = random_numbers(300, 0, 1);
  std::vector<double> values;
  for (const double row : x) {
    for (const double column : y) values.push_back((1 + row) * (2 - column));
  }
  const Uniform axis{0, 1, 60};
  const Points mesh = Points::per_axis({put(x, {400, 1}), put(y, {1, 300})});
  for (const double smooth : {0.0, 1e-4}) {
    const SmoothFit found = fit({axis, axis}, mesh, put(values, {400, 300}), {.smooth = smooth});
    EXPECT_EQ(found.iterations <= 2, smooth == 0);
    const MutableArrayView out = blank({2});
    found.spline(put({0.25, 0.5, 0.5, 0.75}, {2, 2}), out);
    expect_near(get(out), {1.875, 1.875}, 1e-8);
  }
}

TEST_P(Smoothing, FillsTheMarginOfAMesh) {
  const std::vector<double> line = {0, 0.2, 0.4, 0.6};
  std::vector<double> values(64);
  for (int i = 0; i < 64; ++i) values[i] = line[i / 16] + line[i / 4 % 4] * line[i % 4];
  const Uniform axis{0, 1, 10};
  const Points mesh = Points::per_axis({put(line, {4, 1, 1}), put(line, {4, 1}), put(line)});
  const MutableArrayView out = blank({1});
  fit({axis, axis, axis}, mesh, put(values, {4, 4, 4}), {.smooth = 0.01})
      .spline(put({1, 1, 1}, {1, 3}), out);
  expect_near(get(out), {2}, 1e-7);
}

TEST_P(Smoothing, HasATranspose) {
  const Grid grid = {Uniform{0, 1, 6}, Uniform{0, 1, 4}};
  const SmoothingOptions options{.smooth = 0.01, .weights = put(random_numbers(50, 1, 2))};
  const MutableArrayView points = put(random_numbers(100, 0, 1), {50, 2}), back = blank({50});
  const std::vector<double> values = random_numbers(50);
  const Interpolator spline = fit(grid, points, put(values), options).spline;
  const MutableArrayView stored = blank(spline.stored_shape());
  spline.copy_stored(stored);
  const std::vector<double> cotangent = random_numbers(element_count(stored.shape));
  fit_adjoint(grid, points, put(cotangent, stored.shape), back, options);
  EXPECT_NEAR(dot(get(stored), cotangent), dot(get(back), values), 1e-10);
}

TEST_P(Smoothing, CurvesNearTheirData) {
  const std::vector<double> x = {0, 1, 2, 3};
  const MutableArrayView y = put({0, 2, 1, 3}), ends = put({0, 3});
  const BSpline line = make_lsq_spline(x, y, std::vector<double>{0, 0, 3, 3}, {.degree = 1});
  expect_near(evaluate(line, ends), {0.3, 2.7});

  SplrepOptions options;
  options.degree = 1;
  options.misfit = 1;
  const Splrep bent = make_splrep(x, y, options);
  EXPECT_EQ(bent.outcome, SplrepOutcome::kMet);
  EXPECT_NEAR(bent.misfit, 1, 1e-3);
}

}  // namespace knotwork::test
