#include "support.h"

namespace knotwork::test {

static_assert(std::is_trivially_copyable_v<SplineView<float, 3, 3>>);

template <int Degree>
void expect_view_matches_reference(Outside outside) {
  const std::vector<double> uneven = {3, 2, 1.5, 0.2, 0, -1}, values = random_numbers(84);
  const Interpolator f({uneven, Uniform{0, 2, 7}}, {values, {6, 7, 2}},
                       {.method = Method{Degree}, .outside = outside, .fill = 4});
  const std::vector<double> points = random_numbers(400, -1.2, 3.2);
  std::vector<double> value(400), gradient(800);
  f.value_and_gradient(ArrayView(points, {200, 2}), {value, {200, 2}}, {gradient, {200, 2, 2}},
                       {.strategy = "reference"});
  const auto view = f.component_view<double, 2, Degree>(1);
  for (std::size_t i = 0; i < 200; ++i) {
    const auto [z, slope] = view.value_and_gradient(points[2 * i], points[2 * i + 1]);
    expect_near({z, slope[0], slope[1], view(points[2 * i], points[2 * i + 1])},
                {value[2 * i + 1], gradient[4 * i + 2], gradient[4 * i + 3], value[2 * i + 1]},
                1e-9);
  }
}

TEST(SplineView, MatchesTheReferenceUnderEveryRule) {
  for (const Outside outside :
       {Outside::kFill, Outside::kClamp, Outside::kLinear, Outside::kExtend}) {
    expect_view_matches_reference<1>(outside);
    expect_view_matches_reference<3>(outside);
    expect_view_matches_reference<5>(outside);
  }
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
}

}  // namespace knotwork::test
