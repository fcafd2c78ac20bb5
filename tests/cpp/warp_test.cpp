#include <numeric>

#include "core/views.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Warp);

namespace {

constexpr Boundary kBoundaries[] = {Boundary::kFill,   Boundary::kConstant, Boundary::kClamp,
                                    Boundary::kMirror, Boundary::kReflect,  Boundary::kWrap,
                                    Boundary::kLoop};

/// Smooth but for a few wild points, in a grid (2, points..., d).
std::vector<double> grid_of(const Dims& points) {
  const Dims shape = concat(concat({2}, points), {points.size()});
  std::vector<double> grid = random_numbers(element_count(shape), -0.02, 0.02);
  for (std::int64_t flat = 0; flat < std::ssize(grid); ++flat) {
    const Dims index = unravel(flat, shape);
    const int axis = points.size() - 1 - int(index.back());
    grid[flat] += 2.4 * double(index[1 + axis]) / double(points[axis]) - 1.2;
  }
  const double wild[] = {NAN, INFINITY, -3e38, 0x1p31, -0x1p40};
  std::ranges::copy(wild, grid.end() - std::ssize(wild));
  return grid;
}

}  // namespace

TEST_P(Warp, EveryMappingGivesKnownValues) {
  const MutableArrayView image = put({1, 2, 3, 4, 5, 6}, {2, 3}), same = blank({2, 3});
  const Rotation quarter{90};
  const MutableArrayView turned = blank(rotated_shape(image.shape, quarter));
  warp(image, quarter, turned);
  expect_near(get(turned), {3, 6, 2, 5, 1, 4});
  warp(image, Shift{{0, 0.5}}, same, {.degree = 1, .fill = -1});
  expect_near(get(same), {-1, 1.5, 2.5, -1, 4.5, 5.5});
  const MutableArrayView wide = blank({2, 5});
  warp(image, Zoom{}, wide, {.degree = 1});
  expect_near(get(wide), {1, 1.5, 2, 2.5, 3, 4, 4.5, 5, 5.5, 6});
  const std::vector<double> flip{1, 0, 0, -1}, offset{0, 2};
  warp(image, Affine{{flip, {2, 2}}, offset}, same);
  expect_near(get(same), {3, 2, 1, 6, 5, 4});
  const MutableArrayView two = blank({2});
  warp(image, Coordinates{put({0.5, 1, 1, -1}, {2, 2})}, two,
       {.degree = 1, .boundary = Boundary::kWrap});
  expect_near(get(two), {3.5, 6});

  const MutableArrayView grid = blank({1, 2, 3, 2}), batch = blank({1, 1, 2, 3});
  affine_grid(put({-1, 0, 0, 0, 1, 0}, {1, 2, 3}), grid);
  warp(put(get(image), batch.shape), SamplingGrid{grid}, batch, {.boundary = Boundary::kReflect});
  expect_near(get(batch), get(same));
}

TEST_P(Warp, TheFilterInvertsTheSampledSpline) {
  for (const Dims& shape : {Dims{70, 33}, Dims{2, 100, 3}, Dims{1, 600}}) {
    const std::vector<double> values = random_numbers(element_count(shape));
    for (const auto& [edge, boundary] : {std::pair(Edge::kMirror, Boundary::kMirror),
                                         {Edge::kReflect, Boundary::kReflect},
                                         {Edge::kWrap, Boundary::kWrap}}) {
      for (const DType dtype : {kFloat32, kFloat64}) {
        const MutableArrayView coefficients = put(values, shape, dtype), out = blank(shape, dtype);
        spline_filter(coefficients, coefficients, {.degree = 5, .edge = edge});
        warp(coefficients, Zoom{}, out, {.degree = 5, .prefilter = false, .boundary = boundary});
        expect_near(get(out), values, dtype == kFloat32 ? 1e-4 : 1e-12);
      }
    }
  }
}

TEST_P(Warp, EveryKernelAgreesAndItsBackwardIsTheTranspose) {
  // An odd number of layouts and of options, so that each meets many of the others.
  const std::pair<Dims, Dims> cases[] = {{{2, 3, 20, 21}, {11, 37}},
                                         {{2, 9, 5, 6, 7}, {3, 5, 4}},
                                         {{2, 1, 1, 2}, {3, 4}},
                                         {{2, 37, 6, 5}, {4, 9}},
                                         {{2, 5, 9, 8}, {7, 6}}};
  int turn = 0;
  for (const Boundary boundary : kBoundaries) {
    for (const int degree : {0, 1, 3, 4}) {
      const auto& [shape, points] = cases[turn++ % std::size(cases)];
      const WarpOptions options{.degree = degree, .boundary = boundary, .like_torch = true};
      const Dims result = concat(shape.slice(0, 2), points);
      const SamplingGrid grid{
          put(grid_of(points), concat(concat({2}, points), {points.size()}), kFloat32)};
      const MutableArrayView x = put(random_numbers(element_count(shape)), shape, kFloat32);
      const MutableArrayView y = put(random_numbers(element_count(result)), result, kFloat32);
      const MutableArrayView out = blank(result, kFloat32),
                             of_grid = blank(grid.array.shape, kFloat32);
      // With its channels last.
      const MutableArrayView of_x = rotate_axes(
          blank(rotate_axes(x, 1, 2, x.rank()).shape, kFloat32), 1, x.rank() - 1, x.rank());

      std::vector<double> values, slopes;
      for (const std::string_view kernel : {"reference", "portable", "rows", "unrolled", "grid"}) {
        if (kernel != "reference" && std::ranges::count(kernel_names(GetParam()), kernel) == 0)
          continue;
        SCOPED_TRACE(join(kernel, ", degree ", degree, ", boundary ", int(boundary)));
        if (!attempt([&] { warp(x, grid, out, options, {.strategy = kernel}); })) continue;
        // Floats have too few digits to fold the wild points alike.
        const auto tame = [](std::vector<double> numbers, const std::vector<double>& kept) {
          for (std::size_t i = 0; i < numbers.size(); ++i)
            numbers[i] = kept[i] == 0 ? 0 : numbers[i];
          return numbers;
        };
        std::vector<double> weights = get(y);
        const std::int64_t plane = element_count(points);
        for (std::int64_t end = plane; end <= std::ssize(weights); end += plane)
          std::fill_n(&weights[end - 3], 3, 0.0);
        copy({weights, result}, y);
        const std::vector<double> found = tame(get(out), weights);
        if (values.empty()) values = found;
        expect_near(found, values, 1e-4);

        for (const bool deterministic : {false, true}) {
          const Context context{.strategy = kernel, .deterministic = deterministic};
          const MutableArrayView gradient = deterministic ? blank(shape, kFloat32) : of_x;
          if (!attempt([&] { warp_backward(x, grid, y, {gradient, of_grid}, options, context); }))
            continue;
          const std::vector<double> given = get(x), back = get(gradient);
          EXPECT_NEAR(std::inner_product(given.begin(), given.end(), back.begin(), 0.0),
                      std::inner_product(found.begin(), found.end(), weights.begin(), 0.0), 2e-3);
          if (slopes.empty()) slopes = get(of_grid);
          expect_near(get(of_grid), slopes, 2e-3);
        }
      }
    }
  }
  expect_every_kernel_reached(
      "warp", {"listed", "corners", "nested", "bytes", "frames", "labels", "volumes"});
  expect_every_kernel_reached("warp_backward");
}

TEST_P(Warp, EveryKernelReadsATransposedImage) {
  const Dims shape{2, 3, 21, 19};
  const SamplingGrid grid{
      put(random_numbers(std::int64_t{2} * 35 * 11 * 2, -1.1, 1.1), {2, 35, 11, 2}, kFloat32)};
  const ArrayView x =
      permute(put(random_numbers(element_count(shape)), shape, kFloat32), {0, 1, 3, 2});
  const MutableArrayView out = blank({2, 3, 35, 11}, kFloat32);
  for (const int degree : {0, 1, 3}) {
    const WarpOptions options{
        .degree = degree, .prefilter = false, .boundary = Boundary::kClamp, .like_torch = true};
    expect_every_kernel_to_agree(
        out, [&](const Context& context) { warp(x, grid, out, options, context); }, 1e-4);
  }
}

TEST_P(Warp, EveryKernelAgreesAtListedPoints) {
  constexpr std::int64_t kCount = 301;
  const MutableArrayView out = blank({kCount});
  Dims shape;
  int turn = 0;
  for (const std::int64_t extent : {5, 4, 3, 4, 2, 3}) {
    shape.push_back(extent);
    const MutableArrayView x = put(random_numbers(element_count(shape)), shape);
    std::vector<double> indices = random_numbers(shape.size() * kCount, -0.3, 3.3);
    indices.front() = NAN, indices.back() = 1e300;
    const Coordinates points{put(indices, {shape.size(), kCount})};
    for (const int degree : {0, 1, 2}) {
      const WarpOptions options{.degree = degree,
                                .prefilter = false,
                                .boundary = kBoundaries[turn++ % std::size(kBoundaries)]};
      SCOPED_TRACE(join(shape.size(), " axes, degree ", degree));
      expect_every_kernel_to_agree(
          out, [&](const Context& context) { warp(x, points, out, options, context); }, 1e-12);
    }
  }
  expect_every_kernel_reached("warp", {"grid", "bytes", "frames", "labels", "volumes"});
}

TEST_P(Warp, BadArgumentsThrow) {
  const MutableArrayView image = blank({4, 5}), out = blank({4, 5});
  EXPECT_THROW(warp(image, Zoom{}, out, {.degree = 6}), std::invalid_argument);
  EXPECT_THROW(warp(image, Zoom{}, out, {.degree = 1, .keys = -0.5}), std::invalid_argument);
  EXPECT_THROW(warp(image, Zoom{}, out, {.nu = {1}}), std::invalid_argument);
  EXPECT_THROW(warp(image, Zoom{}, blank({4})), std::invalid_argument);
  EXPECT_THROW(warp(image, Shift{{1}}, out), std::invalid_argument);
  EXPECT_THROW(warp(image, Affine{blank({3, 2})}, out), std::invalid_argument);
  EXPECT_THROW(warp(image, Coordinates{blank({2, 4})}, out), std::invalid_argument);
  EXPECT_THROW(warp(image, SamplingGrid{blank({4, 5, 2})}, out), std::invalid_argument);
  EXPECT_THROW(warp_backward(image, Zoom{}, out, {.input = out}), std::invalid_argument);
  EXPECT_THROW(spline_filter(image, out, {.edge = Edge::kDrop}), std::invalid_argument);
}

}  // namespace knotwork::test
