#include "core/views.h"
#include "support.h"

namespace knotwork::test {

KNOTWORK_TEST_ON_EACH_DEVICE(Frames);

TEST_P(Frames, ATransformGivesKnownValues) {
  const MutableArrayView image = put({1, 10, 2, 20, 3, 30}, {3, 2}), out = blank({3, 2});
  const std::vector<double> shift{1, 0.75}, fills{-1, -2}, homography{2, 0, -1, 2};
  const WarpOptions options{
      .boundary = Boundary::kPixelFill, .method = Filter::kLinear, .fills = ArrayView(fills)};
  warp(image, Transform{.axes = {0}, .matrix = ArrayView(shift, {1, 2})}, out, options);
  expect_near(get(out), {1.75, 17.5, 2.75, 27.5, -1, -2});
  warp(image, Transform{.axes = {0}, .matrix = ArrayView(homography, {2, 2})}, out, options);
  expect_near(get(out), {1, 10, 3, 30, -1, -2});
  warp(image, Transform{.axes = {0}, .displacement = put({0.5, -1, 0.25}, {3, 1})}, out, options);
  expect_near(get(out), {1.5, 15, 1, 10, 3, 30});
}

TEST_P(Frames, EveryKernelAgrees) {
  constexpr Boundary kEdges[] = {Boundary::kPixelFill, Boundary::kConstant, Boundary::kMirror,
                                 Boundary::kClamp};
  // One turns slightly, and the other has a horizon.
  const MutableArrayView homographies =
      put({0.91, -0.23, 7.13, 0.21, 0.87, -5.3, 0, 0, 1, 1.1, 0.3, 2, -0.2, 1, 1, -0.021, 0, 1.03},
          {2, 3, 3});
  const std::vector<double> turn{0.913, 0.311, -6.17, -0.293, 0.941, 4.21};
  const Transform transforms[] = {
      {.axes = {1, 2}, .matrix = ArrayView(turn, {2, 3})},
      {.axes = {1, 2}, .matrix = homographies},
      {.axes = {1, 2},
       .displacement =
           put(random_numbers(std::int64_t{71} * 45 * 2, -3, 3), {71, 45, 2}, kFloat32)}};
  int count = 0;
  for (const DType dtype : {dtype_of<std::uint8_t>(), kFloat32}) {
    for (const std::int64_t channels : {1, 3, 4}) {
      const Dims shape{2, 61, 43, channels};
      const MutableArrayView x = put(random_numbers(element_count(shape), 0, 255), shape, dtype),
                             out = blank({2, 71, 45, channels}, dtype);
      for (const Transform& transform : transforms) {
        for (const Filter method : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
          SCOPED_TRACE(count);
          const WarpOptions options{.boundary = kEdges[count++ % 4], .fill = 7, .method = method};
          expect_every_kernel_to_agree(
              out, [&](const Context& context) { warp(x, transform, out, options, context); },
              dtype == kFloat32 ? 1e-2 : 1);
        }
      }
    }
  }
}

TEST_P(Frames, EveryKernelAgreesOnAVolume) {
  const std::vector<double> turn{0.91, 0.21, -0.13, 0.7,  -0.19, 0.94,
                                 0.11, -1.3, 0.12,  -0.1, 1.03,  -2.1};
  const Transform transform{.matrix = ArrayView(turn, {3, 4})};
  const MutableArrayView x = put(random_numbers(std::int64_t{9} * 13 * 37), {9, 13, 37}, kFloat32),
                         out = blank({11, 10, 43}, kFloat32);
  for (const Boundary edge : {Boundary::kFill, Boundary::kPixelFill, Boundary::kClamp}) {
    for (const int degree : {0, 1}) {
      const WarpOptions options{.degree = degree, .boundary = edge, .fill = 7};
      expect_every_kernel_to_agree(
          out, [&](const Context& context) { warp(x, transform, out, options, context); }, 1e-5);
    }
  }
}

TEST_P(Frames, TheAdjointIsTheTranspose) {
  const std::vector<double> homography{2.3, 0.4, -1, -0.5, 1.7, 2, 0.01, -0.02, 1};
  const Transform transform{.matrix = ArrayView(homography, {3, 3})};
  const MutableArrayView x = put(random_numbers(600), {20, 30}), back = blank(x.shape),
                         y = put(random_numbers(117), {9, 13}), out = blank(y.shape);
  for (const bool antialias : {false, true}) {
    const WarpOptions options{
        .boundary = Boundary::kPixelFill, .method = Filter::kCubic, .antialias = antialias};
    warp(x, transform, out, options);
    warp_adjoint(y, transform, back, options);
    EXPECT_NEAR(dot(get(out), get(y)), dot(get(x), get(back)), 1e-11);
  }
}

TEST_P(Frames, EachWindowIsAResizeOfItsOwn) {
  const std::vector<double> ends{0, 37, 0, 53, 30.5, 2.25, 40, 52.5, 20, 23, 53, 44};
  for (const DType dtype : {dtype_of<std::uint8_t>(), kFloat32}) {
    const Dims shape{3, 37, 53, 3};
    const MutableArrayView x = put(random_numbers(element_count(shape), 0, 255), shape, dtype),
                           all = blank({3, 14, 17, 3}, kFloat32), one = blank({14, 17, 3});
    resize(x, all, {.axes = {1, 2}, .windows = put(ends, {3, 2, 2})});
    for (std::int64_t item = 0; item < 3; ++item) {
      const double* const own = &ends[4 * item];
      resize(select(x, 0, item), one,
             {.axes = {0, 1}, .window = {{own[0], own[1]}, {own[2], own[3]}}});
      expect_near(get(select(all, 0, item)), get(one), 1e-3);
    }
  }
  expect_every_kernel_reached("resample_crops");
}

}  // namespace knotwork::test
