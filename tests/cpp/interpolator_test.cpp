#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Splines);

TEST_P(Splines, NaturalCubicHasItsExactCoefficients) {
  const Interpolator f(
      {Uniform{0, 2, 5}}, put({1, 3, 2, 5, 4}),
      {.method = Method::kCubic, .ends = Ends::kNatural, .outside = Outside::kLinear});
  std::vector<double> coefficients(7);
  f.copy_coefficients(coefficients);
  expect_near(coefficients, {-121 / 56., 1, 233 / 56., 20 / 56., 359 / 56., 4, 89 / 56.}, 1e-14);
  expect_near(evaluate(f, put({-1, 0.3, 3})), {-5.32142857, 2.64571429, -0.82142857}, 1e-8);
}

TEST_P(Splines, ACubicAndItsDerivativesAreReproduced) {
  const auto cubic = [](double x, double y, double z) {
    return x * x * x * y - y * y * z + z * z * z;
  };
  const std::vector<double> uneven = {1, 0.7, 0.1, -0.2, -1};
  std::vector<double> values;
  for (int i = 0; i < 41; ++i) {
    for (const double y : uneven) {
      for (int k = 0; k < 201; ++k) values.push_back(cubic(-1 + 0.05 * i, y, -1 + 0.01 * k));
    }
  }
  constexpr std::int64_t kCount = 5000;
  const std::vector<double> p = random_numbers(3 * kCount);
  std::vector<double> expected, slopes, mixed;
  for (std::int64_t i = 0; i < kCount; ++i) {
    const double x = p[3 * i], y = p[3 * i + 1], z = p[3 * i + 2];
    expected.push_back(cubic(x, y, z));
    slopes.insert(slopes.end(), {3 * x * x * y, x * x * x - 2 * y * z, 3 * z * z - y * y});
    mixed.push_back(3 * x * x);
  }
  const MutableArrayView points = put(p, {kCount, 3}), value = blank({kCount}),
                         gradient = blank({kCount, 3});
  const Interpolator f({Uniform{-1, 1, 41}, uneven, Uniform{-1, 1, 201}}, put(values, {41, 5, 201}),
                       {.method = Method::kCubic});
  const bool gpu = GetParam().is_cuda();
  for (const char* strategy : {"auto", "reference", "portable", gpu ? "tiles" : "auto"}) {
    SCOPED_TRACE(strategy);
    f.value_and_gradient(points, value, gradient, {.strategy = strategy});
    expect_near(get(value), expected);
    expect_near(get(gradient), slopes, 1e-11);
    f.derivative_at(points, {1, 1, 0}, value, {.strategy = strategy});
    expect_near(get(value), mixed, 1e-11);
  }
}

TEST_P(Splines, EveryKernelMatchesTheReference) {
  const std::vector<double> uneven{0, 0.1, 0.3, 0.4, 0.8, 1};
  int turn = 0;
  for (int rank = 1; rank <= 6; ++rank) {
    for (int degree = 0; degree <= (rank <= 3 ? 5 : 7 - rank); ++degree) {
      for (const auto& axis : Grid{Uniform{0, 1, 6}, uneven}) {
        SCOPED_TRACE(join(rank, " axes, degree ", degree));
        const DType dtype = turn++ % 3 == 0 ? kFloat32 : kFloat64;
        const std::int64_t count = degree <= 1 && rank <= 3 ? 1301 : 67;
        Dims shape;
        for (int a = 0; a < rank; ++a) shape.push_back(6);
        const Interpolator f(Grid(rank, axis),
                             put(random_numbers(element_count(shape)), shape, dtype),
                             {.method = Method(degree)});
        const MutableArrayView points =
            put(random_numbers(count * rank, -0.05, 1.05), {count, rank});
        const MutableArrayView out = blank(f.result_shape(points), dtype);
        expect_every_kernel_to_agree(
            out, [&](const Context& context) { f(points, out, context); },
            dtype == kFloat32 ? 1e-3 : 1e-11);
      }
    }
  }
  // These are for plans, polynomials, vector values and PCHIP.
  expect_every_kernel_reached("sample", {"planned", "powers", "channels", "pchip"});
}

TEST_P(Splines, EveryKernelMatchesTheReferenceOnFieldsAndDerivatives) {
  constexpr std::int64_t kCount = 131;
  for (const Dims& counts : {Dims{9}, Dims{7, 6}, Dims{30, 21, 26}, Dims{9, 12, 11, 13}}) {
    const int rank = counts.size();
    const Dims shape = concat(counts, {3});
    Grid grid;
    for (const std::int64_t count : counts) grid.emplace_back(Uniform{0, 1, count});
    const MutableArrayView points = put(random_numbers(kCount * rank, -0.05, 1.05),
                                        rank == 1 ? Dims{kCount} : Dims{kCount, rank});
    const DType dtype = rank % 2 == 0 ? kFloat64 : kFloat32;
    const MutableArrayView value = blank({kCount, 3}, dtype),
                           gradient = blank({kCount, 3, rank}, dtype),
                           hessian = blank({kCount, 3, rank, rank}, dtype);
    for (const Method method : {Method::kCubic, Method::kPchip}) {
      SCOPED_TRACE(join(rank, " axes, method ", int(method)));
      const Interpolator f(grid, put(random_numbers(element_count(shape)), shape, dtype),
                           {.method = method});
      const double tolerance = dtype == kFloat32 ? 1e-3 : 1e-11;
      expect_every_kernel_to_agree(
          gradient,
          [&](const Context& context) { f.value_and_gradient(points, value, gradient, context); },
          tolerance);
      if (method == Method::kPchip) continue;
      expect_every_kernel_to_agree(
          hessian, [&](const Context& context) { f.hessian(points, hessian, context); },
          100 * tolerance);
    }
  }
  expect_every_kernel_reached("sample",
                              {"planned", "powers", "channels", "even", "pairs", "teams"});
}

TEST_P(Splines, PointsMayComePerAxisWithAScalarOnTheHost) {
  const Interpolator f({Uniform{0, 1, 2}, Uniform{0, 1, 2}}, put({0, 1, 10, 11}, {2, 2}, kFloat32),
                       {.outside = {Outside::kClamp, Outside::kFill}, .fill = -1});
  const double x = 5;
  const MutableArrayView out = blank({3}, kFloat32);
  f(Points::per_axis({ArrayView(&x, {}), put({0, 0.5, 2})}), out);
  expect_near(get(out), {10, 10.5, -1}, 0);
}

TEST_P(Splines, NewValuesOutliveTheirParentAndMoveToTheHost) {
  const Interpolator f =
      Interpolator({Uniform{0, 3, 4}}, put({0, 0, 0, 0}), {.method = Method::kCubic})
          .with_values(put({0, 1, 8, 27}));
  const Interpolator on_host = f.to(Device::cpu());
  EXPECT_NEAR((on_host.view<double, 1, 3>()(1.5)), 3.375, 1e-14);
}

TEST_P(Splines, AnErrorComesBeforeAnyOutput) {
  const Interpolator f({Uniform{0, 1, 2}}, put({0, 1}), {.outside = Outside::kError});
  const MutableArrayView out = put({7, 7});
  EXPECT_THROW(f(put({0.5, 1.5}), out), std::invalid_argument);
  EXPECT_THROW(f(put({0.5}), out), std::invalid_argument);
  EXPECT_THROW(f.derivative_at(put({0, 1}), {-1}, out), std::invalid_argument);
  EXPECT_THROW(f(put({0, 1}), out, {.strategy = "fastest"}), std::invalid_argument);
  expect_near(get(out), {7, 7}, 0);
}

// The linker puts this file's initialisers ahead of the library's.
const int kThreadsBeforeMain = get_num_threads();

TEST(Threads, AreCountedBeforeMain) { EXPECT_GE(kThreadsBeforeMain, 1); }

}  // namespace knotwork::test
