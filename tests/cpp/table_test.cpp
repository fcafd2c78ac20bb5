
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Table);

TEST_P(Table, WrapsAndSkipsHolesOnAGrid) {
  const std::vector<double> longitudes = {0, 90, 180, 270}, targets = {-45, 45, 135, 315};
  const Interpolator f({Uniform{1, 0, 2}, longitudes}, put({10, 20, NAN, 40, 1, 2, 3, 4}, {2, 4}),
                       {.period = {0, 360}, .skipna = 0});
  const std::optional<ArrayView> axes[] = {std::nullopt, targets};
  const MutableArrayView out = blank(f.on_grid_shape(axes));
  f.on_grid(axes, out);
  expect_near(get(out), {25, 15, 20, 25, 2.5, 1.5, 2.5, 2.5});
}

TEST_P(Table, HasTheHessianOfAQuadratic) {
  const Interpolator f({Uniform{0, 2, 3}, Uniform{0, 1, 2}}, put({0, 0, 1, 4, 4, 10}, {3, 2}),
                       {.method = {Method::kQuadratic, Method::kLinear}});  // x^2 + 3xy
  const MutableArrayView out = blank({2, 2});
  f.hessian(put({0.3, 0.6}), out);
  expect_near(get(out), {2, 3, 3, 0});
}

TEST_P(Table, HasTheCalculusOfAQuadratic) {
  const Interpolator f({Uniform{2, 0, 3}, Uniform{0, 1, 2}}, put({4, 10, 1, 4, 0, 0}, {3, 2}),
                       {.method = {Method::kQuadratic, Method::kLinear}, .fill = 1});  // x^2 + 3xy
  expect_near(f.nodes(0), Uniform{2, 0, 3}.nodes());
  EXPECT_EQ(f.bounds(0), std::pair(0.0, 2.0));
  const std::vector<double> first = {0, 2}, second = {0, 1};
  const std::optional<ArrayView> box[] = {first, second}, strip[] = {first, std::nullopt};
  const MutableArrayView total = blank(f.integral_shape(box)), slopes = blank({2, 2});
  f.integrate(box, total);
  expect_near(get(total), {8.0 / 3 + 3});
  expect_near(evaluate(f.integrated(strip), put({0.5, 7})), {8.0 / 3 + 3, 2});
  f.derivative_on_grid(box, {1, 0}, slopes);
  expect_near(get(slopes), {0, 3, 4, 7});
}

TEST_P(Table, SolveUndoesACall) {
  constexpr std::int64_t kRows = 13, kColumns = 37, kCount = 1003;
  std::vector<double> values(kRows * kColumns);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::exp(0.004 * double(i));
  const MutableArrayView x = put(random_numbers(kCount, 0, 1)),
                         y = put(random_numbers(kCount, 0.1, 0.9));
  const MutableArrayView targets = blank({kCount}), found = blank({kCount});
  for (const Method method : {Method::kLinear, Method::kCubic, Method::kQuartic, Method::kPchip}) {
    const Interpolator f({Uniform{0, 1, kRows}, Uniform{0, 1, kColumns}},
                         put(values, {kRows, kColumns}), {.method = method});
    f(Points::per_axis({x, y}), targets);
    f.solve(0, Points::per_axis({targets, y}), found);
    expect_near(get(found), get(x));
    f.solve(1, Points::per_axis({x, targets}), found);
    expect_near(get(found), get(y));
  }
}

TEST_P(Table, PchipStaysBetweenItsNodes) {
  const Interpolator f({Uniform{0, 3, 4}}, put({0, 0, 1, 1}), {.method = Method::kPchip});
  expect_near(evaluate(f, put({0.5, 1.25, 2.5})), {0, 0.15625, 1});
}

TEST_P(Table, ManyColumnsOfAStraightLine) {
  constexpr std::int64_t kColumns = 33'001, kNodes = 21;
  const std::vector<double> levels = {0, 0.5, 3, 4.25, 7, 7.5, 11, 19.75, 20};
  for (const int axis : {0, 1}) {
    Dims shape{kColumns, kColumns}, result = shape;
    shape[axis] = kNodes, result[axis] = std::ssize(levels);
    std::vector<double> x(kColumns * kNodes), expected(kColumns * levels.size());
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = double(axis == 0 ? i / kColumns : i % kNodes);
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] = levels[axis == 0 ? i / kColumns : i % levels.size()];
    const MutableArrayView nodes = put(x, shape), out = blank(result);
    interp_along(levels, nodes, nodes, out, {.axis = axis});
    expect_near(get(out), expected, 0);
  }
}

TEST_P(Table, APlanAndItsAdjointAgreeUnderEveryKernel) {
  const std::vector<double> uneven = {3, 2, 1.5, 0.2, 0, -1};
  const std::vector<double> values = random_numbers(378), cotangent = random_numbers(2709);
  const ArrayView table = put(values, {6, 7, 9}),
                  points = put(random_numbers(602, -1.2, 3.2), {301, 2});
  for (int degree = 0; degree <= 5; ++degree) {
    const Grid grid = {uneven, Uniform{0, 2, 7}};
    const InterpolatorOptions options{.method = Method(degree), .fill = 0, .period = {0, 2.5}};
    const Plan plan(grid, points, options);
    const auto expected =
        evaluate(Interpolator(grid, table, options), points, {.strategy = "reference"});
    const MutableArrayView out = blank(plan.result_shape(table.shape)),
                           back = blank(plan.adjoint_shape(out.shape));
    for (const std::string_view strategy : kernel_names(GetParam())) {
      if (attempt([&] { plan(table, out, {.strategy = strategy}); }))
        expect_near(get(out), expected, 1e-11);
    }
    for (const Context& context : {Context{}, {.strategy = "portable"}, {.deterministic = false}}) {
      plan.adjoint(put(cotangent, out.shape), back, context);
      EXPECT_NEAR(dot(get(back), values), dot(expected, cotangent), 1e-9);
    }
  }
}

TEST_P(Table, TilesAndStagedAxesMatchThePortableKernel) {
  if (!GetParam().is_cuda()) GTEST_SKIP() << "only a GPU has these kernels";
  std::vector<double> uneven = random_numbers(110, 0.5, 1.5);
  std::partial_sum(uneven.begin(), uneven.end(), uneven.begin());
  const ArrayView table = put(random_numbers(1'584'000), {110, 120, 120});
  const ArrayView points = put(random_numbers(810'000, 0, 110), {270'000, 3});
  for (const Method method : {Method::kLinear, Method::kCubic}) {
    const Interpolator f({uneven, Uniform{0, 99, 120}, Uniform{1, 110, 120, true}}, table,
                         {.method = method});
    const std::vector<double> expected = evaluate(f, points, {.strategy = "portable"});
    expect_near(evaluate(f, points), expected, 1e-11);
    if (method == Method::kCubic)
      expect_near(evaluate(f, points, {.strategy = "tiles"}), expected, 1e-11);
  }
}

TEST_P(Table, InterpolatesAlongColumns) {
  const std::vector<double> targets = {0.5, 2.5};
  const ArrayView x = put({0, 3, 1, 2, 2, 0}, {3, 2}), values = put({0, 6, 10, 4, 20, 0}, {3, 2});
  const MutableArrayView out = blank(interp_along_shape({2}, x.shape, values.shape, 0));
  interp_along(targets, x, values, out, {.axis = 0, .fill = -1});
  expect_near(get(out), {5, 1, -1, 5});
  EXPECT_THROW(interp_along(targets, put({0, 1, 1}), values, out, {.axis = 0}),
               std::invalid_argument);
}

TEST_P(Table, ColumnsHaveOtherMethodsAndMayTurn) {
  const std::vector<double> targets = {0.5, 10, 2000};
  const MutableArrayView out = blank({3});
  interp_along(
      targets, put({1000, 100, 1}), put({3, 2, 0}), out,
      {.fill = -1, .method = Method::kPchip, .log = true, .outside_above = Outside::kClamp});
  expect_near(get(out), {-1, 1, 3});

  // So many targets in so long a column are bisected.
  std::vector<double> zigzag(400), places(400), wanted(20, 0.25), expected(20, 398.75);
  for (int i = 0; i < 400; ++i) zigzag[i] = 1 - i % 2, places[i] = i;
  const MutableArrayView found = blank({20});
  interp_along(wanted, zigzag, places, found, {.crossing = Crossing::kLast});
  expect_near(get(found), expected);
}

TEST_P(Table, RegridsAcrossASeamAndAroundHoles) {
  const std::vector<double> north{90, 0, -90}, east{0, 90, 180, 270, 360}, south{-90, 30},
      west{-90, 90, 270};
  const Cells source{north, east}, target{south, west};
  const MutableArrayView values = put({4, 4, 7, NAN, 1, 2, 3, 4}, {2, 4}), out = blank({1, 2});
  const Regrid plain(source, target, {.period = {0, 360}, .latitude = 0});
  plain(values, out);
  expect_near(get(out), {NAN, 3.5});
  Regrid(source, target, {.period = {0, 360}, .latitude = 0, .skipna = 0})(values, out);
  expect_near(get(out), {2.8, 3.5});
  plain.adjoint(put({6, 0}, {1, 2}), values);
  expect_near(get(values), {1, 0, 0, 1, 2, 0, 0, 2});
  EXPECT_THROW(Regrid({east}, {west}, {.latitude = 0}), std::invalid_argument);
}

TEST_P(Table, LocateAlongNamesTheCellsThatAreRead) {
  const MutableArrayView x = put({NAN, 8, 4, 2}), targets = put({9, 8, 5, 2, 1, NAN}),
                         cells = blank({6}, dtype_of<std::int32_t>());
  locate_along(targets, x, cells);
  expect_near(get(cells), {-1, 1, 1, 2, -1, -1});
  locate_along(targets, x, cells, {.outside = Outside::kClamp});
  expect_near(get(cells), {-3, 1, 1, 2, -5, -1});
  EXPECT_THROW(locate_along(targets, x, cells, {.outside = Outside::kError}),
               std::invalid_argument);
}

TEST_P(Table, TheStepsOfAnInterpolatorKeepItsFillAndItsChecks) {
  const LinearMaps maps = LinearMaps::of_interpolator(
      {Uniform{0, 3, 4}}, {.method = Method::kCubic, .fill = -1}, KnotRule::kFitted, GetParam());
  const MutableArrayView table = blank(maps.coefficient_counts()), second = blank({2, 1, 1});
  maps.fit(put({0, 1, 8, 27}), table);
  maps.hessian(table, put({1.5, 4}), second);
  expect_near(get(second), {9, -1});
  EXPECT_THROW(maps.fit(put({0, NAN, 8, 27}), table), std::invalid_argument);
  EXPECT_THROW(maps.fit_transposed(table, blank({4})), std::invalid_argument);
}

}  // namespace knotwork::test
