#include "support.h"

namespace knotwork::test {

static_assert(std::is_trivially_copyable_v<SplineView<float, 3, 3>>);

template <typename Owner>
concept GivesView = requires { std::declval<Owner>().template view<float, 1, 1>(); };
static_assert(GivesView<const Interpolator&> && !GivesView<Interpolator>);

template <int... Degrees>
void expect_view_matches_reference(InterpolatorOptions options,
                                   const Uniform& uniform = {0, 2, 7}) {
  const std::vector<double> uneven = {3, 2, 1.5, 0.2, 0, -1};
  std::vector<double> values = random_numbers(12 * uniform.count);
  for (std::size_t i = 0; options.skipna && i < values.size(); i += 5) values[i] = NAN;
  options.method = {Method{Degrees}...};
  const Interpolator f({uneven, uniform}, {values, {6, uniform.count, 2}}, options);
  const std::vector<double> points = random_numbers(400, -1.2, 3.2);
  std::vector<double> value(400), gradient(800);
  f.value_and_gradient(ArrayView(points, {200, 2}), {value, {200, 2}}, {gradient, {200, 2, 2}},
                       {.strategy = "reference"});
  std::vector<double> hessian(1600);
  f.hessian(ArrayView(points, {200, 2}), {hessian, {200, 2, 2, 2}}, {.strategy = "reference"});
  const auto view = f.component_view<double, 2, Degrees...>(1);
  auto cursor = f.vector_view<2, double, 2, Degrees...>().cursor();
  for (std::size_t i = 0; i < 200; ++i) {
    const double x = points[2 * i], y = points[2 * i + 1];
    const auto [z, slope] = view.value_and_gradient(x, y);
    const auto both = cursor(x, y);
    const auto curvature = cursor.hessian(x, y)[1];
    expect_near({z, slope[0], slope[1], both[0], both[1]},
                {value[2 * i + 1], gradient[4 * i + 2], gradient[4 * i + 3], value[2 * i], z},
                1e-9);
    expect_near({curvature[0][0], curvature[0][1], curvature[1][0], curvature[1][1]},
                {&hessian[8 * i + 4], &hessian[8 * i + 7] + 1}, 1e-9);
  }
}

TEST(SplineView, MatchesTheReferenceUnderEveryRule) {
  for (const Outside outside :
       {Outside::kFill, Outside::kClamp, Outside::kLinear, Outside::kExtend}) {
    const InterpolatorOptions options{.outside = outside, .fill = 4};
    expect_view_matches_reference<1>(options);
    expect_view_matches_reference<3>(options);
    expect_view_matches_reference<5>(options);
    expect_view_matches_reference<0, 4>(options);
    expect_view_matches_reference<kPchip>(options);
  }
}

TEST(SplineView, CoversEveryKindOfAxis) {
  for (const Uniform& axis : {Uniform{0.1, 3, 7, true}, {1, 1, 1}}) {
    const InterpolatorOptions options{.outside = Outside::kLinear, .period = {4.5, 0}};
    expect_view_matches_reference<3>(options, axis);
    expect_view_matches_reference<kPchip>(options, axis);
  }
  expect_view_matches_reference<1>({.skipna = 0.3});
  const std::vector<std::int64_t> times = {1'800'000'000'000'000'001, 1'800'000'000'000'001'001};
  const std::vector<double> values = {0, 10};
  const Interpolator f({times}, values);
  EXPECT_EQ((f.view<double, 1, 1>()(times[0] + 100)), 1);
}

TEST(SplineView, ReadsTheWideCoefficientsOfAFloat32Fit) {
  const std::vector<double> nodes = {0, 1, 2, 3, 4, 5, 6, 1000};
  const std::vector<float> values = {1, -1, 2, 0, 3, 1, -2, 0.5};
  const Interpolator f({nodes}, values, {.method = Method::kQuintic});
  EXPECT_EQ(f.coefficient_dtype(), kFloat64);
  const auto view = f.view<float, 1, 5>();
  for (std::size_t i = 0; i < nodes.size(); ++i) EXPECT_NEAR(view(nodes[i]), values[i], 1e-6);
}

TEST(SplineView, KeepsNodesAndGivesNaNForAnError) {
  const std::vector<float> values = {4, 7, NAN, 9};
  const Interpolator f({Uniform{0, 3, 4}}, values, {.outside = Outside::kError});
  const auto view = f.view<float, 1, 1>();
  expect_near({view(1), view(3), view(3.5), view(NAN)}, {7, 9, NAN, NAN}, 0);
}

TEST(SplineView, AMismatchThrows) {
  const std::vector<double> values(4);
  const Interpolator f({Uniform{0, 1, 2}}, {values, {2, 2}});
  EXPECT_THROW((f.component_view<float, 1, 1>(0)), std::invalid_argument);
  EXPECT_THROW((f.component_view<double, 2, 1>(0)), std::invalid_argument);
  EXPECT_THROW((f.component_view<double, 1, 3>(0)), std::invalid_argument);
  EXPECT_THROW((f.component_view<double, 1, 1>(2)), std::invalid_argument);
  EXPECT_THROW((f.view<double, 1, 1>()), std::invalid_argument);
  EXPECT_THROW((f.vector_view<3, double, 1, 1>()), std::invalid_argument);
}

}  // namespace knotwork::test
